"""Score `auto` and the settings of `polynomial`, and write the tables in docs/auto.md and docs/models.md.

It needs FIEDLER_DATA. Given the names of data sets, it scores `auto` on those and leaves the docs alone.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from fiedler.learn.metrics import for_classes
from fiedler.learn.targets import labels_of

import fiedler as fd
from fiedler.models.polynomial import VARIANTS

from .graphs import CITATION
from .report import publish, use_default_blas

HEADER = ["Data", "`auto`", "`gcn`", "Best single model", "Calibration error", "Seconds", "Tuned, published"]
PUBLISHED = {"cora": 85.5, "citeseer": 75.4, "pubmed": 82.7, "chameleon_filtered": 46.3, "minesweeper": 97.9}
WITH_RIVALS = "actor", "amazon_photo", "musae_facebook"
RIVALS = "gcn", "chebnet", "gat", "gmnn", "polynomial", "mlp"


def runs_of(name):
    """The data for each seed: its ten published splits, or one split five times."""
    folder = Path(os.environ["FIEDLER_DATA"])
    if name in CITATION:
        return [fd.datasets.load(name)] * 5
    if name == "amazon_photo":
        return [fd.read_dataset(folder / "gnn_benchmark" / f"{name}.npz")] * 5
    if name == "musae_facebook":
        edges, nodes, features = (folder / name / f"facebook{end}" for end in ("_edges.csv", "_target.csv", ".json"))
        return [fd.read_dataset(edges, nodes, label="page_type", features=features)] * 5
    return [fd.read_dataset(folder / "heterophilous" / f"{name}.npz", split=split) for split in range(1, 11)]


def measure(model, runs):
    """For each run: the score (ROC-AUC for two classes), the expected calibration error in ten bins, and seconds."""
    rows = []
    for seed, data in enumerate(runs):
        started = time.perf_counter()
        fitted = fd.NodeClassifier(model, random_state=seed).fit(data)
        seconds, chances = time.perf_counter() - started, fitted.predict_proba(data)[data.test]
        true, confidence = labels_of(data, data.test), chances.max(1)
        scores = for_classes(true, fitted.classes_, chances)
        gaps = np.bincount(
            (10 * confidence).astype(int).clip(max=9), (fitted.classes_[chances.argmax(1)] == true) - confidence
        )
        rows.append([100 * scores.get("roc_auc", scores["accuracy"]), 100 * abs(gaps).sum() / len(true), seconds])
    return np.array(rows).T


def spread(scores):
    return f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"


def auto_row(name):
    runs = runs_of(name)
    scores, errors, seconds = measure("auto", runs)
    rivals = {model: measure(model, runs)[0] for model in (RIVALS if name in WITH_RIVALS else ["gcn"])}
    best = max(rivals, key=lambda model: rivals[model].mean())
    single = f"{spread(rivals[best])} (`{best}`)" if name in WITH_RIVALS else ""
    figures = f"{errors.mean():.1f}", f"{seconds.mean():.0f}", PUBLISHED.get(name, "")
    return [name, f"**{spread(scores)}**", spread(rivals["gcn"]), single, *figures]


def variant_rows():
    datasets = [fd.datasets.load(name) for name in CITATION]
    for variant in VARIANTS:
        results = [fd.evaluate(data, "polynomial", runs=5, variant=variant) for data in datasets]
        yield [f"`{variant}`", *(spread([100 * run.test_accuracy for run in result.runs]) for result in results)]


if __name__ == "__main__":
    use_default_blas()
    names = sys.argv[1:]
    publish("auto.md", "auto", HEADER, map(auto_row, names or [*PUBLISHED, *WITH_RIVALS]), write=not names)
    if not names:
        publish("models.md", "variants", ["`variant`", "Cora", "Citeseer", "Pubmed"], variant_rows())
