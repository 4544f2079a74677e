"""The papers' rules for when to stop, and which epoch's weights to keep. They see validation figures only."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

Record = dict[str, float]
CLEAR_FALL = 0.95


class Progress(NamedTuple):
    """An epoch's figures on the validation examples. `merit` is the accuracy, or what another task has for that."""

    loss: float
    merit: float
    penalty: float


class Verdict(NamedTuple):
    stop: bool = False
    checkpoint: bool = False


class Window:
    """GCN's code: stop when the loss, penalty included, exceeds its mean over the previous `width` epochs.

    The loss often rises a little before anything is learned. That code then stops with a network no better
    than chance, so here the rule waits until the loss has clearly fallen. With `keep_best` it keeps the last
    weights with the best accuracy, as GWNN's code does.
    """

    def __init__(self, width: int, keep_best: bool = False) -> None:
        self.width, self.keep_best, self.has_learned, self.best_merit = width, keep_best, False, -math.inf
        self.losses: list[float] = []

    def __call__(self, now: Progress) -> Verdict:
        loss = now.loss + now.penalty
        rises = len(self.losses) > self.width and loss > sum(self.losses[-self.width :]) / self.width
        self.losses.append(loss)
        self.has_learned |= loss < CLEAR_FALL * self.losses[0]
        self.best_merit = max(self.best_merit, now.merit)
        return Verdict(rises and self.has_learned, self.keep_best and now.merit == self.best_merit)


class Best:
    """GMNN's code: never stop, and keep the first weights with the best accuracy."""

    def __init__(self, _: int) -> None:
        self.best_merit = -math.inf

    def __call__(self, now: Progress) -> Verdict:
        earlier, self.best_merit = self.best_merit, max(self.best_merit, now.merit)
        return Verdict(checkpoint=self.best_merit > earlier)


class Patience:
    """GAT's code: wait for a record in loss or accuracy, and keep the weights that equal or beat both.

    There a tie also resets the wait, so an accuracy that has levelled off keeps it running for ever. Here it
    does not. The authors went by the loss alone on Pubmed.
    """

    def __init__(self, patience: int, loss_only: bool = False) -> None:
        self.patience, self.loss_only, self.waited = patience, loss_only, 0
        self.best_loss, self.best_merit = math.inf, -math.inf

    def __call__(self, now: Progress) -> Verdict:
        loss, merit = now.loss, 0 if self.loss_only else now.merit
        checkpoint = loss <= self.best_loss and merit >= self.best_merit
        self.waited = 0 if loss < self.best_loss or merit > self.best_merit else self.waited + 1
        self.best_loss, self.best_merit = min(loss, self.best_loss), max(merit, self.best_merit)
        return Verdict(stop=self.waited >= self.patience, checkpoint=checkpoint)


class AccuracyPatience:
    """Wait for a record in accuracy, and keep its weights. Of equal accuracies, the lower loss is the record."""

    def __init__(self, patience: int) -> None:
        self.patience, self.waited, self.best = patience, 0, (-math.inf, -math.inf)

    def __call__(self, now: Progress) -> Verdict:
        earlier, self.best = self.best, max(self.best, (now.merit, -now.loss))
        self.waited = 0 if self.best > earlier else self.waited + 1
        return Verdict(stop=self.waited >= self.patience, checkpoint=self.waited == 0)


RULES: dict[str, Callable[[int], Callable[[Progress], Verdict]]] = {
    "window": Window,
    "window-best": partial(Window, keep_best=True),
    "best": Best,
    "patience": Patience,
    "loss-patience": partial(Patience, loss_only=True),
    "accuracy-patience": AccuracyPatience,
}
