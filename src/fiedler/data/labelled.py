"""What all data sets share: a label for each example, and the splits of the labelled ones."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.ids import distinct_ids
from .labels import Task, checked_labels, is_known
from .splits import SPLITS, stratified_splits

if TYPE_CHECKING:
    from .encoding import RawFeatures

SPLIT_NOTE = "Split by"


class Details(TypedDict, total=False):
    """The keywords that every kind of data set takes."""

    name: str | None
    task: Task
    class_names: Sequence[str] | None
    label_name: str | None
    notes: Iterable[str]


class Labelled:
    """The base of `NodeData`, `GraphData` and `SignalData`, whose examples are nodes, graphs and samples.

    `ids` and `labels` have an entry for each example, and `train`, `val` and `test` are sorted rows of them.
    `fixed_split` is true if the user or the publisher chose the splits, and false if they were drawn at random.
    """

    unit: ClassVar[str]
    # The training and validation shares of the split that is drawn if none is given.
    default_shares: ClassVar[tuple[float, float] | None] = (0.8, 0.1)
    # The model to train when none is named, if the usual one cannot run on this kind of data.
    default_model: ClassVar[str | None] = None
    has_features: bool = True
    raw_features: "RawFeatures | None" = None
    fixed_split: bool
    _shares: tuple[float, float] | None

    def __init__(
        self,
        graph: Graph,
        ids: np.ndarray,
        labels: ArrayLike | None,
        splits: Sequence[ArrayLike | None],
        *,
        name: str | None = None,
        task: Task = "classification",
        class_names: Sequence[str] | None = None,
        label_name: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.graph, self.ids, self.name = graph, ids, name
        self.labels, self.class_names = checked_labels(labels, len(ids), task, class_names, self.unit)
        self.task, self.label_name, self.notes = task, label_name, list(notes)
        self._set_splits(*splits)
        if self.default_shares and not self.fixed_split and self.known.any():
            self._draw(*self.default_shares, 0)

    @property
    def n_examples(self) -> int:
        """The number of nodes, graphs or samples, with or without a label."""
        return len(self.ids)

    @property
    def n_classes(self) -> int:
        """The number of distinct known labels, or 0 for regression."""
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
        other.notes = self._details()["notes"]
        other._set_splits(train, val, test)
        return other

    def redrawn(self, random_state: int | None) -> Self:
        """A copy with a fresh stratified split that has the same shares for training and validation.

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
        other = self.with_splits()
        other._draw(*(self._shares or (len(self.train) / n_known, len(self.val) / n_known)), random_state)
        other.notes.append(f"{SPLIT_NOTE} a stratified draw with seed {random_state}.")
        return other

    def _draw(self, train_share: float, val_share: float, random_state: int | None) -> None:
        self._set_splits(*map(stratified_splits(self.labels, train_share, val_share, random_state).get, SPLITS))
        # Rounding in each class would make shares that are counted from the rows drift.
        self.fixed_split, self._shares = False, (train_share, val_share)

    def _set_splits(self, train: ArrayLike | None, val: ArrayLike | None, test: ArrayLike | None) -> None:
        self.train: np.ndarray = self._checked_split("train", train)
        self.val: np.ndarray = self._checked_split("val", val)
        self.test: np.ndarray = self._checked_split("test", test)
        self.fixed_split = any(len(rows) for rows in self.splits.values())
        self._shares = None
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
        rows, size = np.asarray(given), self.n_examples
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


def split_numbers(data: Labelled) -> np.ndarray:
    """For each example, the place of its split in `SPLITS`, from 1, or 0 if it is in none."""
    numbers = np.zeros(data.n_examples, np.uint8)
    for number, rows in enumerate(data.splits.values(), 1):
        numbers[rows] = number
    return numbers


def check_is_graph(graph: Any) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(f"Expected a Graph, not {type(graph).__name__}. Wrap a matrix in fd.Graph(...).")
