"""What all data sets share: a label for each example, and the splits of the labelled ones."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar, Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.frames import ID_NAMES, Frame, by_id, chosen_rows, column_by_id, is_number, simplified
from ..graph.ids import distinct_ids, hashes
from .encoding import FeatureEncoder, RawFeatures
from .labels import Task, checked_labels, is_known
from .scaling import Features
from .splits import SPLITS, Draw

SPLIT_NOTE = "Split by"


class Details(TypedDict, total=False):
    """The keywords that every kind of data set takes."""

    name: str | None
    task: Task
    class_names: Sequence[Any] | None
    label_name: str | None
    notes: Iterable[str]
    draw: Draw | None


class Labelled:
    """The base of `NodeData`, `GraphData` and `SignalData`, whose examples are nodes, graphs and samples.

    `ids` and `labels` have an entry for each example, and `train`, `val` and `test` are sorted rows of them.
    `draw` says how the splits were drawn, and is None if the user or the publisher chose them.
    """

    unit: ClassVar[str]
    # The split that is drawn if none is given.
    default_draw: ClassVar[Draw | None] = Draw(0.8, 0.1)
    has_features: bool = True
    features: Features
    n_features: int
    encoder: FeatureEncoder | None = None
    raw_features: RawFeatures | None = None

    def __init__(
        self,
        graph: Graph,
        ids: np.ndarray,
        labels: ArrayLike | None,
        splits: Sequence[ArrayLike | None],
        *,
        name: str | None = None,
        task: Task = "classification",
        class_names: Sequence[Any] | None = None,
        label_name: str | None = None,
        notes: Iterable[str] = (),
        draw: Draw | None = None,
    ) -> None:
        self.graph, self.ids, self.name = graph, ids, name
        if task != "regression" and _has_several(labels):
            task = "multilabel"
            if Frame.of(labels):
                table = by_id(labels, ids, self.unit, complete=False)
                labels, class_names = table.values, table.names
        labels = column_by_id(labels, ids, "labels", self.unit, complete=False)
        self.labels, self.class_names = checked_labels(labels, len(ids), task, class_names, self.unit)
        self.task, self.label_name, self.notes = task, label_name, list(notes)
        self._set_splits(*splits)
        self.draw = draw
        if self.default_draw and not any(map(len, self.splits.values())) and self.known.any():
            self._draw(self.default_draw)

    @property
    def fixed_split(self) -> bool:
        """Whether there are splits that were given, and not drawn."""
        return self.draw is None and any(map(len, self.splits.values()))

    @cached_property
    def keys(self) -> np.ndarray:
        """64 bits for each example, by which a model knows those that it has learned from."""
        return hashes(self.ids)

    @property
    def n_examples(self) -> int:
        """The number of nodes, graphs or samples, with or without a label."""
        return len(self.ids)

    @property
    def n_classes(self) -> int:
        """The number of distinct known labels, or 0 for regression."""
        if self.labels.ndim > 1:
            return self.labels.shape[1]
        return 0 if self.task == "regression" else len(np.unique(self.labels[self.known]))

    @property
    def known(self) -> np.ndarray:
        """A mask of the examples that have a label."""
        return is_known(self.labels)

    @property
    def splits(self) -> dict[str, np.ndarray]:
        """The rows of each split, by name. One that was not given has none."""
        return {"train": self.train, "val": self.val, "test": self.test}

    @cached_property
    def reading(self) -> dict[str, Any]:
        """How the files were read, which a fitted model keeps so as to read others alike."""
        return {} if self.raw_features is None else self.raw_features.reading

    def with_splits(
        self, train: ArrayLike | None = None, val: ArrayLike | None = None, test: ArrayLike | None = None
    ) -> Self:
        """A copy with other splits, which shares the graph and the arrays."""
        other = copy(self)
        other.notes, other.draw = self._details()["notes"], None
        other._set_splits(train, val, test)
        return other

    def redrawn(self, random_state: int | None) -> Self:
        """A copy with a fresh split that has the same shares for training and validation.

        Examples
        --------
        >>> import numpy as np, fiedler as fd
        >>> data = fd.SignalData(fd.Graph.from_edges([0], [1]), np.ones((20, 2)), [0, 1] * 10)
        >>> len(data.redrawn(1).train), data.redrawn(1).fixed_split
        (16, False)
        """
        if not len(self.train):
            raise ValueError("There is no training split whose share could be kept. Give one with with_splits.")
        n_known = int(self.known.sum())
        other, shares = self.with_splits(), self.draw or (len(self.train) / n_known, len(self.val) / n_known)
        other._draw(draw := Draw(shares[0], shares[1], random_state))
        other.notes.append(f"{SPLIT_NOTE} {draw.describe(self.unit)}.")
        return other

    def _draw(self, draw: Draw) -> None:
        self._set_splits(*map(draw.splits(self.unit, self.labels, self.ids).get, SPLITS))
        self.draw = draw

    def _set_splits(self, train: ArrayLike | None, val: ArrayLike | None, test: ArrayLike | None) -> None:
        self.train: np.ndarray = self._checked_split("train", train)
        self.val: np.ndarray = self._checked_split("val", val)
        self.test: np.ndarray = self._checked_split("test", test)
        for (split, rows), (other, other_rows) in combinations(self.splits.items(), 2):
            if (shared := np.intersect1d(rows, other_rows, assume_unique=True)).size:
                raise ValueError(
                    f"The {split} and {other} splits overlap in {len(shared):,} {self.unit}s, "
                    f"the first at row {shared[0]}."
                )

    def _details(self) -> dict[str, Any]:
        """The keywords for a copy with other splits, of which the note on the split would not be true."""
        notes = [note for note in self.notes if not note.startswith(SPLIT_NOTE)]
        return {**{key: getattr(self, key) for key in ("name", "task", "class_names", "label_name")}, "notes": notes}

    def _checked_split(self, name: str, given: ArrayLike | None) -> np.ndarray:
        if given is None:
            return np.empty(0, np.int64)
        rows, size = chosen_rows(given, self.ids, self.unit), self.n_examples
        if rows.dtype == bool:
            if rows.shape != (size,):
                raise ValueError(f"The {name} mask has shape {rows.shape}, but there are {size:,} {self.unit}s.")
            rows = np.flatnonzero(rows)
        if rows.size == 0:
            raise ValueError(f"The {name} split is empty.")
        if rows.ndim != 1 or rows.dtype.kind not in "iu":
            raise ValueError(f"The {name} split must be a flat list of row indices, or a boolean mask.")
        rows = np.sort(rows).astype(np.int64)
        if (outside := rows[(rows < 0) | (rows >= size)]).size:
            raise ValueError(f"The {name} split has the row {outside[0]}, outside 0 to {size - 1}.")
        if (repeats := rows[1:][rows[1:] == rows[:-1]]).size:
            raise ValueError(f"The {name} split repeats the row {repeats[0]}. A mask must have dtype bool.")
        if (unlabelled := rows[~is_known(self.labels[rows])]).size:
            raise ValueError(
                f"The {name} split has {len(unlabelled):,} {self.unit}s without a label, "
                f"the first at row {unlabelled[0]}."
            )
        return rows

    def _checked_ids(self, ids: ArrayLike | None, n_examples: int) -> np.ndarray:
        checked = np.arange(n_examples) if ids is None else distinct_ids(ids, self.unit)
        if len(checked) != n_examples:
            raise ValueError(f"There are {len(checked):,} ids for {n_examples:,} {self.unit}s.")
        return checked

    def _describe(self, **counts: int) -> str:
        target = {"task": self.task} if self.task == "regression" else {"n_classes": self.n_classes}
        facts = counts | target | {name: len(rows) for name, rows in self.splits.items()}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in facts.items())})"


def _has_several(labels: Any) -> bool:
    """Whether they are a matrix, or a table with several columns beside any of ids."""
    if frame := Frame.of(labels):
        return (
            sum(
                is_number(frame.column(at).type) and simplified(name) not in ID_NAMES
                for at, name in enumerate(frame.names)
            )
            > 1
        )
    shape: tuple[int, ...] = getattr(labels, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def split_numbers(data: Labelled) -> np.ndarray:
    """For each example, the place of its split in `SPLITS`, from 1, or 0 if it is in none."""
    numbers = np.zeros(data.n_examples, np.uint8)
    for number, rows in enumerate(data.splits.values(), 1):
        numbers[rows] = number
    return numbers
