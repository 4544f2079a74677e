"""Train each model with its published recipe and ten seeds, and write the table in docs/models.md."""

import fiedler as fd

from .graphs import CITATION
from .report import publish

# Model, changes to its recipe, and the published accuracy on Cora, Citeseer and Pubmed.
ROWS = [
    ("gcn", {}, "81.5 / 70.3 / 79.0"),
    ("gcn", {"propagation": "first-order"}, "80.0 / 68.3 / 77.5"),
    ("gcn", {"propagation": "single-parameter"}, "79.2 / 69.3 / 77.4"),
    ("gcn", {"propagation": "neighbors-only"}, "80.5 / 68.7 / 77.8"),
    ("chebnet", {}, "81.2 / 69.6 / 73.8"),
    ("chebnet", {"K": 4}, "79.5 / 69.8 / 74.4"),
    ("gat", {}, "83.0 / 72.5 / 79.0"),
    ("spectral-cnn", {}, "73.3 / 58.9 / 73.9"),
    ("gwnn", {}, "82.8 / 71.7 / 79.1"),
    ("gwnn", {"form": "paper"}, ""),
    ("graphheat", {}, "83.7 / 72.5 / 80.5"),
    ("gmnn", {}, "83.4 / 73.0 / 81.3"),
    ("gmnn", {"features_in_p": True}, ""),
    ("gmnn", {"binarize": False}, ""),
    ("gcn", {"binarize": True}, ""),
    ("mlp", {}, "55.1 / 46.5 / 71.4"),
    ("label-propagation", {}, ""),
]


def rows():
    datasets = [fd.datasets.load(name) for name in CITATION]
    for model, settings, published in ROWS:
        results = [fd.evaluate(data, model, runs=10, **settings).test_accuracy for data in datasets]
        label = ", ".join([f"`{model}`", *(f"`{name}={value!r}`" for name, value in settings.items())])
        yield [label, *(f"{100 * r['mean']:.1f} ± {100 * r['std']:.1f}" for r in results), published]


if __name__ == "__main__":
    publish("models.md", "accuracy", ["Model", "Cora", "Citeseer", "Pubmed", "Published"], rows())
