"""The labels and the splits of a data set that is read from files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.frames import listed, simplified
from ...graph.ids import as_text, is_text, matches
from .. import label_sets
from ..labelled import SPLIT_NOTE
from ..labels import ClassNames, Task, is_known, number_classes
from ..splits import SPLITS, Draw
from ..tables import Column
from ..tables.numbers import MISSING, looks_numeric
from ..tables.table import unescape_formulas

# "None" is not here: among words it is as likely a class.
UNKNOWN_LABEL = r"(?i)^(|\?|na|n/a|#n/a|<na>|nan|null)$"
_SPLIT_WORDS = dict(zip(SPLITS, ("train(ing)?", "val|valid|validation|dev", "test(ing)?"), strict=True))
MAX_NUMBERED_CLASSES, FEW_CLASSES = 50, 10


@dataclass
class Targets:
    """The labels with the column that they came from, and the rows of each split."""

    labels: np.ndarray | None = None
    class_names: ClassNames = None
    column: Column | None = None
    splits: dict[str, np.ndarray] = field(default_factory=dict)
    draw: Draw | None = None

    @classmethod
    def read(cls, column: Column | None, task: Task | None, notes: list[str], unit: str) -> "Targets":
        if column is None:
            return cls()
        if task == "multilabel" or (task is None and label_sets.are_lists(column.values)):
            labels, names = label_sets.from_lists(column.values)
            cure = "" if task else " If a cell is one class, give --task classification (task=)."
            notes.append(f"Each {unit} may have several of the {len(names):,} labels in {column.name!r}.{cure}")
            return cls(labels, names, column)
        return cls(*_read_labels(column, task, notes, unit), column)

    def split(self, column: Column | None, draw: Draw, ids: Any, notes: list[str], unit: str) -> None:
        """As the column says, or else by a draw."""
        if self.labels is not None and column is not None:
            self.split_by(_read_splits(column), f"column {column.name!r} of {column.origin.path.name}", notes, unit)
        elif self.labels is not None:
            self.splits, self.draw = draw.splits(unit, self.labels, ids), draw
            self._note(draw.describe(unit), notes)

    def split_by(self, masks: dict[str, np.ndarray], origin: str, notes: list[str], unit: str) -> None:
        known = is_known(np.asarray(self.labels))
        self.splits = {name: np.flatnonzero(mask & known) for name, mask in masks.items() if (mask & known).any()}
        if "train" not in self.splits:
            raise ValueError(f"In {origin}, no labelled {unit} is marked train. Mark some, or ignore that column.")
        if n_unlabelled := sum(int((mask & ~known).sum()) for mask in masks.values()):
            notes.append(f"{unit.title()}s left out of their split because they have no label: {n_unlabelled:,}.")
        self._note(origin, notes)

    def keywords(self, task: Task | None) -> dict[str, Any]:
        """For any kind of data set."""
        named = {"class_names": self.class_names, "label_name": self.column.name if self.column else None}
        task = "multilabel" if np.ndim(self.labels) > 1 else task  # type: ignore[arg-type]
        return {"labels": self.labels, "task": task or "classification", "draw": self.draw, **named, **self.splits}

    def _note(self, origin: str, notes: list[str]) -> None:
        sizes = ", ".join(f"{len(self.splits.get(name, ())):,} {name}" for name in SPLITS)
        notes.append(f"{SPLIT_NOTE} {origin}: {sizes}.")


def find_split(columns: Iterable[Column]) -> Column | None:
    """The column of train, val and test, if there is one. It would be no feature."""
    found = []
    for column in columns:
        words = f"(?i)^({'|'.join(_SPLIT_WORDS.values())})$|{MISSING}"
        if matches(column.sample(), words).all() and matches(cells := pc.unique(column.cells), words).all():
            found += [column] * bool(matches(cells, "(?i)^train").any())
    found = [column for column in found if simplified(column.name) == "split"] or found
    if len(found) > 1:
        names = listed([column.name for column in found])
        raise ValueError(f"{found[0].origin.path}: {names} could each be the split. Choose one with --split (split=).")
    return found[0] if found else None


def _read_labels(column: Column, task: Task | None, notes: list[str], unit: str) -> tuple[np.ndarray, ClassNames]:
    """Classes and their names, or quantities and None."""
    coded, place = column.cells.dictionary_encode(), f"{column.origin.path}, column {column.name!r}"
    values, codes = unescape_formulas(coded.dictionary), coded.indices.to_numpy()
    is_number = looks_numeric(values)
    all_numbers = (is_number | matches(values, f"{MISSING}|{UNKNOWN_LABEL}")).all()
    unknown = ~is_number if all_numbers else matches(values, UNKNOWN_LABEL)
    if unknown.all():
        raise ValueError(f"{place}: no {unit} has a label. Fill in some, or choose another label= (--label).")
    if words := sorted(set(values.filter(unknown).to_pylist()) - {""}):
        notes.append(f"The label {listed(words)} is read as unknown. If it is a class, rename it.")
    if task == "regression":
        return column.take(np.where(unknown[codes], -1, np.arange(len(codes)))).numbers(), None
    values = pc.if_else(unknown, "", values)
    if all_numbers and not (column.type and is_text(column.type)):  # pandas writes 1 as 1.0 beside blanks.
        values = pc.replace_substring_regex(values, r"^(-?\d+)[.,]0*$", r"\1")
    labels, names = number_classes(values, column.type)
    if task is None and not (column.type and pa.types.is_dictionary(column.type)):
        _check_are_classes(place, as_text(np.array(names)), int((~unknown[codes]).sum()), bool(all_numbers))
    spellings: dict[str, str] = {}
    for name in map(str, names):
        if name == "-1":
            notes.append("The label '-1' is read as a class. If it means unknown, leave it blank.")
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            notes.append(f"{first!r} and {name!r} are two classes. If they are one, spell them alike.")
    return labels[codes], names


def _check_are_classes(place: str, names: pa.Array, n_labelled: int, all_numbers: bool) -> None:
    cure = "Give task= (--task) 'regression' to predict a quantity, or 'classification' if they are classes."
    if all_numbers and len(fractions := names.filter(~matches(names, r"^[+-]?\d+$"))):
        raise ValueError(f"{place}: the labels are numbers such as {fractions[0].as_py()}. {cure}")
    is_scattered = len(names) > max(FEW_CLASSES, n_labelled / 2)
    if is_scattered or (all_numbers and len(names) > MAX_NUMBERED_CLASSES):
        check = "" if all_numbers else "Is it the right column? "
        raise ValueError(f"{place}: {n_labelled:,} labels have {len(names):,} different values. {check}{cure}")


def _read_splits(column: Column) -> dict[str, np.ndarray]:
    """A mask for each split. A blank is in none."""
    masks = {name: matches(column.cells, f"(?i)^({words})$") for name, words in _SPLIT_WORDS.items()}
    if (strays := np.flatnonzero(~np.any([*masks.values(), matches(column.cells, MISSING)], axis=0))).size:
        cell = column.cells[strays[0]].as_py()
        raise column.error(strays[0], f"{cell!r} is not a split. Write train, val or test, or leave it blank.")
    return masks
