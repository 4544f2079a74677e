"""From an edge list of any length to the rows of the adjacency matrix."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...data.files import read_graph, tu
from ...data.files.adjacency import is_matrix
from ...data.files.edges import EdgeReader, graph_table_blocks
from ...data.files.frames import Source
from ...data.files.graphs import all_ids
from ...data.files.ids import Ids
from ...data.files.text import MATRIX_SUFFIXES, NETWORK_SUFFIXES, suffix_of
from ...data.reading.joining import Nodes
from ...graph import Graph
from ...graph.cleaning import Changes, Combine, check_combine, check_weights, merge_repeats, real_edges
from ...kernels.blocks import disk_folder, scratch
from ...kernels.runtime import compiled
from .folder import Draft
from .numbering import Numbering

# The listings of consecutive rows are sorted together, about this many at a time.
BUCKET_ENTRIES = 2**21
_STREAMING_OPTIONS = {"columns", "header", "separator", "comments", "combine"}


class Listings:
    """Edges as listed, in a temporary file. `rows` maps their ends to `nodes`."""

    nodes: Nodes
    rows: np.ndarray

    def __init__(self, combine: Combine = "max", dtype: Any = np.float64) -> None:
        check_combine(combine)
        self.changes, self.dtype = Changes(combine=combine), np.dtype(dtype)
        self.combine: Combine = combine
        self.file: IO[bytes] = tempfile.TemporaryFile(dir=disk_folder())  # noqa: SIM115
        self.blocks: list[tuple[int, bool]] = []  # The length of each, and whether it has weights other than 1.

    @classmethod
    def of(cls, graph: Graph) -> "Listings":
        listings = cls(dtype=graph.dtype)
        listings.add(*graph.edges)
        listings.changes, listings.nodes, listings.rows = graph.changes, Nodes.of(graph), np.arange(graph.n_nodes)
        return listings

    def add(self, source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> None:
        is_weighted = bool((weight != 1).any())
        self.blocks.append((len(weight), is_weighted))
        self.file.writelines(np.ascontiguousarray(end, np.int32).data for end in (source, target))
        if is_weighted:
            self.file.write(np.ascontiguousarray(weight, self.dtype).data)

    def write(self, draft: Draft, nodes: Nodes) -> tuple[int, Changes]:
        """Write the matrix for these nodes, which files may have added to. Returns its edges and changes."""
        n_nodes = len(nodes.ids)
        pairs, weights, bounds = self._in_buckets(self.rows if nodes.moves is None else nodes.moves[self.rows], n_nodes)
        lengths, n_conflicts, is_plain = np.zeros(n_nodes + 1, np.int64), 0, True
        has_weights = weights is not None or self.combine == "sum"
        with draft.appending("indices", "<i4") as add_indices, draft.appending("weights", self.dtype) as add_weights:
            for first, end in pairwise(bounds):
                given = np.ones(end - first, self.dtype) if weights is None else weights[first:end]
                distinct, combined, conflicts = merge_repeats(pairs[first:end].copy(), given, self.combine)
                rows, columns = distinct >> 32, distinct.astype(np.int32)
                check_weights(rows, columns, combined, Ids(nodes.ids))
                np.add.at(lengths[1:], rows, 1)
                add_indices(columns)
                if has_weights:
                    add_weights(combined)
                n_conflicts, is_plain = n_conflicts + conflicts, is_plain and bool((combined == 1).all())
        if is_plain:
            draft.discard("weights")
        draft.write("indptr", "<i8", [np.cumsum(lengths)])
        n_edges, old = int(lengths.sum()) // 2, self.changes
        merged, conflicts = old.merged + len(pairs) // 2 - n_edges, old.conflicts + n_conflicts // 2
        return n_edges, replace(old, merged=merged, conflicts=conflicts)

    def _in_buckets(self, rows: np.ndarray, n_nodes: int) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """Both directions of each listing as `row << 32 | column`, their weights, and where each bucket starts."""
        starts = np.zeros(n_nodes + 1, np.int64)
        for ends, weight in self._read():
            source, target = ends = rows.take(ends)
            real, loops, zeros = real_edges(source, target, weight)
            old = self.changes
            self.changes = replace(old, self_loops=old.self_loops + loops, zero_weights=old.zero_weights + zeros)
            np.add.at(starts[1:], ends.compress(real, axis=1).ravel(), 1)
        np.cumsum(starts, out=starts)
        buckets = starts[:-1] // BUCKET_ENTRIES
        cursors = starts[np.searchsorted(buckets, np.arange(starts[-1] // BUCKET_ENTRIES + 2))]
        bounds, pairs = np.unique(cursors), scratch(int(starts[-1]), np.int64)
        weights = scratch(len(pairs), self.dtype) if any(is_weighted for _, is_weighted in self.blocks) else None
        places = np.column_stack([rows.astype(np.int32), buckets[rows].astype(np.int32)])
        for ends, weight in self._read():
            compiled(_scatter)(places.take(ends, axis=0), weight, cursors, pairs, weights)
        self.file.close()
        return pairs, weights, bounds

    def _read(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        self.file.seek(0)
        for size, is_weighted in self.blocks:
            ends = np.frombuffer(self.file.read(8 * size), np.int32).reshape(2, size)
            weight = np.ones(size, self.dtype)
            if is_weighted:
                self.file.readinto(weight.data)  # type: ignore[attr-defined]
            yield ends, weight


def read_listings(source: Source, **options: Any) -> Listings:
    """Stream a long edge list. Anything else goes through `read_graph`, whose options these are."""
    table_options = [options.get(name) for name in ("columns", "header", "separator", "comments")]
    is_streamed = (
        isinstance(source, Path)
        and not source.is_dir()
        and suffix_of(source) not in MATRIX_SUFFIXES + NETWORK_SUFFIXES
        and not tu.beside(source, tu.INDICATOR)
        and {name for name, value in options.items() if value is not None} <= _STREAMING_OPTIONS
    )
    if not is_streamed:
        return Listings.of(read_graph(source, **options))
    columns, header, separator, comments = table_options
    blocks = graph_table_blocks(source, columns, header, separator, comments, in_blocks=True)
    head = next(blocks)
    # The head of a matrix is at least as wide as it is long.
    if columns is None and (len(head) <= len(head.columns) + 1 or is_matrix(head)):
        return Listings.of(read_graph(source, **options))
    reader, numbering = EdgeReader(head, columns, header), Numbering()
    listings = Listings(options.get("combine", "max"))
    for table in chain([head], blocks):
        ends, weight = reader.read(table)
        numbers = numbering.number(ends)
        listings.add(numbers[: len(table)], numbers[len(table) :], weight)
    ids = numbering.ids
    del numbering
    reader.finish(ids)
    ids, listings.rows = all_ids(head.path, ids, None)
    listings.nodes = Nodes(ids)
    return listings


def _scatter(
    ends: np.ndarray, weight: np.ndarray, cursors: np.ndarray, pairs: np.ndarray, weights: np.ndarray | None
) -> None:
    """`ends[side, listing]` is a row and its bucket. Listings keep their order, so that sums round as in memory."""
    for listing in range(len(weight)):
        if weight[listing] == 0 or ends[0, listing, 0] == ends[1, listing, 0]:
            continue
        for side in range(2):
            bucket = ends[side, listing, 1]
            pairs[cursors[bucket]] = np.int64(ends[side, listing, 0]) << 32 | ends[1 - side, listing, 0]
            if weights is not None:
                weights[cursors[bucket]] = weight[listing]
            cursors[bucket] += 1
