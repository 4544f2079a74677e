"""Boosted trees on the columns of `node_features`. `learn/models/trees.py` has their training."""

from dataclasses import dataclass

from .recipe import Settings


@dataclass(frozen=True, kw_only=True)
class TreeSettings(Settings):
    """Each round adds, at the rate `lr`, a tree of up to `leaves` leaves on a `column_share` of the columns.

    Boosting stops after `patience` rounds without a lower validation loss. By default those two are 0.05 and 30, or
    0.1 and 15 where each round needs a tree for each of several classes. `n_eigenvectors=None` does without position.
    With `averaged`, deep random trees are averaged instead, which is steadier when the labels are few and noisy.
    """

    lr: float | None = None
    leaves: int = 15
    column_share: float = 0.3
    max_epochs: int = 1000
    patience: int | None = None
    n_eigenvectors: int | None = 32
    averaged: bool = False

    typical_epochs = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.leaves < 2 or not 0 < self.column_share <= 1 or self.lr == 0:
            raise ValueError("Trees need 2 or more leaves, a column_share above 0 and up to 1, and an lr above 0.")
