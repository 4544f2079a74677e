"""Train the classifiers of graphs and of signals, and write the tables in docs/graphs-and-signals.md."""

import sys
import time

import fiedler as fd

from .report import publish, use_default_blas

PAGE = "graphs-and-signals.md"
ONE_LAYER = {"layers": 1, "hidden": 10, "pool_size": 1, "dense": None, "weight_decay": 0, "lr": 0.005, "max_epochs": 5}
# A description, the model, changes to its recipe, the number of seeds, and the published accuracy.
MNIST = [
    ("One layer, Chebyshev", "chebnet", {**ONE_LAYER, "K": 20}, 3, 97.48),
    ("One layer, spline", "spectral-cnn", {**ONE_LAYER, "form": "spline"}, 3, 97.26),
    ("One layer, free", "spectral-cnn", {**ONE_LAYER, "form": "free"}, 3, 95.75),
    ("Two layers, Chebyshev", "chebnet", {"max_epochs": 10}, 1, 99.14),
]


def cell(result, digits=1):
    mean, std = (100 * value for value in result.test_accuracy.values())
    return f"{mean:.{digits}f}" + f" ± {std:.{digits}f}" * (len(result.runs) > 1)


def graph_rows():
    datasets = [fd.datasets.load(name) for name in ("proteins", "enzymes", "mutag")]
    for model in ("eigenpool", "gcn", "chebnet"):
        yield [f"`{model}`", *(cell(fd.evaluate(data, model, runs=10)) for data in datasets)]


def signal_rows():
    data = fd.datasets.load("mnist")
    for name, model, settings, runs, published in MNIST:
        started = time.perf_counter()
        result = fd.evaluate(data, model, runs=runs, **settings)
        yield [name, cell(result, 2), runs, result.runs[0].epochs, published]
        print(f"{time.perf_counter() - started:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    use_default_blas()
    if sys.argv[1:] != ["signals"]:
        publish(PAGE, "graphs", ["Model", "PROTEINS", "ENZYMES", "MUTAG"], graph_rows())
    if sys.argv[1:] != ["graphs"]:
        publish(PAGE, "signals", ["Network", "Test accuracy", "Seeds", "Epochs", "Published"], signal_rows())
