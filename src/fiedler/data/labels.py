"""Labels as arrays: class numbers with their names, or numbers to regress on."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from .files.ids import comparable, natural_order, positions_in
from .files.rows import TEXT

UNKNOWN = -1
Task = Literal["classification", "regression"]
ClassNames = tuple[str, ...] | None


def check_task(task: str) -> None:
    if task not in ("classification", "regression"):
        raise ValueError(f"Unknown task={task!r}. Choose classification or regression.")


def is_known(labels: np.ndarray) -> np.ndarray:
    """A mask of the checked labels that are given."""
    return ~np.isnan(labels) if labels.dtype.kind == "f" else labels != UNKNOWN


def number_classes(cells: pa.Array, names: ClassNames = None) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each text's place among the names, which by default are the texts in natural order. A blank is unknown."""
    filled = pc.not_equal(cells, "")
    if names is None:
        distinct = pc.unique(comparable(cells.filter(filled)))
        names = tuple(distinct.take(natural_order(distinct)).to_pylist())
    labels = positions_in(cells, pa.array(names, TEXT)).astype(np.int64)
    if (strays := np.flatnonzero(np.array(filled) & (labels == UNKNOWN))).size:
        raise ValueError(f"The label {cells[strays[0]].as_py()!r} at row {strays[0]} is not among the class_names.")
    return labels, names


def checked_labels(
    given: ArrayLike | None, size: int, task: Task, class_names: Sequence[str] | None, unit: str = "node"
) -> tuple[np.ndarray, ClassNames]:
    """int64 classes or float64 targets, and the classes' names if they have any."""
    check_task(task)
    names = None if class_names is None else tuple(map(str, class_names))
    if names is not None and (task == "regression" or len(set(names)) < len(names) or "" in names):
        raise ValueError("class_names are for classification, and must be distinct and not blank.")
    unknown = np.nan if task == "regression" else UNKNOWN
    labels = np.full(size, unknown) if given is None else np.asarray(given)
    if labels.shape != (size,):
        raise ValueError(f"The labels have shape {labels.shape}, but there are {size:,} {unit}s.")
    if labels.dtype.kind in "OUT":
        cells = _as_arrow(given)
        if not pa.types.is_string(cells.type):
            labels = np.array([unknown if value is None else value for value in cells.to_pylist()])
        elif task == "classification":
            return number_classes(pc.utf8_trim_whitespace(cells.cast(TEXT).fill_null("")), names)
    if task == "regression":
        if labels.dtype.kind not in "biuf" or np.isinf(labels).any():
            raise ValueError("The labels of a regression must be finite numbers, or NaN for unknown.")
        return labels.astype(np.float64), None
    if labels.dtype.kind not in "biuf" or not (np.isfinite(labels) & (labels >= UNKNOWN)).all() or (labels % 1).any():
        raise ValueError(
            "Labels must be text, or whole numbers from 0 up with -1 for unknown. For quantities, give "
            "task='regression'."
        )
    if names is not None and labels.max(initial=UNKNOWN) >= len(names):
        raise ValueError(f"There is a label {labels.max()}, but only {len(names)} class_names.")
    return labels.astype(np.int64), names


def _as_arrow(given: ArrayLike | None) -> pa.Array:
    # Going through objects keeps a NaN among words from becoming the class "nan".
    try:
        return pa.array(np.asarray(given, object), from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        raise ValueError("The labels mix text with other values. Make them all text, or all numbers.") from None
