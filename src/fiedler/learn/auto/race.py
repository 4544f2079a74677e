"""How `auto` chooses: it races a portfolio, weighs the survivors on the validation nodes, and retrains the best."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...data.homophily import MIN_EDGES, homophily
from ...models import recipe_for
from ...models.auto import Candidate, Profile
from ...models.registry import find
from ..models import blending
from ..models.model import Model, kind_of
from ..sources import Job, Nodes
from ..training.loop import StopTraining
from ..training.stopping import Record

# Work is in the profile's units, of which a core does some 200 million in a second. A network has this much, and this
# many epochs, to get on course to beat the best so far.
GRACE_WORK, GRACE_EPOCHS = 8e8, 50
# Its course is this many times what it gained in the second half of its epochs.
OPTIMISM = 1.5
# The most work for any one network, which must allow so many epochs, and for all further seeds.
MAX_WORK, USEFUL_EPOCHS, REPEAT_WORK = 1e11, 200, 1.5e9
# The weight that makes a candidate's costlier successor worth trying.
PROMISING = 0.3


def profile_of(job: Job) -> Profile:
    data, source, task = job.data, job.source, job.task
    assert isinstance(source, Nodes)
    found, features = homophily(source.data), data.features
    smoothness = found.score if found.n_edges >= MIN_EDGES and not math.isnan(found.observed) else None
    n_values = 0 if features is None else features.size // 3 if isinstance(features, np.ndarray) else features.nnz
    return Profile(
        n_nodes=data.graph.n_nodes,
        n_edges=data.graph.n_edges,
        n_labels=len(data.train),
        n_classes=task.n_outputs if task.name == "classification" else 0,
        n_features=data.n_features * data.has_features,
        has_word_counts=source.has_word_counts,
        smoothness=smoothness,
        work=n_values + 30 * data.graph.n_nodes + 4 * data.graph.n_edges,
        in_memory=data.graph.in_memory,
        judges_by_loss=task.name != "classification" or task.headline is not None,
    )


@dataclass
class Trial:
    """One candidate, with a model for each seed. `outputs` are theirs on the validation nodes, calibrated."""

    candidate: Candidate
    models: list[Model] = field(default_factory=list)
    temperatures: list[float] = field(default_factory=list)
    outputs: list[np.ndarray] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    least_loss: float = math.inf  # Before calibration.
    dropped: bool = False
    weight: float = 0.0

    @property
    def output(self) -> np.ndarray:
        return np.mean(self.outputs, axis=0)

    def forget_last(self) -> None:
        del self.models[-1], self.temperatures[-1], self.outputs[-1], self.scores[-1]

    def summary(self) -> dict[str, Any]:
        score = float(np.mean(self.scores)) if self.scores else None
        named = {name: getattr(self.candidate, name) for name in ("description", "model", "settings")}
        return named | {"score": score, "weight": self.weight, "seeds": len(self.models), "dropped": self.dropped}


class Race:
    """Trains candidates one after another, and stops those that fall behind or overrun the time."""

    def __init__(self, job: Job, deadline: float, work: int) -> None:
        """`work` is that of a pass through a layer."""
        self.job, self.deadline, self.work, self.epochs, self.was_hurried = job, deadline, work, 0, False
        _, self.targets, self.weights = job.labelled(job.data.val)
        self.trials: list[Trial] = []

    def run(self, candidates: list[Candidate], most: int) -> list[Trial]:
        """The trials, weighted so that they hold at most `most` models between them."""
        failure = None
        for place, candidate in enumerate(candidates):
            if self._has_portable() and not (self._is_worth_trying(candidate) and self._has_time(self.deadline)):
                continue
            try:
                self.trials.append(self._extend(Trial(candidate), 1 / min(len(candidates) - place, 2)))
            except FloatingPointError as error:
                failure = error
        if failure and not self._has_portable():
            raise failure
        self._weigh(most)
        self._repeat([trial for trial in self.trials if trial.weight], most)
        return self.trials

    def _has_portable(self) -> bool:
        return any(trial.candidate.is_portable for trial in self.trials)

    def _is_worth_trying(self, candidate: Candidate) -> bool:
        if self.job.data.graph.in_memory and USEFUL_EPOCHS * self._epoch_work(candidate) > MAX_WORK:
            return False
        if candidate.after is None:
            return True
        self._weigh(len(self.trials))
        return any(trial.candidate is candidate.after and trial.weight >= PROMISING for trial in self.trials)

    def _epoch_work(self, candidate: Candidate) -> float:
        views = candidate.settings["views"] if candidate.settings.get("consistency") else 1
        return candidate.is_network * self.work * candidate.settings.get("layers", 2) * views

    def _repeat(self, chosen: list[Trial], most: int) -> None:
        """Train further seeds. They go to the weight as seats go to votes."""
        networks, spent = [trial for trial in chosen if trial.candidate.is_network and not trial.dropped], 0.0
        while networks and sum(len(trial.models) for trial in chosen) < most and self._has_time(self.deadline):
            best = max(networks, key=lambda trial: trial.weight / len(trial.models))
            spent += len(best.models[0].history) * self._epoch_work(best.candidate)
            if spent > REPEAT_WORK or best.weight / len(best.models) < 1.5 / most:
                return
            self._extend(best, 1.0)
            if not self._has_time(self.deadline):
                best.forget_last()  # It was cut short, and would only dilute the others.

    def job_for(self, candidate: Candidate, job: Job, end: float, trial: Trial | None = None) -> Job:
        """It trains until `end` at the latest. Given its trial, a network is dropped if it does not repay its work."""
        losses, work = [math.inf], self._epoch_work(candidate) * job.data.graph.in_memory
        to_beat = min((other.least_loss for other in self.trials), default=math.inf)

        def watch(record: Record) -> None:
            self.epochs += 1
            if job.on_epoch:
                job.on_epoch(record | {"epoch": self.epochs})
            if trial and "val_loss" in record:
                losses.append(min(losses[-1], record["val_loss"]))
                course = losses[-1] - OPTIMISM * (losses[len(losses) // 2] - losses[-1])
                trial.dropped = len(losses) > GRACE_EPOCHS and len(losses) * work > GRACE_WORK and course > to_beat
                if trial.dropped or len(losses) * work > MAX_WORK:
                    raise StopTraining
            if not self._has_time(end):
                raise StopTraining

        settings = candidate.settings | (job.recipe.fixed if candidate.is_network else {})
        entry = find(candidate.model, "node")
        recipe = recipe_for(entry, None, settings)
        return replace(job, name=candidate.model, model=entry, recipe=recipe, chosen=settings, on_epoch=watch)

    def retrain(self, trials: list[Trial], job: Job, deadline: float) -> bool:
        """Replace each model by one that learns from this job's labels. Returns whether there was time for them all."""
        in_time = True
        for trial in trials:
            for place, model in enumerate(trial.models):
                again = model.refit(self.job_for(trial.candidate, job, deadline)) if self._has_time(deadline) else model
                # One that the time cut short would be worse than the one that saw fewer labels.
                in_time = self._has_time(deadline)
                trial.models[place] = again if in_time else model
        return in_time

    def calibrate(self, trials: list[Trial]) -> tuple[float, float]:
        """The temperature of the weighted average, and its score."""
        blend = np.sum([trial.weight * trial.output for trial in trials], axis=0)
        return blending.fit_temperature(self.job.task, self.targets, blend, self.weights), self.score(blend)[1]

    def _extend(self, trial: Trial, share_of_time: float) -> Trial:
        """Train the candidate once more."""
        now, task = time.monotonic(), self.job.task
        job = self.job_for(
            trial.candidate, self.job, now + share_of_time * (self.deadline - now), None if trial.models else trial
        )
        model = kind_of(job.model).train(job)
        output = model.outputs(job.source)[job.data.val]
        temperature = blending.fit_temperature(task, self.targets, output, self.weights)
        trial.least_loss = float(np.average(task.errors(self.targets, output), weights=self.weights))
        trial.models.append(model)
        trial.temperatures.append(temperature)
        trial.outputs.append(task.tempered(output, temperature))
        trial.scores.append(self.score(output)[1])
        return trial

    def score(self, output: np.ndarray) -> tuple[str, float]:
        """The name of the headline metric, and its value."""
        scores = self.job.task.metrics(self.targets, output)
        name = self.job.task.headline if self.job.task.headline in scores else next(iter(scores))
        return name, scores[name]

    def _weigh(self, most: int) -> None:
        outputs = [trial.output for trial in self.trials]
        weights = blending.member_weights(self.job.task, self.targets, outputs, most, self.weights)
        for trial, weight in zip(self.trials, weights.tolist(), strict=True):
            trial.weight = weight

    def _has_time(self, end: float) -> bool:
        self.was_hurried |= (is_late := time.monotonic() >= end)
        return not is_late
