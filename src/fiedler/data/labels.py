"""Labels as arrays: class numbers with their names, numbers to regress on, or several labels for each example."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..graph.ids import TEXT, as_arrow, as_text, as_typed, comparable, in_order, is_text, positions_in
from .label_sets import checked_sets

UNKNOWN = -1
Task = Literal["classification", "regression", "multilabel"]
# Text, integers, floats or truth values, as the user gave them.
ClassNames = tuple[Any, ...] | None


def check_task(task: str) -> None:
    if task not in get_args(Task):
        raise ValueError(f"Unknown task={task!r}. Choose classification or regression, or multilabel.")


def is_known(labels: np.ndarray) -> np.ndarray:
    """A mask of the checked labels that are given."""
    if labels.ndim > 1:
        return ~np.isnan(labels).all(axis=1)
    return ~np.isnan(labels) if labels.dtype.kind == "f" else labels != UNKNOWN


def class_keys(classes: Any) -> pa.Array:
    """Classes in a form in which 1, 1.0 and "1" are the same, and so are True, "TRUE" and "true"."""
    text = comparable(as_text(classes))
    lower = pc.ascii_lower(text)
    return pc.if_else(pc.is_in(lower, pa.array(["true", "false"], TEXT)), lower, text)


def number_classes(cells: pa.Array, kind: pa.DataType | None) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each text's place among the classes, which are in natural order and of this type. A blank is unknown.

    Text that has no type is given one as pandas would: truth values, integers or floats, if all of it is such.
    """
    distinct = pc.unique(cells.filter(pc.not_equal(cells, "")))
    if not (kind and is_text(kind)) and set(keys := class_keys(distinct).to_pylist()) <= {"true", "false"}:
        truths = sorted(set(keys))
        places = positions_in(class_keys(cells), pa.array(truths, TEXT))
        return places.astype(np.int64), tuple(key == "true" for key in truths)
    names = in_order(distinct)[0]
    return positions_in(cells, names).astype(np.int64), tuple(as_typed(names, kind or pa.float64()).tolist())


def checked_labels(
    given: Any, size: int, task: Task, class_names: Sequence[Any] | None, unit: str = "node"
) -> tuple[np.ndarray, ClassNames]:
    """int64 classes or float64 targets, and the classes' names if they have any."""
    check_task(task)
    if task == "multilabel" and given is not None:
        return checked_sets(given, size, class_names)
    names = None if class_names is None else tuple(np.array(list(class_names)).tolist())
    if names is not None and (task == "regression" or len(set(names)) < len(names) or "" in names):
        raise ValueError("class_names are for classification, and must be distinct and not blank.")
    labels = np.full(size, np.nan) if given is None else given if isinstance(given, pa.Array) else np.asarray(given)
    if (shape := getattr(labels, "shape", (len(labels),))) != (size,):
        raise ValueError(f"The labels have shape {shape}, but there are {size:,} {unit}s.")
    if isinstance(labels, pa.Array) or labels.dtype.kind in "OUTb":
        if _mixes_text(labels):
            raise ValueError("The labels mix text with other values. Make them all text, or all numbers.")
        # Going through objects keeps a NaN among words from becoming the class "nan".
        cells = as_arrow(given if isinstance(given, np.ndarray | pa.Array) else np.asarray(given, object))
        is_named = is_text(cells.type) or pa.types.is_boolean(cells.type) or pa.types.is_dictionary(cells.type)
        if is_named and task == "classification":
            text = as_text(cells)
            return number_classes(text, cells.type) if names is None else (_places(text, names), names)
        labels = np.array(["text"]) if is_text(cells.type) else cells.cast(pa.float64(), safe=False).to_numpy(False)
    if task == "regression":
        if labels.dtype.kind not in "iuf" or np.isinf(labels).any():
            raise ValueError("The labels of a regression must be finite numbers, or NaN for unknown.")
        return labels.astype(np.float64), None
    labels = np.where(np.isnan(labels), UNKNOWN, labels) if labels.dtype.kind == "f" else labels
    if labels.dtype.kind not in "iuf" or not (np.isfinite(labels) & (labels >= UNKNOWN)).all() or (labels % 1).any():
        raise ValueError(
            "Labels must be text, or whole numbers from 0 up with -1 for unknown. For quantities, give "
            "task='regression'."
        )
    if names is not None and labels.max(initial=UNKNOWN) >= len(names):
        raise ValueError(f"There is a label {labels.max()}, but only {len(names)} class_names.")
    return labels.astype(np.int64), names


def _mixes_text(labels: np.ndarray | pa.Array) -> bool:
    objects = labels if isinstance(labels, np.ndarray) and labels.dtype == object else ()
    return len({isinstance(one, str) for one in objects if one == one and one is not None}) > 1


def _places(cells: pa.Array, names: tuple[Any, ...]) -> np.ndarray:
    labels = positions_in(class_keys(cells), class_keys(np.array(names))).astype(np.int64)
    if (strays := np.flatnonzero(np.array(pc.not_equal(cells, "")) & (labels == UNKNOWN))).size:
        raise ValueError(f"The label {cells[strays[0]].as_py()!r} at row {strays[0]} is not among the class_names.")
    return labels
