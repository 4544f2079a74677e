"""How `auto` chooses: it races a portfolio, weighs the survivors on the validation nodes, and retrains the best."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...data import NodeData
from ...data.homophily import MIN_EDGES, homophily
from ...data.scaling import are_word_counts
from ...models import recipe_for
from ...models.auto import Candidate, Profile
from .. import metrics
from ..fitted.base import Fitted, Job
from ..fitted.nodes import FittedOnNodes
from ..fitted.propagation import FittedPropagation
from ..stopping import Record
from ..targets import Classes, labels_of
from ..training import StopTraining
from . import blending

# After this many epochs, a model that trails the best at the same epoch by this much beyond the noise is dropped.
GRACE_EPOCHS, MARGIN = 50, 0.01
# The work, in the profile's units, that further seeds may take: about half a minute on one core.
REPEAT_WORK = 5e9


def profile_of(data: NodeData, n_classes: int) -> Profile:
    found, features = homophily(data), data.features
    smoothness = found.score if found.n_edges >= MIN_EDGES and not math.isnan(found.observed) else None
    n_values = features.size // 3 if isinstance(features, np.ndarray) else features.nnz
    work = n_values + 30 * data.graph.n_nodes + 4 * data.graph.n_edges
    n_features, has_counts = data.n_features * data.has_features, data.has_features and are_word_counts(features)
    return Profile(data.graph.n_nodes, len(data.train), n_classes, n_features, has_counts, smoothness, work)


@dataclass
class Trial:
    """One candidate, with a model for each seed. `outputs` are theirs on the validation nodes, calibrated."""

    candidate: Candidate
    models: list[Fitted] = field(default_factory=list)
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
        figures = {
            "score": float(np.mean(self.scores)) if self.scores else None,
            "weight": self.weight,
            "seeds": len(self.models),
        }
        return self.candidate._asdict() | figures | {"dropped": self.dropped}


class Race:
    """Trains candidates one after another, and stops those that fall behind or overrun the time."""

    def __init__(self, job: Job, deadline: float) -> None:
        self.job, self.deadline, self.epochs, self.was_hurried = job, deadline, 0, False
        self.labels, self.is_classes = labels_of(job.data, job.data.val), isinstance(job.target, Classes)
        self.true = job.target.encode(self.labels) if self.is_classes else self.labels
        self._pace = np.full(1, -np.inf)  # The best validation score of any model by each epoch.

    def run(self, candidates: list[Candidate], most: int, work: int) -> list[Trial]:
        """The trials, weighted so that they hold at most `most` models between them. `work` is the profile's."""
        trials: list[Trial] = []
        failure = None
        for place, candidate in enumerate(candidates):
            if trials and not self._has_time(self.deadline):
                break
            try:
                trials.append(self._extend(Trial(candidate), 1 / min(len(candidates) - place, 2)))
            except FloatingPointError as error:
                failure = error
        if not any(trial.candidate.is_network for trial in trials):
            assert failure is not None
            raise failure
        self._weigh(trials, most)
        self._repeat([trial for trial in trials if trial.weight], most, REPEAT_WORK / work)
        return trials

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

    def train(self, candidate: Candidate, job: Job, end: float, trial: Trial | None = None, **changes: Any) -> Fitted:
        """Train until `end` at the latest. Given its trial, a candidate is dropped if it falls behind."""
        curve = [-math.inf]

        def watch(record: Record) -> None:
            self.epochs += 1
            if job.on_epoch:
                job.on_epoch(record | {"epoch": self.epochs})
            curve.append(max(curve[-1], record.get("val_accuracy", -math.inf)))
            if trial and self._trails(curve):
                trial.dropped = True
                raise StopTraining
            if not self._has_time(end):
                raise StopTraining

        kind: type[Fitted] = FittedOnNodes if candidate.is_network else FittedPropagation
        settings = candidate.settings | (job.recipe.fixed | changes if candidate.is_network else {})
        recipe = recipe_for(candidate.model, None, settings)
        model = kind.train(job._replace(model=candidate.model, recipe=recipe, chosen=settings, on_epoch=watch))
        length = max(len(curve), len(self._pace))
        self._pace = np.maximum(*(np.pad(one, (0, length - len(one)), "edge") for one in (curve, self._pace)))
        return model

    def retrain(self, trials: list[Trial], job: Job, deadline: float) -> bool:
        """Replace each model by one that learns from this job's labels, for as many epochs as did best before.

        Returns whether there was time for them all.
        """
        in_time = True
        for trial in trials:
            for place, model in enumerate(trial.models):
                best = max(model.history[::-1], key=lambda record: record["val_accuracy"], default={"epoch": 0})
                changes = {} if "max_epochs" in job.recipe.fixed else {"max_epochs": max(best["epoch"], GRACE_EPOCHS)}
                candidate = trial.candidate._replace(settings=vars(model.recipe))
                again = self.train(candidate, job, deadline, None, **changes) if self._has_time(deadline) else model
                # One that the time cut short would be worse than the one that saw fewer labels.
                in_time = self._has_time(deadline)
                trial.models[place] = again if in_time else model
        return in_time

    def calibrate(self, trials: list[Trial]) -> tuple[float, float]:
        """The temperature of the weighted average, and its score."""
        blend = np.sum([trial.weight * trial.output for trial in trials], axis=0)
        return blending.fit_temperature(blend, self.true) if self.is_classes else 1.0, self.score(blend)

    def _extend(self, trial: Trial, share_of_time: float) -> Trial:
        """Train the candidate once more."""
        now = time.monotonic()
        end = now + share_of_time * (self.deadline - now)
        model = self.train(trial.candidate, self.job, end, None if trial.models else trial)
        output, temperature = model.outputs(self.job.data)[self.job.data.val], 1.0
        if self.is_classes:
            temperature = blending.fit_temperature(output, self.true)
            output = blending.tempered(output, temperature)
        trial.models.append(model)
        trial.temperatures.append(temperature)
        trial.outputs.append(output)
        trial.scores.append(self.score(output))
        return trial

    def score(self, output: np.ndarray) -> float:
        return metrics.headline(self.job.data.task, self.true, output.argmax(1) if self.is_classes else output[:, 0])

    def _trails(self, curve: list[float]) -> bool:
        best = self._pace[min(len(curve), len(self._pace)) - 1]
        noise = math.sqrt(max(best * (1 - best), 0.05) / len(self.true)) if best > -math.inf else 0.0
        return len(curve) > GRACE_EPOCHS and curve[-1] < best - MARGIN - 2 * noise

    def _weigh(self, trials: list[Trial], most: int) -> None:
        running = [trial for trial in trials if not trial.dropped]
        weigh = blending.class_weights if self.is_classes else blending.number_weights
        weights = blending.pruned(weigh([trial.output for trial in running], self.true), most)
        for trial, weight in zip(running, weights.tolist(), strict=True):
            trial.weight = weight

    def _has_time(self, end: float) -> bool:
        self.was_hurried |= (is_late := time.monotonic() >= end)
        return not is_late
