"""A fitted model's scores beside baselines, and whether the graph helps."""

import warnings
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from ...data import Labelled, NodeData
from ...models import recipe_for
from ..estimator import Data, Estimator
from ..models.blending import fit_temperature
from ..models.drivers import shares_of_evidence
from ..sources import Nodes, Source, source_of
from ..tasks import Task
from ..training.loop import OnEpoch
from . import details, wording
from .results import WITHOUT, Gain, Results

__all__ = ["Results", "assess"]

# Models that use the graph in another way, by the name of their row.
RIVALS = {"node": {"label propagation": "label-propagation"}, "graph": {"flat gcn": "gcn"}}
# Finding what drove the predictions takes eight passes over the graph.
MAX_EXPLAINED = 300_000


def assess(model: Estimator, data: Data, on_epoch: OnEpoch = None) -> Results:
    """Score a fitted model on the test examples, beside the majority class or the mean, and itself without the edges.

    Nodes add label propagation, and graphs a flat GCN. The graph helps if the model's log-loss, or squared error, is
    clearly below that of the better of the first two, once all are calibrated on the validation examples. Without test
    examples it uses the validation ones, which flatters the models that stopped by them. It returns `Results`.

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
    results = Results(
        name, task.name, labelled.unit, split, len(rows), model.history_, getattr(model, "explanation_", None)
    )
    if len(rows) == 0:
        return results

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
    # Label propagation has no features to fall back on, so without edges it guesses.
    has_features = WITHOUT in errors and user not in ("label propagation", "label-propagation")
    without = min([WITHOUT] * has_features + [constant], key=on_val.__getitem__)
    is_fair = user is not None and (WITHOUT in errors or not labelled.has_features)
    gain = Gain.of(errors[user], errors[without], errors[constant]) if user and is_fair else None
    beaten_by = _better_baselines(name, constant, headline, scores, errors)
    results = replace(results, metrics=scores, headline=headline, graph_gain=gain, beaten_by=list(beaten_by))
    results = replace(results, **details.about_task(task, labelled, rows, fitted[name][1][: len(rows)]))
    if isinstance(labelled, NodeData) and labelled.graph.in_memory and labelled.n_examples <= MAX_EXPLAINED:
        results = replace(results, _find_drivers=partial(shares_of_evidence, model._model(), labelled, rows))
    return replace(
        results,
        by_component_size=details.by_component_size(labelled, rows, fitted, results.size_metric),
        summary=wording.summary(results),
        defeat=wording.defeat(name, beaten_by),
        graph_finding=wording.graph_finding(results, user),
        next_steps=wording.next_steps(results, can_try_auto=isinstance(source, Nodes)),
    )


def _better_baselines(
    name: str, constant: str, headline: str, scores: dict[str, dict[str, float]], errors: dict[str, np.ndarray]
) -> dict[str, str]:
    """Each with the metric by which it leads. A guess need only be ahead. The others also need a clearly lower loss."""
    ahead = [row for row in scores if scores[row].get(headline, -np.inf) > scores[name][headline]]
    clear = [row for row in ahead if row == constant or Gain.of(errors[row], errors[name], errors[constant]).low > 0]
    # A model can rank well, and still be further from the values than their mean is.
    is_far = scores[constant].get("r2", -np.inf) > scores[name].get("r2", np.inf)
    return ({constant: "r2"} if is_far else {}) | dict.fromkeys(clear, headline)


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
