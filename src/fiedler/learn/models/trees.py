"""Trees on filtered features, neighbours' labels and eigenvectors."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from ...data.node_features import FLOAT, MEAN, Group, describe_nodes, fit_projection, label_groups, position_group
from ...kernels.blocks import allocate, stretches, zeros
from ...kernels.runtime import in_threads
from ...models import Optimization
from ...models.trees import TreeSettings
from ...spectral.positions import rough_eigenvectors
from ..model_file import Arrays, Facts
from ..sources import Job, Nodes, Source
from ..sources.preprocessing import Preprocessing
from ..training.loop import StopTraining
from .blending import member_weights
from .forest import Booster, Forest, Table
from .known_labels import KnownLabels, rows_by_key
from .model import Model, prefixed, under

# What a forest needs of a graph. Each has the columns of the one before, and more.
STAGES = "features", "labels", "position"
# The trees are grown on a sample of at most this many values, and stopped by a quarter as many.
MAX_VALUES = 2**25
# Further forests may have this many values between them, counted once for each output.
SPARE_WORK, ROUNDS_PER_RECORD = 15_000_000, 10
# New nodes take their coordinates from those up to this many hops away.
EXTENSION_HOPS = 4


@dataclass(kw_only=True)
class Trees(Model, stands_for=TreeSettings):
    """An average of forests, each of one of the `STAGES`, so that it can score any graph with those that apply.

    The eigenvectors of the training graph are kept, as `positions` for the nodes of `keys`.
    """

    preprocessing: Preprocessing
    projection: np.ndarray | None
    known: KnownLabels
    keys: np.ndarray
    positions: np.ndarray
    forests: list[Forest]
    stages: list[int]
    weights: list[float]

    @classmethod
    def train(cls, job: Job, earlier: Self | None = None) -> Self:
        """An `earlier` model gives the number of rounds for each forest, and their weights."""
        data, recipe = job.data, job.recipe
        if not isinstance(job.source, Nodes):
            raise ValueError("trees are for the nodes of one graph, in memory or in a store.")
        scaling = Optimization(feature_scaling="unit" if job.source.has_word_counts else "auto")
        preprocessing = Preprocessing.fit(data, scaling) if data.has_features else Preprocessing.without_features()
        n_stages = 1 if not data.graph.n_edges else 3 if recipe.n_eigenvectors else 2
        with data.graph.workspace():
            graph, x = preprocessing.weighted(data.graph), preprocessing.transform(data) if data.has_features else None
            positions = rough_eigenvectors(graph, recipe.n_eigenvectors) if n_stages > 2 else np.empty((0, 0))
            own = {"projection": None if x is None else fit_projection(x), "known": KnownLabels.of(job)}
            own |= {"keys": data.keys[: len(positions)], "positions": positions.astype(np.float16)}
            model = cls.of(job, preprocessing=preprocessing, forests=[], stages=[], weights=[], **own)
            del positions
            model._grow(job, [*model._groups(job.source, x, n_stages)], earlier)
        return model

    def _grow(self, job: Job, stages: list[Iterable[Group]], earlier: Self | None) -> None:
        width = 9 * min(self.preprocessing.n_features + 2, 34) + 3 * job.task.n_outputs + self.positions.shape[1]
        most = MAX_VALUES // width
        train, val = (
            job.labelled(_sample(rows, size)) for rows, size in ((job.data.train, most), (job.data.val, most // 4))
        )
        rows = np.concatenate([train.rows, val.rows])
        blocks = [np.hstack([group.values[rows] for group in groups]) for groups in stages]
        self.stages = earlier.stages if earlier and max(earlier.stages) == len(stages) - 1 else []
        counts = [forest.n_rounds for forest in earlier.forests] if earlier and self.stages else None
        work = np.inf if job.recipe.averaged else len(rows) * width * job.task.n_outputs
        self.stages, columns = self.stages or _plan(len(stages), work), np.split(np.hstack(blocks), [len(train.rows)])
        ends = np.cumsum([block.shape[1] for block in blocks])[self.stages]
        tables = [(Table(columns[0][:, :end], *train[1:]), Table(columns[1][:, :end], *val[1:])) for end in ends]
        if job.recipe.averaged:
            self.forests = [Forest.averaged(job.task, job.recipe, own) for own, _ in tables]
        else:
            self._boost(job, tables, counts)
        shares = np.eye(len(stages))[-1]
        if len(val.rows):
            members = list(zip(self.forests, self.stages, [1.0] * len(tables), strict=True))
            outputs = [self._average([one for one in members if one[1] == k], columns[1]) for k in range(len(stages))]
            shares = member_weights(job.task, val.targets, outputs, len(stages), val.weights)
        own_weights = [float(shares[stage]) / self.stages.count(stage) for stage in self.stages]
        self.weights = earlier.weights if earlier and counts else own_weights

    def _boost(self, job: Job, tables: list[tuple[Table, Table]], counts: list[int] | None) -> None:
        boosters = []
        for place, stage in enumerate(self.stages):
            is_random = self.stages[:place].count(stage) % 2 == 0
            boosters.append(Booster(job.task, job.recipe, *tables[place], is_random, counts[place] if counts else None))
        with suppress(StopTraining):
            while growing := [booster for booster in boosters if booster.is_growing]:
                list(in_threads(lambda booster: booster.grow(ROUNDS_PER_RECORD), growing))
                self.history.append({"epoch": ROUNDS_PER_RECORD * (len(self.history) + 1)} | boosters[0].record)
                if job.on_epoch:
                    job.on_epoch(self.history[-1])
        self.forests = [booster.forest() for booster in boosters]

    def refit(self, job: Job) -> Self:
        return self.train(replace(job, recipe=self.recipe), self)

    def _groups(self, source: Source, x: Any, n_stages: int) -> Iterable[Iterable[Group]]:
        """The columns of each stage that this data allows. Each is made as it is read."""
        data, graph = source.data, self.preprocessing.weighted(source.data.graph)
        yield describe_nodes(graph, x, [""] * self.preprocessing.n_features, self.projection)
        rows, targets, _ = self.known.on(source, self.task)
        if n_stages > 1 and len(rows):
            values = self.task.ideal_outputs(targets)
            values = values[:, 1:] if self.task.reads == "classification" and values.shape[1] == 2 else values
            yield label_groups(graph, data.keys, rows, values, [""] * values.shape[1])
        if n_stages > 2 and len(rows) and self.known.recognizes(data):
            yield [position_group(self._positions_in(source))]

    def _positions_in(self, source: Source) -> np.ndarray:
        """A new node gets the mean of the nearest old ones."""
        rows, graph = rows_by_key(source.data.keys, self.keys), self.preprocessing.weighted(source.data.graph)
        placed = zeros(graph.n_nodes, self.positions.shape[1] + 1, FLOAT)
        placed[rows[rows >= 0], :-1], placed[rows[rows >= 0], -1] = self.positions[rows >= 0], 1
        for _ in range(EXTENSION_HOPS):
            if (new := np.flatnonzero(placed[:, -1] == 0)).size:
                sums = graph.operator(MEAN, FLOAT).step(placed)[new]
                placed[new] = sums / np.maximum(sums[:, -1:], 1e-30)
        return placed[:, :-1]

    def outputs(self, source: Source) -> np.ndarray:
        data, n_stages = source.data, 1 + max(self.stages)
        with data.graph.workspace():
            x = self.preprocessing.transform(data) if self.preprocessing.has_features else None
            stages = [[group.values for group in groups] for groups in self._groups(source, x, n_stages)]
            usable = [one for one in zip(self.forests, self.stages, self.weights, strict=True) if one[1] < len(stages)]
            out = allocate(data.n_examples, self.task.n_outputs, FLOAT)
            for rows in stretches(len(out), sum(values[:1].nbytes for values in chain(*stages))):
                columns = np.hstack([values[rows] for values in chain(*stages)])
                # A node with no label anywhere near is left to the forest that needs none.
                is_near = stages[1][-1][rows, -1:] > 0 if len(stages) > 1 else np.ones((1, 1), bool)
                out[rows] = self._average(usable, columns)
                if not is_near.all():
                    far = np.flatnonzero(~is_near)
                    out[rows.start + far] = self._average([one for one in usable if one[1] == 0], columns[far])
        return out

    def _average(self, members: list[tuple[Forest, int, float]], columns: np.ndarray) -> np.ndarray:
        weighted = [(forest, weight) for forest, _, weight in members if weight] or [(members[0][0], 1.0)]
        total = sum(weight for _, weight in weighted)
        return np.sum([weight / total * forest.outputs(self.task, columns) for forest, weight in weighted], axis=0)

    def describe(self) -> tuple[Facts, Arrays]:
        arrays = prefixed("known.", self.known.arrays()) | {"keys": self.keys, "positions": self.positions}
        arrays |= {} if self.projection is None else {"projection": self.projection}
        for number, forest in enumerate(self.forests):
            arrays |= prefixed(f"forests.{number}.", forest.arrays())
        return {"stages": self.stages, "weights": self.weights}, arrays

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **shared: Any) -> Self:
        forests = [Forest(**under(f"forests.{number}.", arrays)) for number in range(len(facts["stages"]))]
        own: Facts = {"projection": arrays.get("projection"), "keys": arrays["keys"], "positions": arrays["positions"]}
        known = KnownLabels.rebuild(under("known.", arrays))
        return cls(known=known, forests=forests, stages=facts["stages"], weights=facts["weights"], **own, **shared)


def _plan(n_stages: int, work: float) -> list[int]:
    """The stage of each forest, fullest first. Small forests cost little, so there are then more."""
    last = n_stages - 1
    spare = [last, max(last - 1, 0), last, last][: int(SPARE_WORK // work)]
    return sorted([*range(n_stages), *spare], reverse=True)


def _sample(rows: np.ndarray, size: int) -> np.ndarray:
    return rows if len(rows) <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
