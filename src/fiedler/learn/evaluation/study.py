"""Does training on the largest component help, or does it only score easier nodes?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ...data import NodeData
from ...data.largest import restrict
from ...spectral import components
from ..estimators import NodeClassifier

# Each accuracy: what the model was trained on, and which nodes it was scored on.
ACCURACIES = {
    "whole": "Whole graph, all test nodes",
    "whole_inside": "Whole graph, test nodes inside",
    "whole_outside": "Whole graph, test nodes outside",
    "largest_inside": "Largest component, surviving labels, test nodes inside",
    "article": "Largest component, redrawn split (the article's protocol)",
    "whole_on_article": "Whole graph, original labels, the redrawn test nodes",
    "whole_redrawn": "Whole graph, redrawn split",
}
# Each paired difference: its description, and the two accuracies.
DIFFERENCES = {
    "apparent_gain": ("The article's comparison: its protocol, less the whole graph", "article", "whole"),
    "easier_nodes": ("Scoring only the nodes inside, with the same model", "whole_inside", "whole"),
    "surviving_labels": ("Training on the component with the surviving labels", "largest_inside", "whole_inside"),
    "same_test_nodes": ("The article's protocol, on identical test nodes", "article", "whole_on_article"),
    "same_split": ("Dropping the other components, with identical labels", "article", "whole_redrawn"),
}


@dataclass(frozen=True)
class Study:
    """`runs[model][name]` has one of the `ACCURACIES` for each seed. It is left out where it has no nodes."""

    n_nodes: int
    largest_component: int
    runs: dict[str, dict[str, list[float]]]

    def summary(self, model: str) -> dict[str, dict[str, float]]:
        """The `mean`, `std` and 95% interval (`low`, `high`) over seeds of each accuracy and paired difference."""
        values = {name: np.array(accuracies) for name, accuracies in self.runs[model].items()}
        values |= {name: values[first] - values[second] for name, (_, first, second) in DIFFERENCES.items()}
        return {name: _interval(sample) for name, sample in values.items()}

    def table(self) -> list[list[str]]:
        """Rows of text in percent: a description, then for each model the mean and the interval's half-width."""
        summaries = [self.summary(model) for model in self.runs]
        descriptions = ACCURACIES | {name: description for name, (description, *_) in DIFFERENCES.items()}

        def cell(name: str, figures: dict[str, float]) -> str:
            sign = "+" if name in DIFFERENCES else ""
            return f"{100 * figures['mean']:{sign}.1f} ± {100 * (figures['high'] - figures['mean']):.1f}"

        return [[descriptions[name], *(cell(name, each[name]) for each in summaries)] for name in summaries[0]]

    def to_dict(self) -> dict[str, Any]:
        """Everything, in a form for JSON."""
        models = {model: {**self.summary(model), "runs": runs} for model, runs in self.runs.items()}
        return {"n_nodes": self.n_nodes, "largest_component": self.largest_component, "models": models}


def study(
    data: NodeData,
    models: Sequence[str] | str = ("gcn", "gat", "gmnn"),
    *,
    runs: int = 10,
    seed: int = 0,
    on_run: Callable[[str], None] | None = None,
    **settings: Any,
) -> Study:
    """Compare training on the whole graph and on its largest component, found by the spectral method.

    Each seed trains each model four times with the same recipe, and draws one new split (see `redraw`). No node
    is scored by a model that was trained or stopped on it. `on_run` is called with the model after each seed.

    Examples
    --------
    >>> import fiedler as fd
    >>> result = fd.study(fd.datasets.load("digits"), ["label-propagation"], runs=2)
    >>> sorted(result.summary("label-propagation")["same_split"])
    ['high', 'low', 'mean', 'std']
    """
    models = [models] if isinstance(models, str) else list(models)
    if runs < 2 or not models:
        raise ValueError("A study needs a model, and at least 2 runs for its intervals.")
    if not isinstance(data, NodeData) or data.task != "classification":
        raise ValueError("The study is of node classification, with one class for each node, and this data is not.")
    classifiers = {model: NodeClassifier(model, random_state=seed, **settings) for model in models}
    for classifier in classifiers.values():
        classifier.check(data)
    inside = components(data.graph, "spectral") == 0
    if empty := [name for name, rows in data.splits.items() if not inside[rows].any()]:
        raise ValueError(f"A study needs {' and '.join(empty)} nodes inside the largest component.")
    largest, labelled = restrict(data, inside), np.flatnonzero(data.known)
    redrawn = [redraw(data, inside, seed + run) for run in range(runs)]

    results: dict[str, dict[str, list[float]]] = {model: {} for model in models}
    for model, classifier in classifiers.items():
        for run, split in enumerate(redrawn):
            classifier.set_params(random_state=seed + run)
            correct = np.zeros(data.graph.n_nodes, bool)
            chosen = classifier.fit(data).outputs(data)[labelled].argmax(1)
            correct[labelled] = chosen == classifier.task_.targets(data, labelled)
            article = largest.with_splits(*(inside.cumsum()[rows] - 1 for rows in split))
            resplit = data.with_splits(*split)
            accuracies = {
                "whole": correct[data.test],
                "whole_inside": correct[data.test[inside[data.test]]],
                "whole_outside": correct[data.test[~inside[data.test]]],
                "largest_inside": classifier.fit(largest).score(largest),
                "article": classifier.fit(article).score(article),
                "whole_on_article": correct[resplit.test],
                "whole_redrawn": classifier.fit(resplit).score(resplit),
            }
            for name, value in accuracies.items():
                if np.size(value):
                    results[model].setdefault(name, []).append(float(np.mean(value)))
            if on_run:
                on_run(model)
    return Study(data.graph.n_nodes, largest.graph.n_nodes, results)


def redraw(data: NodeData, inside: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training, validation and test rows of the original sizes, drawn from the labelled nodes `inside`.

    Test nodes come first, and avoid the original training and validation nodes. Training nodes follow, as many
    of each class as before, and then validation nodes. If there are too few nodes, all three shrink alike.
    """
    pool = np.random.default_rng(seed).permutation(np.flatnonzero(inside & data.known))
    share = min(1.0, len(pool) / sum(map(len, data.splits.values())))
    n_train, n_val, n_test = (max(1, int(share * len(rows))) for rows in data.splits.values())
    test = pool[~np.isin(pool, np.concatenate([data.train, data.val]))][:n_test]
    pool = pool[~np.isin(pool, test)]
    # A node's turn is its place within its class, as a share of that class's quota. Any shortfall comes last.
    turn = np.full(len(pool), np.inf)
    for label, quota in zip(*np.unique(data.labels[data.train], return_counts=True), strict=True):
        members = data.labels[pool] == label
        turn[members] = np.arange(members.sum()) / quota
    train = pool[np.argsort(turn, kind="stable")[: min(n_train, len(pool) - 1)]]
    return train, pool[~np.isin(pool, train)][:n_val], test


def _interval(sample: np.ndarray) -> dict[str, float]:
    mean, std = float(sample.mean()), float(sample.std(ddof=1))
    half = float(stdtrit(len(sample) - 1, 0.975)) * std / len(sample) ** 0.5
    return {"mean": mean, "std": std, "low": mean - half, "high": mean + half}
