"""What a file says of a graph, whatever its format, and the tables that add nodes to it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ...graph import Graph
from ...graph.cleaning import Cleaner, Combine
from ...graph.frames import simplified
from ...graph.ids import TEXT, Ids, as_text, as_typed, in_order, is_text, matches, positions_in, whole_numbers
from ..tables import Column, Dialect, Expected, Source, Table, read_table
from ..tables.columns import Choice, distinct_cells, find_column, id_column, keyed_table_has_header, names_among


@dataclass(frozen=True)
class KeyedTable:
    """A table with a row for each id. `key` is the position of their column, or None for pandas' index."""

    table: Table
    key: int | None
    ids: pa.Array

    @classmethod
    def of(cls, table: Table, known: pa.Array, id: Choice | None = None) -> Self:
        key = id_column(table, known) if id is None else find_column(table, id, "id")
        column = Column("index", table.index, table.origin, pa.int64()) if key is None else table[key]
        return cls(table, key, distinct_cells(column))

    @classmethod
    def read(
        cls, source: Source, known: pa.Array, decimal: str | None, id: Choice | None = None, others: Sequence[Any] = ()
    ) -> Self:
        """`others` are further columns that the user has chosen."""
        expected = Expected(
            lambda top: keyed_table_has_header(top, known, id), names_among([id, *others]), True, "nodes"
        )
        if not len(table := read_table(source, Dialect(decimal=decimal), expected)):
            raise ValueError(f"{table.path}: there is a header, but no node below it.")
        return cls.of(table, known, id)

    @property
    def id_type(self) -> pa.DataType | None:
        return None if self.key is None else self.table[self.key].type


@dataclass
class EdgeList:
    """Edges as a file lists them, before direction or sign is dropped, or anything is merged.

    `listed()` gives their ends and weights, and `columns` their other columns, of which `time` names one. `directed`
    is what the file declares, if it does. `sides` are the names of a bipartite graph's two kinds of node.
    """

    path: Path
    ids: pa.Array = field(repr=False)
    blocks: Any = field(repr=False)  # Of sources, targets and weights. The ends index `rows`.
    rows: np.ndarray = field(repr=False)
    reading: str
    id_type: pa.DataType | None = None
    directed: bool | None = None
    sides: tuple[str, str] | None = None
    columns: list[Column] = field(default_factory=list, repr=False)
    time: str | None = None
    attributes: KeyedTable | None = field(default=None, repr=False)
    dtype: np.dtype = field(default=np.dtype(np.float64))
    is_matrix: bool = False
    has_ids: bool = True  # The rows of a matrix are only numbered, until a table names them.
    refusal: ValueError | None = None  # Why these edges make no `Graph`.

    @classmethod
    def of_matrix(cls, path: Path, matrix: scipy.sparse.coo_array, ids: pa.Array | None = None) -> Self:
        size, weights = matrix.shape[0], matrix.data[matrix.data != 0]
        reading = f"an adjacency matrix, with {describe_weights(weights.min(initial=np.inf), weights.max(initial=0))}"
        names, rows = (as_text(np.arange(size)), np.arange(size, dtype=np.int32)) if ids is None else in_order(ids)
        details: dict[str, Any] = {"dtype": matrix.dtype, "is_matrix": True, "has_ids": ids is not None}
        return cls(path, names, [(matrix.row, matrix.col, matrix.data)], rows, reading, **details)

    @property
    def nodes(self) -> np.ndarray:
        """The ids in row order, in the type that they were given in."""
        return as_typed(self.ids, self.id_type)

    def listed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows of the sources and of the targets, and the weights, in the file's order."""
        blocks = [(a, b, np.ones(len(a)) if weights is None else weights) for a, b, weights in self.blocks]
        source, target, weight = map(np.concatenate, zip(*blocks, strict=True))
        return self.rows[source], self.rows[target], weight

    def cleaner(self, combine: Combine, nodes: np.ndarray | Ids) -> Cleaner:
        if self.refusal:
            raise self.refusal
        if not len(self.ids):
            raise ValueError(f"{self.path}: there is a header, but no edge below it.")
        return Cleaner(self.blocks, nodes, combine, self.dtype, self.rows, self.directed, self.is_matrix)

    def graph(self, combine: Combine = "max") -> Graph:
        cleaner = self.cleaner(combine, self.nodes)
        try:
            return Graph._cleaned(cleaner, self.reading)
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None

    def add_table(self, keyed: KeyedTable, notes: list[str]) -> KeyedTable:
        """Take a node table's nodes, and the type of its ids. Returns it, with its ids spelled as the graph's are."""
        side = "" if keyed.key is None else simplified(keyed.table[keyed.key].name)
        for name in [name for name in self.sides or () if simplified(name) == side]:
            keyed = replace(keyed, ids=with_side(name, keyed.ids))
        if self.attributes and (positions_in(keyed.ids, self.ids) < 0).all():
            self._go_by_attribute(self.attributes, keyed.ids, notes)
        self.add_nodes(keyed.ids, keyed.table.path, notes)
        self.id_type = keyed.id_type or (None if self.id_type and is_text(self.id_type) else self.id_type)
        return keyed

    def add_nodes(self, ids: pa.Array, path: Path, notes: list[str]) -> None:
        extra = ids.filter(positions_in(ids, self.ids) < 0)
        if not len(extra):
            return
        if not self.has_ids:
            if len(ids) != len(self.ids):
                raise ValueError(
                    f"{path} lists {len(ids):,} nodes, but the matrix has {len(self.ids):,} rows. List one for each."
                )
            numbers, self.has_ids = row_numbers(ids, len(ids)), True
            self.ids = ids if numbers is None else numbers
            rule = "follow the order" if numbers is None else "are numbered from 1 by the ids"
            return notes.append(f"The rows of {self.path.name} {rule} of {path.name}.")
        check_overlap(len(extra) < len(ids), path, self.ids)
        self.ids, places = in_order(pa.concat_arrays([self.ids, extra]))
        self.rows = places[self.rows]
        warn_of_damage(path, self.ids)
        notes.append(
            f"Nodes of {path.name} without edges: {len(extra):,}, such as {extra[0].as_py()!r}. They are kept."
        )

    def _go_by_attribute(self, attributes: KeyedTable, wanted: pa.Array, notes: list[str]) -> None:
        """igraph and Gephi number the nodes, and keep the user's own ids as a name or a label."""
        for at in range(1, attributes.table.width):
            names = attributes.table[at].cells
            if len(pc.unique(names)) == len(names) and (positions_in(wanted, names) >= 0).mean() > 0.5:
                names = attributes.table[at].ids()
                self.ids, places = in_order(names.take(positions_in(self.ids, attributes.ids)))
                self.rows, self.attributes = places[self.rows], replace(attributes, ids=names)
                return notes.append(f"The nodes of {self.path.name} go by their {attributes.table[at].label}.")


def describe_weights(least: float, most: float) -> str:
    return f"weights from {least:g} to {most:g}" if least < most else f"every weight {most:g}"


def with_side(side: str, ids: pa.Array) -> pa.Array:
    """The ids of one kind of node in a bipartite graph, such as "user:7"."""
    return pc.binary_join_element_wise(pa.scalar(side, TEXT), ids, pa.scalar(":", TEXT))


def row_numbers(ids: pa.Array, n_rows: int) -> pa.Array | None:
    """The rows' numbers as text, if the ids are among them when counted from 0 or from 1, but not both."""
    counts = [as_text(np.arange(first, first + n_rows)) for first in (0, 1)]
    fitting = [numbers for numbers in counts if (positions_in(ids, numbers) >= 0).all()]
    return fitting[0] if len(fitting) == 1 else None


def check_overlap(overlaps: bool, path: Path, nodes: pa.Array) -> None:
    if not overlaps and len(nodes):
        raise ValueError(
            f"{path} has none of the graph's ids, such as {nodes[0].as_py()!r}. Call the column that holds them "
            "'id', or choose the node table's with id= (--id), and spell them alike in both files."
        )


def warn_of_damage(path: Path, ids: pa.Array, unit: str = "node") -> None:
    """Ids are never changed, so point out those that a spreadsheet or a typist may have split or rounded."""
    if not len(ids) or whole_numbers(ids) is not None:
        return
    loose = pc.utf8_ltrim(pc.utf8_lower(pc.utf8_normalize(ids, "NFKD")), "0")
    if pc.any(pc.match_substring(loose, ".")).as_py():
        loose = pc.replace_substring_regex(loose, r"\.0*$", "")
        if len(rounded := ids.filter(matches(ids, r"^\d\.\d+[eE]\+\d+$"))):
            warnings.warn(
                f"{path}: the id {rounded[0].as_py()!r} looks rounded. Save the column as text.", stacklevel=2
            )
    changed = np.flatnonzero(pc.not_equal(loose, ids))
    # Of two that differ only in that way, at least one has changed.
    groups = pc.index_in(loose, loose.take(changed)).fill_null(-1).to_numpy() if len(changed) else changed
    if (alike := np.flatnonzero(np.bincount(groups[groups >= 0]) > 1)).size:
        first, second = ids.filter(groups == alike[0])[:2].to_pylist()
        warnings.warn(
            f"{path}: {first!r} and {second!r} are two {unit}s. If they are one, spell them alike.", stacklevel=2
        )
    if pc.index(loose, "total").as_py() >= 0:
        warnings.warn(f"{path}: 'Total' is read as a {unit}. If it starts a row of sums, remove that.", stacklevel=2)
