"""A model's score over several seeds."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...data import Labelled
from ...models import Settings, default_model
from ..estimator import Data, Estimator
from ..estimators import estimator_for
from ..sources import source_of
from ..training.checkpoints import EVERY_SECONDS
from ..training.stopping import Record

Summary = dict[str, float | None]


@dataclass(frozen=True)
class Run:
    """`val` and `test` have the task's metrics on that split, or none if it is empty."""

    seed: int
    epochs: int
    seconds: float
    val: dict[str, float]
    test: dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    """The runs of one model on one data set. `best` is the first with the best validation score, on `data`'s split.

    `metric` is the task's usual one, such as "accuracy" or "r2", and `headline` the one that says most about this data.
    """

    model: str
    recipe: Settings
    runs: list[Run]
    metric: str
    headline: str
    best: Estimator = field(repr=False)
    data: Data = field(repr=False)

    def summary(self, split: str, metric: str | None = None) -> Summary:
        """The `mean` and the sample `std` over runs, which is reported as zero for a single run."""
        values = [getattr(run, split).get(metric or self.metric) for run in self.runs]
        if None in values:
            return {"mean": None, "std": None}
        return {"mean": statistics.fmean(values), "std": statistics.stdev(values) if len(values) > 1 else 0.0}

    @property
    def val_accuracy(self) -> Summary:
        """The `summary` of the usual metric."""
        return self.summary("val")

    @property
    def test_accuracy(self) -> Summary:
        """The `summary` of the usual metric."""
        return self.summary("test")

    def to_dict(self) -> dict[str, Any]:
        """The figures, in a form for JSON, under keys such as `test_accuracy` or `test_r2`."""
        keys = [(split, metric) for metric in (self.metric, self.headline) for split in ("test", "val")]
        runs = [
            {"seed": run.seed, "epochs": run.epochs, "seconds": run.seconds}
            | {f"{split}_{metric}": getattr(run, split).get(metric) for split, metric in keys}
            for run in self.runs
        ]
        scores = {f"{split}_{metric}": self.summary(split, metric) for split, metric in keys}
        return {**scores, "model": self.model, "recipe": asdict(self.recipe), "runs": runs}


def evaluate(
    data: Data,
    model: str | type | None = None,
    *,
    runs: int = 10,
    seed: int = 0,
    on_epoch: Callable[[int, Record], None] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = EVERY_SECONDS,
    **settings: Any,
) -> Evaluation:
    """Fit the estimator for this kind of data with the seeds `seed`, `seed + 1`, ..., and score each run.

    The default model for nodes is gcn, since ten runs of auto take minutes, but `time_budget` or `max_models` asks for
    auto. Nodes keep their split. Graphs and samples get a new one from each seed, unless theirs was given.

    `on_epoch` is called with the run's number, from 0, and the epoch's record. `checkpoint` is as for `fit`.

    Examples
    --------
    >>> import fiedler as fd
    >>> result = fd.evaluate(fd.datasets.load("digits"), "gcn", runs=3)
    >>> [run.seed for run in result.runs], result.test_accuracy["mean"] > 0.8
    ([0, 1, 2], True)
    """
    if runs < 1:
        raise ValueError(f"runs must be at least 1, not {runs}.")
    source = source_of(data)
    labelled, cheap = source.data, "gcn" if source.data.unit == "node" else None
    model = model or default_model(labelled.unit, settings, source.default_model or cheap)
    results, best = [], None
    for number in range(runs):
        if labelled.unit != "node" and not labelled.fixed_split:
            labelled = labelled.redrawn(seed + number)
            data = labelled if isinstance(data, Labelled) else source.with_data(labelled)
        estimator = estimator_for(labelled.unit, labelled.task)(model, random_state=seed + number, **settings)
        folder, started = None if checkpoint is None else Path(checkpoint, f"seed-{seed + number}"), time.perf_counter()
        watch = partial(on_epoch, number) if on_epoch else None
        estimator.fit(data, on_epoch=watch, checkpoint=folder, checkpoint_every=checkpoint_every)
        seconds, task, outputs = time.perf_counter() - started, estimator.task_, estimator.outputs(data)
        train, val, test = (
            task.metrics(task.targets(labelled, rows), outputs[rows]) if len(rows) else {}
            for rows in (labelled.train[:2], labelled.val, labelled.test)
        )
        results.append(Run(seed + number, len(estimator.history_), seconds, val, test))
        metric = next(iter(train))
        headline = task.headline if task.headline in (test or val) else metric
        if best is None or val.get(headline, -np.inf) > best[0]:
            best = val.get(headline, -np.inf), headline, estimator, data
    assert best is not None
    return Evaluation(best[2].model_, best[2].recipe_, results, metric, *best[1:])
