"""Several labels for each example, as a float32 matrix of 1 and 0 with NaN for unknown, and the labels' names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..graph.ids import as_arrow, as_text, distinct_in_order, is_text, matches
from ..spectral.memory import check_memory
from .tables import Column
from .tables.numbers import MISSING

LabelSets = tuple[np.ndarray, tuple[str, ...]]


def are_lists(cells: pa.Array) -> bool:
    """Whether a column plainly has several labels in some cell."""
    return isinstance(cells, pa.ListArray | pa.LargeListArray) or (
        is_text(cells.type) and bool(matches(as_text(cells), ";").any())
    )


def from_lists(cells: pa.Array) -> LabelSets:
    """From lists, or from text such as "a;b". A blank is unknown, and an empty list or a lone ";" is no label."""
    if not isinstance(cells, pa.ListArray | pa.LargeListArray):
        text = as_text(cells)
        separator = next((mark for mark in ";|," if pc.any(pc.match_substring(text, mark)).as_py()), ";")
        cells = pc.split_pattern(pc.if_else(matches(text, MISSING), None, text), separator)
    parts = as_text(cells.flatten())
    given = np.array(pc.not_equal(parts, ""))
    names, columns = distinct_in_order(parts.filter(given))
    check_memory(4 * len(cells) * len(names), f"A matrix of {len(names):,} labels", "Keep only the commoner ones.")
    labels = np.zeros((len(cells), len(names)), np.float32)
    labels[pc.list_parent_indices(cells).to_numpy()[given], columns] = 1
    labels[np.array(cells.is_null())] = np.nan
    return labels, tuple(names.to_pylist())


def from_columns(columns: Sequence[Column]) -> LabelSets:
    """From a column of yes and no for each label."""
    labels = np.full((len(columns[0]), len(columns)), np.nan, np.float32)
    for column, values in zip(columns, labels.T, strict=True):
        values[matches(column.cells, r"(?i)^(0([.,]0*)?|false|no|n|f)$")] = 0
        values[matches(column.cells, r"(?i)^(1([.,]0*)?|true|yes|y|t)$")] = 1
        for row in np.flatnonzero(np.isnan(values) & ~matches(column.cells, MISSING))[:1]:
            cure = "Each of several labels needs a column of 1 and 0, or yes and no."
            raise column.error(row, f"{column.cells[row].as_py()!r} is neither yes nor no. {cure}")
    return labels, tuple(column.name for column in columns)


def checked_sets(given: Any, size: int, names: Sequence[Any] | None) -> LabelSets:
    """From a matrix, or from a list or a text for each example."""
    if np.asarray(given, object).ndim == 2 and np.asarray(given).dtype.kind in "biuf":
        labels = np.array(given, np.float32)
        labels[labels == -1] = np.nan
        own = tuple(map(str, range(labels.shape[1]) if names is None else names))
    else:
        labels, own = from_lists(as_arrow(given))
    if labels.shape != (size, len(set(own))) or not (np.isin(labels, (0, 1)) | np.isnan(labels)).all() or not own:
        raise ValueError(
            f"Several labels need a row of 1, 0 or NaN for each of {size:,} examples, and a name for each."
        )
    return labels, own
