"""What `auto` fits: a calibrated average of the models that did best."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ...data import NodeData, stratified_splits
from ...models.auto import PLAIN_GCN, SPREADING, portfolio
from ..auto import blending
from ..auto.explanation import explain
from ..auto.selection import Race, Trial, profile_of
from ..targets import Classes
from .base import Arrays, Facts, Fitted, Job, prefixed, under
from .nodes import FittedOnNodes
from .propagation import FittedPropagation

# Without validation nodes, this share of the training labels stands in for them, if that makes at least this many.
HELD_OUT_SHARE, MIN_HELD_OUT = 0.25, 5
# The rest of a time budget is for scoring, and for training again on any labels that were held out.
RACE_SHARE, RACE_SHARE_BEFORE_REFIT = 0.9, 0.55


class Member(NamedTuple):
    model: Fitted
    weight: float
    temperature: float


@dataclass(kw_only=True)
class FittedEnsemble(Fitted):
    """The first member is the leading network, which answers for embeddings and for the history."""

    members: list[Member]
    temperature: float
    trials: list[Facts]
    explanation: str

    @classmethod
    def train(cls, job: Job) -> Self:
        if job.checkpoints and job.recipe.time_budget is not None:
            raise ValueError(
                "With a time budget, what auto trains depends on the clock, so it cannot be resumed. "
                "Leave out the checkpoint or the budget."
            )
        started, budget = time.monotonic(), math.inf if job.recipe.time_budget is None else job.recipe.time_budget
        is_classes = isinstance(job.target, Classes)
        profile, data = profile_of(job.data, job.target.n_outputs * is_classes), _with_validation(job.data)
        share = RACE_SHARE if data is job.data else RACE_SHARE_BEFORE_REFIT
        race = Race(job._replace(data=data), started + share * budget)
        if len(data.val):
            trials = race.run(portfolio(profile), job.recipe.max_models, profile.work)
        else:
            candidates = [PLAIN_GCN] if data.has_features else [SPREADING, PLAIN_GCN]
            trials = [Trial(one, [race.train(one, job, started + budget)], [1.0]) for one in candidates]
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
        text = explain(profile, summaries, score, len(data.val), retrained, race.was_hurried)
        parts: Facts = {"members": members, "temperature": temperature, "trials": summaries, "explanation": text}
        return cls(model=job.model, recipe=job.recipe, target=job.target, history=members[0].model.history, **parts)

    @property
    def leader(self) -> Fitted:
        return replace(self.members[0].model, reading=self.reading)

    def move(self, device: str) -> None:
        for member in self.members:
            member.model.move(device)

    def outputs(self, data: NodeData) -> np.ndarray:
        members = [member for member in self.members if member.weight and member.model.applies_to(data)]
        if len(members) < sum(member.weight > 0 for member in self.members):
            message = (
                "This graph lacks the labelled nodes that the model's label propagation relies on, or has new classes"
            )
            warnings.warn(f"{message}, so only its networks score it. Expect less accuracy.", stacklevel=3)
        # Label propagation knows nothing of a component without labels. Where no member does, the leader scores.
        weights = [member.weight * member.model.informed(data) for member in members]
        if (unscored := sum(weights, np.zeros(data.n_examples)) == 0).any():
            members, weights = [*members, self.members[0]], [*weights, unscored]
        total = sum(
            weight[:, None] * self._tempered(replace(model, reading=self.reading).outputs(data), temperature)
            for (model, _, temperature), weight in zip(members, weights, strict=True)
        )
        return self._tempered(total / np.sum(weights, axis=0)[:, None], self.temperature)

    def embed(self, data: NodeData) -> np.ndarray:
        return self.leader.embed(data)

    def describe(self) -> tuple[Facts, Arrays]:
        from . import describe  # That module lists this class.

        stored, arrays = [], Arrays()
        for number, (model, weight, temperature) in enumerate(self.members):
            facts, own = describe(model)
            # One copy of the encoder, with its vocabulary, serves every network.
            stored.append(
                facts | {"weight": weight, "temperature": temperature} | ({"encoder": None} if number else {})
            )
            arrays |= prefixed(f"members.{number}.", own)
        facts = {"temperature": self.temperature, "trials": self.trials, "explanation": self.explanation}
        return facts | {"members": stored}, arrays

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **fields: Any) -> Self:
        from . import rebuild

        members = []
        for number, own in enumerate(facts["members"]):
            own = own | {"encoder": facts["members"][0]["encoder"]}
            model = rebuild(own, under(f"members.{number}.", arrays), "node", fields["target"])
            members.append(Member(model, float(own["weight"]), float(own["temperature"])))
        temperatures = [float(facts["temperature"]), *(member.temperature for member in members)]
        is_sound = all(0 < one < math.inf for one in temperatures) and all(0 <= one.weight <= 1 for one in members)
        if not (is_sound and isinstance(members[0].model, FittedOnNodes)):
            raise ValueError("its members cannot be averaged")
        parts: Facts = {"trials": list(facts["trials"]), "explanation": str(facts["explanation"])}
        return cls(members=members, temperature=temperatures[0], **parts, **fields)

    def _tempered(self, outputs: Any, temperature: float) -> np.ndarray:
        return blending.tempered(outputs, temperature) if isinstance(self.target, Classes) else outputs


def _with_validation(data: NodeData) -> NodeData:
    if len(data.val):
        return data
    splits = stratified_splits(data.labels[data.train], 1 - HELD_OUT_SHARE, HELD_OUT_SHARE)
    if len(splits.get("val", ())) < MIN_HELD_OUT:
        return data
    return data.with_splits(data.train[splits["train"]], data.train[splits["val"]])


def _kept(trials: list[Trial]) -> list[Trial]:
    """Those with a weight, after the leading network. That is kept even without one, for graphs that are all new."""
    networks = [trial for trial in trials if not isinstance(trial.models[0], FittedPropagation)]
    leader = max(networks, key=lambda trial: (trial.weight, trial.scores))
    return [leader, *(trial for trial in trials if trial.weight and trial is not leader)]
