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

# After this many epochs, a model that trails the best at the same epoch by this much beyond the noise is dropped.
GRACE_EPOCHS, MARGIN = 50, 0.01
# The work, in the profile's units, that further seeds may take: about half a minute on one core.
REPEAT_WORK = 5e9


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

    def __init__(self, job: Job, deadline: float) -> None:
        self.job, self.deadline, self.epochs, self.was_hurried = job, deadline, 0, False
        _, self.targets, self.weights = job.labelled(job.data.val)
        self._pace = np.full(1, -np.inf)  # The best validation score of any network by each epoch.

    def run(self, candidates: list[Candidate], most: int, work: int) -> list[Trial]:
        """The trials, weighted so that they hold at most `most` models between them. `work` is the profile's."""
        trials: dict[str, Trial] = {}
        failure = None
        for place, candidate in enumerate(candidates):
            if any(trial.candidate.is_portable for trial in trials.values()) and not self._has_time(self.deadline):
                break
            if not self._is_promising(candidate, trials):
                continue
            try:
                trials[candidate.key] = self._extend(Trial(candidate), 1 / min(len(candidates) - place, 2))
            except FloatingPointError as error:
                failure = error
        if failure and not any(trial.candidate.is_portable for trial in trials.values()):
            raise failure
        self._weigh([*trials.values()], most)
        self._repeat([trial for trial in trials.values() if trial.weight], most, REPEAT_WORK / work)
        return [*trials.values()]

    def _is_promising(self, candidate: Candidate, trials: dict[str, Trial]) -> bool:
        """A costly candidate is tried only if the cheaper one that it builds on has earned its share of the weight."""
        if candidate.after is None or not trials:
            return True
        self._weigh([*trials.values()], len(trials))
        return sum(trials[key].weight for key in candidate.after if key in trials) >= candidate.needs

    def _repeat(self, chosen: list[Trial], most: int, passes: float) -> None:
        """Train further seeds, within this many passes through a layer. They go to the weight as seats go to votes."""
        networks = [trial for trial in chosen if trial.candidate.is_network]
        while networks and sum(len(trial.models) for trial in chosen) < most and self._has_time(self.deadline):
            best = max(networks, key=lambda trial: trial.weight / len(trial.models))
            recipe, epochs = best.models[0].recipe, len(best.models[0].history)
            passes -= epochs * recipe.layers * (recipe.views if recipe.consistency else 1)
            if passes < 0 or best.weight / len(best.models) < 1.5 / most:
                return
            self._extend(best, 1.0)
            if not self._has_time(self.deadline):
                best.forget_last()  # It was cut short, and would only dilute the others.

    def job_for(self, candidate: Candidate, job: Job, end: float, trial: Trial | None = None) -> Job:
        """It trains until `end` at the latest. Given its trial, a network is dropped if it falls behind."""
        curve, key = [-math.inf], f"val_{job.task.progress}"

        def watch(record: Record) -> None:
            self.epochs += 1
            if job.on_epoch:
                job.on_epoch(record | {"epoch": self.epochs})
            if key in record:
                curve.append(max(curve[-1], record[key]))
                if trial and self._trails(curve):
                    trial.dropped = True
                    raise StopTraining
                self._keep_pace(curve)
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

    def _keep_pace(self, curve: list[float]) -> None:
        self._pace = np.pad(self._pace, (0, max(len(curve) - len(self._pace), 0)), "edge")
        self._pace[len(curve) - 1 :] = np.maximum(self._pace[len(curve) - 1 :], curve[-1])

    def _trails(self, curve: list[float]) -> bool:
        best = self._pace[min(len(curve), len(self._pace)) - 1]
        noise = math.sqrt(max(best * (1 - best), 0.05) / len(self.targets)) if best > -math.inf else 0.0
        return len(curve) > GRACE_EPOCHS and curve[-1] < best - MARGIN - 2 * noise

    def _weigh(self, trials: list[Trial], most: int) -> None:
        running = [trial for trial in trials if not trial.dropped]
        weights = blending.member_weights(self.job.task, self.targets, [t.output for t in running], most, self.weights)
        for trial, weight in zip(running, weights.tolist(), strict=True):
            trial.weight = weight

    def _has_time(self, end: float) -> bool:
        self.was_hurried |= (is_late := time.monotonic() >= end)
        return not is_late
