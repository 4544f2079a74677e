"""Fitting an encoder on a sample of the nodes, and applying it in blocks."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow.compute as pc

from ...data.encoding import FeatureEncoder
from ...data.encoding.kinds import kind_of
from ...data.labels import is_known
from ...data.node_data import Features
from ...data.reading.node_files import Joined
from ...data.reading.safe_columns import fit_encoder, reasons_to_leave_out
from ...kernels.blocks import stretches

SAMPLE_CELLS, MIN_SAMPLE, MAX_SAMPLE = 2**23, 5_000, 200_000
# Past this size, features of which less than this share is non-zero would be a waste of disk.
MAX_SPARSE_BYTES, MIN_DENSITY = 2**33, 0.01


def fit_on_sample(joined: Joined, notes: list[str]) -> FeatureEncoder:
    """The encoder that `read_dataset` fits, if the sample is all the nodes."""
    n_nodes, matrix = len(joined.nodes.ids), joined.features.matrix
    columns = joined.columns + joined.features.columns
    width = len(columns) + (matrix.shape[1] if isinstance(matrix, np.ndarray) else 0)
    size = int(np.clip(SAMPLE_CELLS // max(width, 1), MIN_SAMPLE, MAX_SAMPLE))
    rows, left_out = _sample(np.arange(n_nodes), size), joined.left_out
    raw = joined.raw(rows)
    if len(rows) < n_nodes and width:
        notes.append(f"The features' kinds and scales come from a sample of {len(rows):,} nodes.")
        for whole, sampled in zip(columns, raw.columns, strict=True):
            # A sample has gaps, which hide that a column counts the rows.
            is_whole = pc.all(pc.ascii_is_decimal(sampled.cells)).as_py()
            is_distinct = is_whole and len(pc.unique(sampled.cells)) == len(rows)
            if (
                is_distinct
                and not sampled.cells.equals(joined.nodes.ids.take(rows))
                and kind_of(whole) == "identifiers"
            ):
                left_out.setdefault(whole.name, "identifiers")
        if columns and joined.label is not None and joined.labels is not None:
            # Where few nodes have labels, too few of them are in the sample to show a copy.
            known = _sample(np.flatnonzero(is_known(joined.labels)), size)
            ids = [joined.nodes.ids.take(known)]
            found = reasons_to_leave_out(
                joined.raw(known), ids, joined.label.take(known), joined.labels[known], left_out
            )
            left_out = {name: reason for reason, names in found.items() for name in names}
    label, labels = joined.label and joined.label.take(rows), None if joined.labels is None else joined.labels[rows]
    return fit_encoder(raw, [joined.nodes.ids.take(rows)], label, labels, left_out, notes)


def dense_blocks(encode: Callable[[slice], Features], n_nodes: int, n_features: int) -> Iterator[np.ndarray]:
    """The encoded features of all nodes, a stretch of rows at a time."""
    n_bytes = 4 * n_nodes * n_features
    for rows in stretches(n_nodes, 8 * n_features + 64):
        block = encode(rows)
        block = block if isinstance(block, np.ndarray) else block.toarray()
        if rows.start == 0 and n_bytes > MAX_SPARSE_BYTES and np.count_nonzero(block) < MIN_DENSITY * block.size:
            raise ValueError(
                f"A store's features are dense, and these {n_features:,}, nearly all zero, would take "
                f"{n_bytes / 2**30:,.0f} GiB. Leave out text with ignore= (--ignore), or reduce them to an .npy file."
            )
        if not np.isfinite(block).all():
            raise ValueError("A feature is too large for float32 after scaling. Look for an outlier.")
        yield block


def _sample(rows: np.ndarray, size: int) -> np.ndarray:
    return rows if len(rows) <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
