"""`fiedler demo`"""

import json
import sys

import fiedler as fd

from .options import AsJson
from .train import describe_accuracy, evaluate_with_progress

RUNS = 5
MODELS = {"mlp": "pixels only", "gcn": "pixels and graph"}


def demo(as_json: AsJson = False) -> None:
    """Classify handwritten digits from three labels each, with and without a graph. Needs no network."""
    data = fd.datasets.load("digits")
    print(
        f"{data.graph.n_nodes:,} handwritten digits, each joined to those that look most like it "
        f"({data.graph.n_edges:,} edges).\nLearning from {len(data.train)} labels, stopping by {len(data.val)}, "
        f"and scoring the other {len(data.test):,}.\nThe first run also compiles the kernels, which are then kept.\n",
        file=sys.stderr if as_json else sys.stdout,
    )
    results = {model: evaluate_with_progress(data, model, RUNS, 0, {}) for model in MODELS}
    if as_json:
        print(json.dumps({model: result.to_dict() for model, result in results.items()}))
        return
    for model, result in results.items():
        print(f"{model}  {MODELS[model]:<18}{describe_accuracy(result)}")
