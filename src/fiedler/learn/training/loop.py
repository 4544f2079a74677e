"""The one training loop."""

import math
from collections.abc import Callable
from functools import partial
from typing import Self

import torch
from torch import nn

from ...kernels.blocks import reusing_blocks
from ...models import Optimization, Trainable
from ...nn import Linear
from ...nn.bridge import number
from ..tasks.task import Figure
from . import capture, replay
from .checkpoints import Checkpoints, State
from .examples import Examples, network_device
from .optimizer import Optimizer, Snapshot
from .stopping import RULES, Progress, Record, Verdict

OnEpoch = Callable[[Record], None] | None


class StopTraining(Exception):
    """Raised by `on_epoch` to end a stage of training, on the best weights so far."""


class Trainer:
    """A context in which a network is trained by a recipe, in one stage or several with the same optimiser.

    `history` has a record of each epoch, in which the figure that is raised is called `merit`. Its losses leave out
    the penalty.
    """

    def __init__(
        self,
        network: nn.Module,
        recipe: Optimization,
        merit: str = "accuracy",
        on_epoch: OnEpoch = None,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self.network, self.recipe, self.merit, self.on_epoch = network, recipe, merit, on_epoch
        self.checkpoints, self.device, self._modules = checkpoints, network_device(network), list(network.modules())
        self.history: list[Record] = []

    def __enter__(self) -> Self:
        # Kernels read a weight input by input. Keeping it so while training saves three copies an epoch.
        for module in self._modules:
            if isinstance(module, Linear):
                module.weight.data = module.weight.data.T.contiguous().T
        self._optimizer = Optimizer(self.network, self.recipe)
        return self

    def __exit__(self, *_: object) -> None:
        self.network.eval()
        for parameter in self.network.parameters():
            parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)

    @reusing_blocks()
    def run(self, training: Examples, validation: Examples | None, epochs: int, continues: bool = False) -> None:
        """One stage, which ends on the weights that the stopping rule keeps.

        If training `continues` afterwards, the optimiser goes back to that epoch too.
        """
        first, judge = len(self.history), RULES[self.recipe.stopping](self.recipe.patience)

        def rule(record: Record) -> Verdict:
            if not (self.recipe.early_stopping and validation):
                return Verdict()
            return judge(Progress(record["val_loss"], record[f"val_{self.merit}"], record["penalty"]))

        best, stop = self._resume(rule)
        epoch: capture.Epoch = partial(self._figures, training, validation)
        can_replay = training.can_replay and (validation is None or validation.can_replay)
        # A module of the user's may do anything on the host, which a replay would skip.
        if can_replay and getattr(self.network, "accepts_sparse", False) and capture.is_wanted(self.device):
            epoch = self._captured(epoch)
        elif can_replay and self._is_ours() and self.device.type == "cpu" and epochs >= replay.MIN_EPOCHS:
            epoch = replay.ReplayedEpoch(epoch, self._optimizer)
        while not stop and len(self.history) - first < epochs:
            if self.checkpoints and self.checkpoints.is_due():
                self._save(first, best, finished=False)
            record = self._epoch(epoch)
            self.history.append(record)
            verdict = rule(record)
            if verdict.checkpoint:
                best = self._optimizer.snapshot(with_moments=continues)
            stop = self._is_interrupted(record) or verdict.stop
        if best:
            self._optimizer.restore(best)
        self._save(first, None, finished=True)
        self._set_training(False)

    def _resume(self, rule: Callable[[Record], Verdict]) -> tuple[Snapshot | None, bool]:
        """The best weights so far, and whether the stage is over. The rule and the caller see its records again."""
        state = self.checkpoints.next_stage() if self.checkpoints else None
        if state is None:
            return None, False
        for record in state.records:
            self.history.append(record)
            rule(record)
            self._is_interrupted(record)
        self._optimizer.restore(state.current)
        torch.set_rng_state(torch.tensor(state.generator, device="cpu"))
        return state.best, state.finished

    def _save(self, first: int, best: Snapshot | None, finished: bool) -> None:
        if self.checkpoints:
            current, generator = self._optimizer.snapshot(with_moments=True), torch.get_rng_state().numpy()
            self.checkpoints.save(State(self.history[first:], current, best, generator, finished))

    def _is_interrupted(self, record: Record) -> bool:
        try:
            if self.on_epoch:
                self.on_epoch(record)
        except StopTraining:
            return True
        return False

    def _is_ours(self) -> bool:
        return all(type(module).__module__.startswith(("fiedler.", "torch.nn.")) for module in self._modules)

    def _captured(self, epoch: capture.Epoch) -> capture.Epoch:
        captured = capture.CapturedEpoch(epoch, self.device)

        def run(count: Figure, factor: Figure) -> capture.Figures:
            figures = captured(count, factor)
            self._optimizer.count = count + 1  # A replay runs no Python.
            return figures

        return run

    def _figures(
        self, training: Examples, validation: Examples | None, count: Figure, factor: Figure
    ) -> capture.Figures:
        """An epoch's work, none of which waits for the device."""
        self._optimizer.count, self._optimizer.factor = count, factor
        loss, merit = self._pass(training, learns=True)
        values = {"train_loss": loss, f"train_{self.merit}": merit, "penalty": self._optimizer.penalty()}
        if validation:
            with torch.no_grad():
                values["val_loss"], values[f"val_{self.merit}"] = self._pass(validation, learns=False)
        return capture.Figures(values)

    def _epoch(self, epoch: capture.Epoch) -> Record:
        done = len(self.history)
        record = {"epoch": done + 1, **epoch(self._optimizer.count, self.recipe.lr_decay**done).read()}
        if not math.isfinite(sum(record.values())):
            raise FloatingPointError(
                f"Training stopped at epoch {record['epoch']}, because the loss became NaN or infinite. "
                "Lower lr, or scale the features."
            )
        return record

    def _pass(self, examples: Examples, learns: bool) -> tuple[Figure, Figure]:
        """The mean loss and merit. If it `learns`, it takes a step after each batch."""
        self._set_training(learns)
        batches = []
        for loss, merit, share in examples.scores(self.network):
            batches.append((number(loss), merit, share))
            if learns:
                loss.backward()
                self._optimizer.step()
        if len(batches) == 1:  # On a device, each sum would be a launch.
            return batches[0][:2]
        return sum(loss * share for loss, _, share in batches), sum(score * share for _, score, share in batches)

    def _set_training(self, training: bool) -> None:
        """`Module.train` without its attribute checks, which take a twentieth of an epoch on a small graph."""
        if not isinstance(self.network, Trainable):
            self.network.train(training)
        for module in self._modules if isinstance(self.network, Trainable) else ():
            vars(module)["training"] = training
