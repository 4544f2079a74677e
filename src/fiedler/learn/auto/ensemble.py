"""What `auto` fits: a calibrated average of the models that did best."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ...data import Labelled, stratified_splits
from ...kernels.blocks import stretches, zeros
from ...models.auto import AutoSettings, portfolio, without_validation
from ...models.registry import find
from ..model_file import Arrays, Facts
from ..models.model import Model, describe, kind_of, prefixed, rebuild, under
from ..sources import Job, Nodes, Source
from .explanation import explain
from .race import Race, Trial, profile_of

# Without validation nodes, this share of the training labels stands in for them, if that makes at least this many.
HELD_OUT_SHARE, MIN_HELD_OUT = 0.25, 5
# The rest of a time budget is for scoring, and for training again on any labels that were held out.
RACE_SHARE, RACE_SHARE_BEFORE_REFIT = 0.9, 0.55


class Member(NamedTuple):
    model: Model
    weight: float
    temperature: float


@dataclass(kw_only=True)
class Ensemble(Model, stands_for=AutoSettings):
    """The first member leads: it answers for embeddings and for the history."""

    members: list[Member]
    temperature: float
    trials: list[Facts]
    explanation: str

    @classmethod
    def train(cls, job: Job) -> Self:
        if not isinstance(job.source, Nodes):
            raise ValueError("auto is for the nodes of one graph, in memory or in a store. Name another model.")
        if job.checkpoints and job.recipe.time_budget is not None:
            raise ValueError(
                "With a time budget, what auto trains depends on the clock, so it cannot be resumed. "
                "Leave out the checkpoint or the budget."
            )
        started, budget = time.monotonic(), math.inf if job.recipe.time_budget is None else job.recipe.time_budget
        profile, data = profile_of(job), _with_validation(job.data)
        share = RACE_SHARE if data is job.data else RACE_SHARE_BEFORE_REFIT
        race = Race(replace(job, source=job.source.with_data(data)), started + share * budget, profile.work)
        if len(data.val):
            trials = race.run(portfolio(profile), job.recipe.max_models)
        else:
            jobs = [(one, race.job_for(one, job, started + budget)) for one in without_validation(profile)]
            trials = [Trial(one, [kind_of(own.model).train(own)], [1.0]) for one, own in jobs]
            trials[0].weight = 1.0
        temperature, score = race.calibrate(trials) if len(data.val) else (1.0, None)
        kept = _kept(trials)
        retrained = None if data is job.data else race.retrain(kept, job, started + budget)
        members = [
            Member(model, trial.weight / len(trial.models), own)
            for trial in kept
            for model, own in zip(trial.models, trial.temperatures, strict=True)
        ]
        summaries = [trial.summary() for trial in trials]
        metric = race.score(trials[0].output)[0] if len(data.val) else ""
        text = explain(profile, summaries, metric, score, len(data.val), retrained, race.was_hurried)
        parts: Facts = {"members": members, "temperature": temperature, "trials": summaries, "explanation": text}
        return cls.of(job, history=members[0].model.history, **parts)

    def refit(self, job: Job) -> Self:
        def again(model: Model) -> Model:
            return model.refit(replace(job, name=model.name, model=find(model.name, "node")))

        members = [member._replace(model=again(member.model)) for member in self.members]
        return replace(self, task=job.task, members=members, history=members[0].model.history)

    @property
    def leader(self) -> Model:
        return self.members[0].model

    def move(self, device: str) -> None:
        for member in self.members:
            member.model.move(device)

    def outputs(self, source: Source) -> np.ndarray:
        """Some models know nothing of a component without labels. If all are such, one without a weight scores it."""
        members, n_nodes = [member for member in self.members if member.weight], source.data.n_examples
        weights = [member.weight * member.model.informed(source) for member in members]
        if not all(weight.any() for weight in weights):
            message = "This graph lacks the labelled nodes that part of the model relies on"
            warnings.warn(f"{message}, so only its other models score it. Expect less accuracy.", stacklevel=3)
        if (unscored := sum(weights, np.zeros(n_nodes)) == 0).any():
            spare = next((one for one in self.members if one.model.informed(source).all()), self.members[0])
            members, weights = [*members, spare], [*weights, unscored]
        with source.data.graph.workspace():
            total, sums = zeros(n_nodes, self.task.n_outputs, np.dtype(np.float64)), np.sum(weights, axis=0)
            parts = list(stretches(n_nodes, 4 * total[:1].nbytes))
            for (model, _, temperature), weight in zip(members, weights, strict=True):
                if weight.any():
                    outputs, shares = model.outputs(source), (weight / sums)[:, None]
                    for rows in parts:
                        total[rows] += shares[rows] * self.task.tempered(outputs[rows], temperature)
            for rows in parts:
                total[rows] = self.task.tempered(total[rows], self.temperature)
        return total

    def embed(self, source: Source) -> np.ndarray:
        return self.leader.embed(source)

    def describe(self) -> tuple[Facts, Arrays]:
        stored, arrays = [], Arrays()
        for number, (model, weight, temperature) in enumerate(self.members):
            facts, own = describe(model)
            # One copy of the encoder, with its vocabulary, serves every member.
            stored.append(
                facts | {"weight": weight, "temperature": temperature} | ({"encoder": None} if number else {})
            )
            arrays |= prefixed(f"members.{number}.", own)
        facts = {"temperature": self.temperature, "trials": self.trials, "explanation": self.explanation}
        return facts | {"members": stored}, arrays

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **shared: Any) -> Self:
        members, common = [], {"encoder": facts["members"][0]["encoder"], "unit": "node", "reading": facts["reading"]}
        for number, own in enumerate(facts["members"]):
            model = rebuild(own | common, under(f"members.{number}.", arrays), shared["task"])
            members.append(Member(model, float(own["weight"]), float(own["temperature"])))
        temperatures = [float(facts["temperature"]), *(member.temperature for member in members)]
        is_sound = all(0 < one < math.inf for one in temperatures) and all(0 <= one.weight <= 1 for one in members)
        if not (is_sound and members[0].model.preprocessing):
            raise ValueError("its members cannot be averaged")
        parts: Facts = {"trials": list(facts["trials"]), "explanation": str(facts["explanation"])}
        return cls(members=members, temperature=temperatures[0], **parts, **shared)


def _with_validation(data: Labelled) -> Labelled:
    if len(data.val):
        return data
    splits = stratified_splits(data.labels[data.train], 1 - HELD_OUT_SHARE, HELD_OUT_SHARE)
    if len(splits.get("val", ())) < MIN_HELD_OUT:
        return data
    return data.with_splits(data.train[splits["train"]], data.train[splits["val"]])


def _kept(trials: list[Trial]) -> list[Trial]:
    """The leader, which is a network if any was tried, then those with a weight, and one that can score any graph."""
    leader = max(trials, key=lambda one: (one.candidate.is_network, one.candidate.is_portable, one.weight, one.scores))
    spare = max(trials, key=lambda one: (one.candidate.is_portable, one.weight, one is leader))
    return [leader, *(one for one in trials if (one.weight or one is spare) and one is not leader)]
