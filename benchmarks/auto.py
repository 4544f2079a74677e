"""Score and time `auto` and the settings of `polynomial`, and write the tables in docs/auto.md and docs/models.md.

python -m benchmarks.auto [accuracy | sizes | variants | DATA SET ...]

It needs FIEDLER_DATA. Given the names of data sets, it scores those and leaves the docs alone.
"""

import multiprocessing
import os
import resource
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import scipy.sparse
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.decomposition import TruncatedSVD

import fiedler as fd
from fiedler.models.polynomial import VARIANTS

from .graphs import CITATION, heavy_tailed
from .report import figure, machine, publish, use_default_blas

HEADER = ["Data", "Measure", "`auto`", "LightGBM on neighbours' means", "Tuned, published", "Seconds"]


def accuracy(true, chances):
    return np.mean(chances.argmax(1) == true)


def micro_f1(true, chances):
    """Each node is given as many labels as it has, as in the papers. Precision and recall are then equal."""
    ranks = np.argsort(np.argsort(-chances, axis=1), axis=1)
    return (true * (ranks < true.sum(1, keepdims=True))).sum() / true.sum()


MEASURES = {
    "Accuracy": accuracy,
    "ROC-AUC": lambda true, chances: metrics.roc_auc_score(true, chances[:, 1]),
    "Average precision": lambda true, chances: metrics.average_precision_score(true, chances[:, 1]),
    "Spearman": lambda true, values: spearmanr(true, values).statistic,
    "Micro-F1": micro_f1,
}
DATA = {
    "cora": ("Accuracy", 85.5),
    "citeseer": ("Accuracy", 75.4),
    "pubmed": ("Accuracy", 82.7),
    "chameleon_filtered": ("Accuracy", 46.3),
    "minesweeper": ("ROC-AUC", 97.9),
    "actor": ("Accuracy", ""),
    "amazon_photo": ("Accuracy", ""),
    "musae_facebook": ("Accuracy", ""),
    "tolokers": ("ROC-AUC", 85.9),
    "ppi": ("Micro-F1", 26.3),
    "ENGB partner": ("Average precision", ""),
    "PTBR views": ("Spearman", ""),
}


def runs_of(name):
    """The data for each seed: ten published splits, five drawn ones, or the one published split five times."""
    folder = Path(os.environ["FIEDLER_DATA"])
    if name in CITATION:
        return [fd.datasets.load(name)] * 5
    if (path := folder / "heterophilous" / f"{name}.npz").exists():
        return [fd.read_dataset(path, split=split) for split in range(1, 11)]
    if name == "amazon_photo":
        files, options = [folder / "gnn_benchmark" / f"{name}.npz"], {}
    elif name == "musae_facebook":
        *files, features = (folder / name / f"facebook{end}" for end in ("_edges.csv", "_target.csv", ".json"))
        options = {"label": "page_type", "features": features}
    elif name == "ppi":
        files = folder / name / "edges.csv", folder / name / "nodes.csv"
        options = {"label": "states", "train_share": 0.9, "val_share": 0}
    else:
        language, label = name.split()
        files = [folder / "twitch" / f"{language}_{part}.csv" for part in ("edges", "nodes")]
        options = {"label": label, "task": "regression" if label == "views" else None}
    return [fd.read_dataset(*files, random_state=seed, **options) for seed in range(5)]


def auto(data, seed):
    """The outputs for the test nodes, and the seconds that the fit took."""
    started = time.perf_counter()
    model = (fd.NodeRegressor if data.task == "regression" else fd.NodeClassifier)(random_state=seed).fit(data)
    seconds = time.perf_counter() - started
    return (model.predict if data.task == "regression" else model.predict_proba)(data)[data.test], seconds


def on_means(data, seed):
    """What a careful analyst would try: the features and the degree, with their means over one and two hops."""
    x, degrees = data.features, data.graph.degrees
    x = TruncatedSVD(64, random_state=0).fit_transform(x) if x.shape[1] > 64 else scipy.sparse.csr_array(x).toarray()
    x, mean = np.column_stack([x, degrees]), data.graph.adjacency / np.maximum(degrees, 1)[:, None]
    x = np.hstack([x, mean @ x, mean @ (mean @ x)])
    y = np.log1p(data.labels) if data.task == "regression" else data.labels
    settings = {"objective": "l2" if data.task == "regression" else "multiclass", "learning_rate": 0.05, "seed": seed}
    settings |= {"verbose": -1, "early_stopping_round": 30, "feature_fraction": 0.3, "num_leaves": 15}
    settings |= {"num_class": data.n_classes} if data.task == "classification" else {}
    train, val = (lightgbm.Dataset(x[rows], y[rows]) for rows in (data.train, data.val))
    return lightgbm.train(settings, train, 1000, [val]).predict(x[data.test])


def spread(scores):
    return f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"


def auto_row(name):
    (measure, published), ours, theirs, times = DATA[name], [], [], []
    for seed, data in enumerate(runs_of(name)):
        (outputs, seconds), true = auto(data, seed), data.labels[data.test]
        ours.append(100 * MEASURES[measure](true, outputs))
        times.append(seconds)
        if data.task != "multilabel":
            theirs.append(100 * MEASURES[measure](true, on_means(data, seed)))
    return [name, measure, f"**{spread(ours)}**", spread(theirs) if theirs else "", published, figure(np.median(times))]


def size_row(n_nodes):
    """Five classes follow a node's own features and its neighbours'. It runs in a process of its own."""
    rng, graph = np.random.default_rng(0), heavy_tailed(n_nodes, 5 * n_nodes)
    x = rng.standard_normal((n_nodes, 16), np.float32)
    near = graph.adjacency @ x[:, 5:10] / np.sqrt(np.maximum(graph.degrees, 1))[:, None]
    labels = (x[:, :5] + near + 0.3 * rng.standard_normal((n_nodes, 5))).argmax(1)
    data = fd.NodeData(graph, x, labels, *np.split(rng.permutation(n_nodes), [n_nodes * 3 // 5, n_nodes * 4 // 5]))
    chances, seconds = auto(data, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [f"{n_nodes:,}", figure(seconds), f"{peak:,.0f}", f"{100 * accuracy(labels[data.test], chances):.1f}"]


def size_rows():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        yield from pool.imap(size_row, [20_000, 200_000, 2_000_000])


def variant_rows():
    datasets = [fd.datasets.load(name) for name in CITATION]
    for variant in VARIANTS:
        results = [fd.evaluate(data, "polynomial", runs=5, variant=variant) for data in datasets]
        yield [f"`{variant}`", *(spread([100 * run.test["accuracy"] for run in result.runs]) for result in results)]


if __name__ == "__main__":
    use_default_blas()
    parts = sys.argv[1:] or ["accuracy", "sizes", "variants"]
    if names := [name for name in DATA if name in parts or "accuracy" in parts]:
        publish("auto.md", "auto", HEADER, map(auto_row, names), machine("torch", "lightgbm"), "accuracy" in parts)
    if "sizes" in parts:
        publish("auto.md", "sizes", ["Nodes", "Seconds", "Peak of the process, MB", "Accuracy"], size_rows())
    if "variants" in parts:
        publish("models.md", "variants", ["`variant`", "Cora", "Citeseer", "Pubmed"], variant_rows())
