"""A fitted model's scores beside baselines, and whether the graph helps."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...data import Labelled, NodeData
from ...models import recipe_for
from ...spectral import components
from ..estimator import Data, Estimator
from ..models.blending import fit_temperature
from ..models.drivers import shares_of_evidence
from ..sources import Source, source_of
from ..tasks import Classes, Task, metrics
from ..training.loop import OnEpoch
from ..training.stopping import Record

SIZE_GROUPS = {"1": 1, "2 to 9": 2, "10 to 99": 10, "100 or more": 100}
WITHOUT = "features only"
# Models that use the graph in another way, by the name of their row.
RIVALS = {"node": {"label propagation": "label-propagation"}, "graph": {"flat gcn": "gcn"}}
# A gain that is surely below this share of the loss is none.
NEGLIGIBLE = 0.02
LAST = "accuracy", "macro_f1"
# Finding what drove the predictions takes eight passes over the graph.
MAX_EXPLAINED = 300_000
TOP_COUNTS = 10, 25, 50, 100, 250, 1000


class Gain(NamedTuple):
    """The share by which a model's loss is below another's on the same examples, with its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, errors: np.ndarray, others: np.ndarray) -> "Gain":
        gains, n = (others - errors) / (others.mean() or errors.mean() or 1), len(errors)
        margin = stdtrit(n - 1, 0.975) * gains.std(ddof=1) / np.sqrt(n) if n > 1 else 1e9
        return cls(*(float(gains.mean() + side * margin) for side in (0, -1, 1)))


@dataclass(frozen=True)
class Results:
    """`metrics` has a row for the model and for each baseline, on the `n_scored` examples of `split`.

    `graph_helps` is True, False, or None if the data cannot tell, by the interval of `graph_gain`. `beaten_by` names
    the baselines that are better. For a rare class, `top` has its precision, recall and lift among the k likeliest.
    """

    model: str
    task: str
    unit: str
    split: str
    n_scored: int
    verdict: str
    history: list[Record] = field(repr=False)
    explanation: str | None = None
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    headline: str | None = None
    graph_helps: bool | None = None
    graph_gain: Gain | None = None
    beaten_by: list[str] = field(default_factory=list)
    by_component_size: list[dict[str, Any]] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    confusion: np.ndarray | None = None
    rare_class: str | None = None
    threshold: float | None = None
    top: list[dict[str, float]] = field(default_factory=list)
    precision_recall: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    _find_drivers: Callable[[], dict[str, float]] = field(default=dict, repr=False, compare=False)

    @cached_property
    def drivers(self) -> dict[str, float]:
        """For nodes, the share of the predictions that each kind of evidence drove. It takes some seconds."""
        with warnings.catch_warnings(action="ignore"):
            return self._find_drivers()

    @property
    def metric_names(self) -> list[str]:
        """The headline comes first. For a rare class, accuracy comes last."""
        names = self.metrics.get(self.model, ())
        return sorted(names, key=lambda name: (name != self.headline) + (self.rare_class is not None and name in LAST))

    def to_dict(self) -> dict[str, Any]:
        """The scores, in a form for JSON."""
        names = ["split", "n_scored", "metrics", "headline", "by_component_size", "verdict", "explanation"]
        names += ["graph_helps", "beaten_by", *["rare_class", "threshold", "top"] * bool(self.top)]
        gain = self.graph_gain and self.graph_gain._asdict()
        return {name: getattr(self, name) for name in names} | {"graph_gain": gain}


def assess(model: Estimator, data: Data, on_epoch: OnEpoch = None) -> Results:
    """Score a fitted model on the test examples, beside the majority class or the mean, and itself without the edges.

    Nodes add label propagation, and graphs a flat GCN. The graph helps if the model's log-loss, or squared error, is
    clearly below that of the better of the first two, once all are calibrated on the validation examples. Without test
    examples it uses the validation ones, which flatters the models that stopped by them.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> results = fd.assess(fd.NodeClassifier("gcn", random_state=0).fit(data), data)
    >>> list(results.metrics), results.graph_helps
    (['gcn', 'majority', 'features only', 'label propagation'], True)
    """
    source, task, name = source_of(data), model.task_, model.model_
    labelled, split = source.data, "test" if len(source.data.test) else "val"
    rows, val = model.test_rows(labelled) if split == "test" else labelled.val, labelled.val
    facts: dict[str, Any] = {"model": name, "task": task.name, "unit": labelled.unit, "split": split}
    facts |= {"n_scored": len(rows), "history": model.history_, "explanation": getattr(model, "explanation_", None)}
    if len(rows) == 0:
        return Results(**facts, verdict="No labels were held out, so there is nothing to score.")

    both, constant = np.concatenate([rows, val]), "majority" if task.reads != "regression" else "mean"
    fitted = {name: (task, model.outputs(data)[both]), constant: _constant(task.plain(), labelled, rows, len(both))}
    for row, (other, own) in _baselines(model, source).items():
        if other is not model:
            with warnings.catch_warnings(action="ignore"):
                other.fit(own, on_epoch=on_epoch)
        fitted[row] = fitted[name] if other is model else (other.task_, other.outputs(own)[both])
    scores, errors, on_val = {}, {}, {}
    for row, (own_task, outputs) in fitted.items():
        targets = own_task.targets(labelled, both)
        scores[row] = own_task.metrics(targets[: len(rows)], outputs[: len(rows)])
        if len(val) and row != constant:
            outputs = own_task.tempered(outputs, fit_temperature(own_task, targets[len(rows) :], outputs[len(rows) :]))
        losses = own_task.errors(targets, outputs)
        errors[row], on_val[row] = losses[: len(rows)], losses[len(rows) :].sum()
    losses = task.errors(task.targets(labelled, both), _constant(task, labelled, rows, len(both))[1])
    errors[constant], on_val[constant] = losses[: len(rows)], losses[len(rows) :].sum()

    headline = task.headline if task.headline in scores[name] else next(iter(scores[name]))
    user = next((row for row in RIVALS.get(labelled.unit, {}) if row in errors), None) if name == "mlp" else name
    without = min([row for row in (WITHOUT, constant) if row in errors], key=on_val.__getitem__)
    is_fair = user is not None and (WITHOUT in errors or not labelled.has_features)
    gain = Gain.of(errors[user], errors[without]) if user and is_fair else None
    helps = None if gain is None else True if gain.low > 0 else False if gain.high < NEGLIGIBLE else None
    # One that merely guesses counts whenever it is ahead. The others must also have a clearly lower loss.
    ahead = [row for row in scores if scores[row].get(headline, -np.inf) > scores[name][headline]]
    beaten_by = [row for row in ahead if row == constant or Gain.of(errors[row], errors[name]).low > 0]
    verdict = _verdict(name, user, headline, beaten_by, gain, helps, task, len(rows), labelled.unit)
    facts |= {"metrics": scores, "headline": headline, "graph_helps": helps, "graph_gain": gain, "beaten_by": beaten_by}
    facts["by_component_size"] = _by_component_size(labelled, rows, fitted)
    if isinstance(labelled, NodeData) and labelled.graph.in_memory and labelled.n_examples <= MAX_EXPLAINED:
        facts["_find_drivers"] = partial(shares_of_evidence, model._model(), labelled, rows)
    if isinstance(task, Classes):
        facts |= _about_classes(task, labelled, rows, fitted[name][1][: len(rows)])
    return Results(**facts, verdict=verdict)


def _constant(task: Task, data: Labelled, rows: np.ndarray, count: int) -> tuple[Task, np.ndarray]:
    """The classes' shares, or the mean."""
    known = np.setdiff1d(np.concatenate([data.train, data.val]), rows)
    return task, np.tile(task.ideal_outputs(task.targets(data, known)).mean(axis=0), (count, 1))


def _baselines(model: Estimator, source: Source) -> dict[str, tuple[Estimator, Source]]:
    """The same procedure without the edges, or where that would mean nothing an MLP, and then the rivals."""
    data, params = source.data, model.get_params()
    params["model"] = model.model or model.model_
    shared = {name: value for name, value in params.items() if name not in model.settings}

    def named(name: str) -> Estimator:
        return model if name == model.model_ else type(model)(**shared).set_params(model=name)

    baselines = {WITHOUT: (named("mlp"), source)} if data.has_features else {}
    is_plain = model.model_ not in ("mlp", "label-propagation") and not getattr(model.network_, "tied_to", None)
    if baselines and isinstance(data, NodeData) and is_plain:
        bare = copy(data)
        bare.graph, bare.edge_list = data.graph.without_edges(), None
        baselines[WITHOUT] = type(model)(**params), source.with_data(bare)
    for row, name in RIVALS.get(data.unit, {}).items():
        try:
            source.check(name, recipe_for(name, unit=data.unit), str(model.device))
        except ValueError:
            continue
        baselines[row] = named(name), source
    return baselines


def _verdict(
    name: str,
    user: str | None,
    headline: str,
    beaten_by: list[str],
    gain: Gain | None,
    helps: bool | None,
    task: Task,
    n_scored: int,
    unit: str,
) -> str:
    rivals = " and ".join(f'"{row}"' for row in beaten_by)
    loses = f"{name} loses to the {rivals} baseline{'s' * (len(beaten_by) > 1)}, by {headline.replace('_', ' ')}. "
    if gain is None:
        return f"{loses * bool(beaten_by)}Nothing was trained both with and without the graph, to show if it helps."
    loss = {"classification": "log-loss", "multilabel": "log-loss", "regression": "squared error"}.get(
        task.name, "loss"
    )
    interval = f" (95% interval: {-gain.high:+.0%} to {-gain.low:+.0%})" * (n_scored > 1)
    unsure = f"These {n_scored:,} {unit}s cannot tell whether the graph helps"
    finding = {True: "The graph helps", False: "The graph does not help", None: unsure}[helps]
    return f"{loses * bool(beaten_by)}{finding}: it changes the {loss} of {user} by {-gain.mean:+.0%}{interval}."


def _about_classes(task: Classes, data: Labelled, rows: np.ndarray, outputs: np.ndarray) -> dict[str, Any]:
    targets = task.targets(data, rows)
    seen, counts = metrics.confusion(targets, task.decide(outputs))
    facts = {"classes": [str(task.names[one]) if one >= 0 else "(others)" for one in seen], "confusion": counts}
    if task.rare is None or not (is_rare := targets == task.rare).any():
        return facts
    chances, count = outputs[:, task.rare], int(is_rare.sum())
    sizes = sorted({count, *(k for k in TOP_COUNTS if k <= min(len(rows), 5 * count))})
    shares = {k: metrics.precision_at(is_rare, chances, k) for k in sizes}
    top = [{"k": k, "precision": p, "recall": p * k / count, "lift": p * len(rows) / count} for k, p in shares.items()]
    facts |= {"rare_class": str(task.names[task.rare]), "threshold": task.threshold or 0.5, "top": top}
    return facts | {"precision_recall": metrics.precision_recall(is_rare, chances)[:2]}


def _by_component_size(data: Labelled, rows: np.ndarray, fitted: dict[str, tuple[Task, np.ndarray]]) -> list[dict]:
    if not (isinstance(data, NodeData) and data.graph.in_memory):
        return []
    pieces = components(data.graph)
    groups, table = np.digitize(np.bincount(pieces)[pieces[rows]], list(SIZE_GROUPS.values())) - 1, []
    for group, size in enumerate(SIZE_GROUPS):
        if len(members := np.flatnonzero(groups == group)):
            scores = {
                row: task.metrics(task.targets(data, rows[members]), outputs[members])
                for row, (task, outputs) in fitted.items()
            }
            usual = {row: own.get("rmse", next(iter(own.values()))) for row, own in scores.items()}
            table.append({"size": size, "n_nodes": len(members), **usual})
    return table
