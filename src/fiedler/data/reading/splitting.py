"""The splits of data that were read from files."""

from dataclasses import dataclass

import numpy as np

from ..encoding import Column
from ..labelled import SPLIT_NOTE, Labelled
from ..splits import SPLITS, check_shares
from .targets import read_splits


@dataclass(frozen=True)
class Splitter:
    """Sets a new data set's splits as its files mark them, or else draws them, and notes which it was."""

    train_share: float
    val_share: float
    random_state: int | None

    def __post_init__(self) -> None:
        check_shares(self.train_share, self.val_share)

    def split(self, data: Labelled, column: Column | None) -> None:
        if not data.known.any():
            return
        if column is None:
            data._draw(self.train_share, self.val_share, self.random_state)
            _note(data, f"a stratified draw with seed {self.random_state}")
        else:
            split_by_masks(data, read_splits(column), f"column {column.name!r} of {column.table.path.name}")


def split_by_masks(data: Labelled, masks: dict[str, np.ndarray], origin: str) -> None:
    known = data.known
    splits = {name: mask & known for name, mask in masks.items() if (mask & known).any()}
    if "train" not in splits:
        raise ValueError(
            f"In {origin}, no labelled {data.unit} is marked train. Mark some, or leave out split= (--split)."
        )
    if n_unlabelled := sum(int((mask & ~known).sum()) for mask in masks.values()):
        data.notes.append(f"{data.unit.title()}s left out of their split because they have no label: {n_unlabelled:,}.")
    data._set_splits(*map(splits.get, SPLITS))
    _note(data, origin)


def _note(data: Labelled, origin: str) -> None:
    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in data.splits.items())
    data.notes.append(f"{SPLIT_NOTE} {origin}: {sizes}.")
