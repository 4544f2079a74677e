"""A table's label and split columns, and the columns that would give the label away."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..encoding.raw import Column, listed
from ..encoding.terms import folded
from ..files.ids import unescape_formulas
from ..files.numbers import MISSING, looks_numeric
from ..files.rows import matches
from ..labels import ClassNames, Task, is_known, number_classes
from ..splits import SPLITS

# "None" is not here: among words it is as likely a class.
_UNKNOWN = r"(?i)^(|\?|na|n/a|#n/a|<na>|nan|null)$"
_SPLIT_WORDS = dict(zip(SPLITS, ("train(ing)?", "val|valid|validation|dev", "test(ing)?"), strict=True))
MAX_NUMBERED_CLASSES, FEW_CLASSES = 50, 10
# A column must agree with the labels on this many more nodes than it could not help agreeing on.
MIN_EVIDENCE = 4


def read_labels(
    column: Column, task: Task | None, notes: list[str], unit: str = "node"
) -> tuple[np.ndarray, ClassNames]:
    """Classes and their names, or quantities and None."""
    cells, place = unescape_formulas(column.cells), f"{column.table.path}, column {column.name!r}"
    is_number = looks_numeric(cells)
    all_numbers = (is_number | matches(cells, f"{MISSING}|{_UNKNOWN}")).all()
    unknown = ~is_number if all_numbers else matches(cells, _UNKNOWN)
    if unknown.all():
        raise ValueError(f"{place}: no {unit} has a label. Fill in some, or choose another label= (--label).")
    if words := sorted(set(pc.unique(cells.filter(unknown)).to_pylist()) - {""}):
        notes.append(f"The label {listed(words)} is read as unknown. If it is a class, rename it.")
    if task == "regression":
        return column.take(np.where(unknown, -1, np.arange(len(cells)))).numbers(), None
    cells = pc.if_else(unknown, "", cells)
    if all_numbers:  # pandas writes 1 as 1.0 in a column that has blanks.
        cells = pc.replace_substring_regex(cells, r"^(-?\d+)[.,]0*$", r"\1")
    labels, names = number_classes(cells)
    if task is None:
        _check_are_classes(place, pa.array(names), int((~unknown).sum()), bool(all_numbers))
    if "-1" in names:
        notes.append("The label '-1' is read as a class. If it means unknown, leave it blank.")
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            notes.append(f"{first!r} and {name!r} are two classes. If they are one, spell them alike.")
    return labels, names


def _check_are_classes(place: str, names: pa.Array, n_labelled: int, all_numbers: bool) -> None:
    cure = "Give task= (--task) 'regression' to predict a quantity, or 'classification' if they are classes."
    if all_numbers and len(fractions := names.filter(~matches(names, r"^[+-]?\d+$"))):
        raise ValueError(f"{place}: the labels are numbers such as {fractions[0].as_py()}. {cure}")
    is_scattered = len(names) > max(FEW_CLASSES, n_labelled / 2)
    if is_scattered or (all_numbers and len(names) > MAX_NUMBERED_CLASSES):
        check = "" if all_numbers else "Is it the right column? "
        raise ValueError(f"{place}: {n_labelled:,} labels have {len(names):,} different values. {check}{cure}")


def read_splits(column: Column) -> dict[str, np.ndarray]:
    """A mask for each split. A blank is in none."""
    masks = {name: matches(column.cells, f"(?i)^({words})$") for name, words in _SPLIT_WORDS.items()}
    if (strays := np.flatnonzero(~np.any([*masks.values(), matches(column.cells, MISSING)], axis=0))).size:
        row = int(strays[0])
        cell = column.cells[row].as_py()
        raise column.table.error(row, 0, f"{cell!r} is not a split. Write train, val or test, or leave it blank.")
    return masks


def repeats_label(column: Column, label: Column, labels: np.ndarray) -> bool:
    """Whether the column is the label again, perhaps recoded, grouped, one-hot or in other units.

    Blanks may be gaps in such a copy, or may be how it says "no".
    """
    known = is_known(labels)
    filled = known & np.array(pc.not_equal(column.cells, ""))
    return any(
        _repeats_on(rows, column, label, labels) for rows in ([filled, known] if (filled != known).any() else [known])
    )


def _repeats_on(rows: np.ndarray, column: Column, label: Column, labels: np.ndarray) -> bool:
    cells, labels = column.cells.filter(rows), labels[rows]
    if len(cells) < 2 or (labels == labels[0]).all():
        return False
    if cells.equals(label.cells.filter(rows)):
        return True
    if labels.dtype.kind == "f":
        return len(cells) >= MIN_EVIDENCE + 2 and _is_proportional(column, rows, labels)
    values = folded(cells).dictionary_encode().indices.to_numpy()
    value_of_class = np.full(labels.max() + 1, -1)
    value_of_class[labels] = values
    if (value_of_class[labels] != values).any():
        return False
    # A class's first node agrees with itself, and a nearly constant column agrees with any labels.
    evidence = np.bincount(values) - np.bincount(value_of_class[value_of_class >= 0])
    return bool(evidence.sum() - evidence.max() >= MIN_EVIDENCE)


def _is_proportional(column: Column, rows: np.ndarray, targets: np.ndarray) -> bool:
    try:
        values = column.numbers()[rows]
    except ValueError:
        return False
    values, targets = values[~np.isnan(values)], targets[~np.isnan(values)]
    if len(values) < MIN_EVIDENCE + 2 or np.ptp(values) == 0 or np.ptp(targets) == 0:
        return False
    return bool(abs(np.corrcoef(values, targets)[0, 1]) > 1 - 1e-6)
