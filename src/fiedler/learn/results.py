"""A fitted model's scores beside baselines that show whether the graph helps."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..data import Labelled, NodeData
from ..data.external import ExternalNodes
from ..models import recipe_for
from ..spectral import components
from . import metrics
from .estimators import Classifier, Estimator
from .stopping import Record
from .targets import labels_of

SIZE_GROUPS = {"1": 1, "2 to 9": 2, "10 to 99": 10, "100 or more": 100}
RIVALS = {"label propagation": "Label propagation, which uses no features,", "flat gcn": "A flat gcn"}


@dataclass(frozen=True)
class Results:
    """`metrics` has a row for the model and for each baseline, on the `n_scored` examples of `split`."""

    model: str
    task: str
    unit: str
    split: str
    n_scored: int
    verdict: str
    history: list[Record] = field(repr=False)
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    by_component_size: list[dict[str, Any]] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    confusion: np.ndarray | None = None
    explanation: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The scores, in a form for JSON."""
        names = "split", "n_scored", "metrics", "by_component_size", "verdict", "explanation"
        return {name: getattr(self, name) for name in names}


def assess(model: Estimator, data: Labelled) -> Results:
    """Score a fitted model on the test examples, beside the majority class or mean and an MLP.

    Nodes add label propagation, and graphs a flat GCN. Without test examples it uses the validation ones, which
    flatters the models that stopped by them.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> list(fd.assess(fd.NodeClassifier("gcn", random_state=0).fit(data), data).metrics)
    ['gcn', 'majority', 'features only', 'label propagation']
    """
    split = "test" if len(data.test) else "val"
    rows, task = model.test_rows(data) if split == "test" else data.val, model.task
    results = partial(Results, model.model, task, data.unit, split, explanation=getattr(model, "explanation_", None))
    if len(rows) == 0:
        return results(0, "No labels were held out, so there is nothing to score.", model.history_)
    baselines = dict(model.baselines)
    if not data.has_features:
        del baselines["features only"]
    if isinstance(data, ExternalNodes):
        baselines = {row: name for row, name in baselines.items() if _can_run(data, name)}
    fitted = {model.model: model} | {
        row: model
        if name == model.model
        else type(model)(name, random_state=model.random_state, device=model.device).fit(data)
        for row, name in baselines.items()
    }
    true, known = labels_of(data, rows), labels_of(data, np.setdiff1d(np.concatenate([data.train, data.val]), rows))
    constant = "majority" if isinstance(model, Classifier) else "mean"
    predicted, scores = {}, {}
    for row in (model.model, constant, *list(fitted)[1:]):
        if isinstance(model, Classifier):
            classes, chances = _chances(fitted.get(row), data, rows, known)
            predicted[row], scores[row] = classes[chances.argmax(1)], metrics.for_classes(true, classes, chances)
        else:
            predicted[row] = fitted[row].predict_rows(data, rows) if row in fitted else np.full(len(rows), known.mean())
            scores[row] = metrics.for_numbers(true, predicted[row])

    errors = {row: metrics.errors(task, true, values) for row, values in predicted.items()}
    names, counts = np.empty(0), None
    if isinstance(model, Classifier):
        names, counts = metrics.confusion(true, predicted[model.model])
    verdict = _verdict(model, "features only" if data.has_features else constant, errors)
    by_size = _by_component_size(data, rows, errors) if isinstance(data, NodeData) else []
    return results(len(rows), verdict, model.history_, scores, by_size, [*map(str, names)], counts)


def _can_run(data: ExternalNodes, model: str) -> bool:
    try:
        data.check_model(model, recipe_for(model))
    except ValueError:
        return False
    return True


def _chances(model: Any, data: Labelled, rows: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes and their probabilities. With no model, those are their shares of the known labels."""
    if model is not None:
        return model.classes_, model.predict_proba(data)[rows]
    classes, counts = np.unique(known, return_counts=True)
    return classes, np.tile(counts / counts.sum(), (len(rows), 1))


def _verdict(model: Estimator, without: str, errors: dict[str, np.ndarray]) -> str:
    """A difference counts if it is over twice its standard error, paired over the scored examples."""
    user = list(errors)[-1] if model.model == "mlp" else model.model
    if user == "features only":
        return "This model does not use the graph. Train another to see whether the graph helps."
    if without not in errors:
        return "No model without the graph was trained, so this does not show whether the graph helps."

    def beats(first: str, second: str) -> bool:
        gains = errors[second] - errors[first]
        return len(gains) > 1 and bool(gains.mean() > 2 * gains.std(ddof=1) / np.sqrt(len(gains)))

    if beats(user, without):
        verdict = f'The graph helps: {user} clearly beats the "{without}" baseline.'
    elif beats(without, user):
        verdict = f'The graph does not help {user}: the "{without}" baseline is clearly better.'
    else:
        scored = f"{len(errors[user]):,} {model.data_type.unit}s"
        verdict = f'On these {scored}, {user} is within the noise of the "{without}" baseline.'
    for row, words in RIVALS.items():
        verdict += f" {words} beats it." if row in errors and beats(row, user) else ""
    return verdict


def _by_component_size(data: NodeData, rows: np.ndarray, errors: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    labels = components(data.graph)
    groups = np.digitize(np.bincount(labels)[labels[rows]], list(SIZE_GROUPS.values())) - 1
    table = []
    for group, size in enumerate(SIZE_GROUPS):
        if (members := groups == group).any():
            means = {row: float(values[members].mean()) for row, values in errors.items()}
            scores = {row: mean**0.5 if data.task == "regression" else 1 - mean for row, mean in means.items()}
            table.append({"size": size, "n_nodes": int(members.sum()), **scores})
    return table
