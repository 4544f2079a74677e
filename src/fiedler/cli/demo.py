"""`fiedler demo`"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import fiedler as fd

from .options import AsJson
from .progress import evaluate_with_progress

RUNS = 5
MODELS = {"mlp": "pixels only", "gcn": "pixels and graph"}


def demo(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the report.")] = Path("fiedler-demo.html"),
    as_json: AsJson = False,
) -> None:
    """Classify handwritten digits from three labels each, with and without a graph. Needs no network."""
    from .scores import describe_score

    data, text = fd.datasets.load("digits"), sys.stderr if as_json else sys.stdout
    print(
        f"{data.graph.n_nodes:,} handwritten digits, each joined to those that look most like it "
        f"({data.graph.n_edges:,} edges).\nLearning from {len(data.train)} labels, stopping by {len(data.val)}, "
        f"and scoring the other {len(data.test):,}.\nThe first run also compiles the kernels, which are then kept.\n",
        file=text,
    )
    results = {model: evaluate_with_progress(data, model, RUNS, 0, {}) for model in MODELS}
    for model, result in results.items():
        print(f"{model}  {MODELS[model]:<18}{describe_score(result)}", file=text)
    fd.plot.write_report(out, data, fd.assess(results["gcn"].best, data), "Handwritten digits")
    print(f"\nOpen {out} to see the graph, its spectrum and the results.", file=text)
    if as_json:
        print(json.dumps({model: result.to_dict() for model, result in results.items()}))
