"""Whole commands from a cold start, work beside a busy core, and the fused step against memory bandwidth."""

import contextlib
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

import fiedler as fd

from . import graphs
from .report import figure, publish, race, seconds, use_default_blas
from .sweep import analysis, inputs

PAGE = "performance.md"
# What a PyG user would write for the published recipe, with its stopping rule. TUNED adds the fastest mode.
PYG_SCRIPT = """
import sys, torch, torch.nn.functional as F
from torch_geometric.io import read_planetoid_data
from torch_geometric.nn import GCNConv
TUNED, data = sys.argv[2] == "tuned", read_planetoid_data(sys.argv[1], "cora")
x = F.normalize(data.x, p=1).to_sparse_csr() if TUNED else F.normalize(data.x, p=1)
first, last = GCNConv(1433, 16, cached=True, bias=False), GCNConv(16, 7, cached=True, bias=False)
groups = [{"params": first.parameters(), "weight_decay": 5e-4}, {"params": last.parameters()}]
optimizer, losses = torch.optim.Adam(groups, 0.01, fused=TUNED), []
def scores(training):
    if TUNED:
        kept = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), F.dropout(x.values(), 0.5, training), x.shape)
    hidden = first(kept if TUNED else F.dropout(x, 0.5, training), data.edge_index).relu()
    return last(F.dropout(hidden, 0.5, training), data.edge_index)
for _ in range(200):
    optimizer.zero_grad()
    F.cross_entropy(scores(True)[data.train_mask], data.y[data.train_mask]).backward()
    optimizer.step()
    with torch.no_grad():
        losses.append(F.cross_entropy(scores(False)[data.val_mask], data.y[data.val_mask]).item())
    if len(losses) > 11 and losses[-1] > sum(losses[-11:-1]) / 10:
        break
print((scores(False).argmax(1) == data.y)[data.test_mask].float().mean())
"""
ON_FILES = [
    "inspect edges.csv",
    "components edges.csv --out out.csv",
    "spectrum edges.csv -k 10",
    "cluster edges.csv -k 4 --out out.csv",
    "embed edges.csv --out out.csv",
    "filter edges.csv --signals signals.csv --filter heat:2 --out out.csv",
    "interpolate edges.csv --signals signals.csv --out out.csv",
    "report edges.csv --out out.html",
    "train edges.csv --nodes nodes.csv --label label --model gcn --out run",
    "predict run/model.fiedler edges.csv --nodes nodes.csv --out out.csv",
    "convert edges.csv --nodes nodes.csv --label label --out store",
    "study edges.csv --nodes nodes.csv --label label --models gcn --runs 2",
]
TRAIN = "train edges.csv --nodes nodes.csv --label label --model gcn"
STARTS = {
    "`fiedler --help`": "--help",
    "`fiedler train --model gcn` on a small table": TRAIN,
    "The same with `--out`, which refits and draws the report": f"{TRAIN} --out run",
    "`fiedler predict` with that model": "predict run/model.fiedler edges.csv --nodes nodes.csv --out out.csv",
    "`fiedler train cora --model gcn`, with its baselines": "train cora --model gcn",
}
SIZES = "roads, 100", inputs.MEDIUM, inputs.LARGE


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, env=os.environ | environment, check=True, capture_output=True)


def fiedler(line, **environment):
    return python("-m", "fiedler", *line.split(), **environment)


def start_rows():
    planetoid = Path(os.environ["FIEDLER_DATA"], "planetoid")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        analysis.write_files(inputs.load(SIZES[0]))
        Path("gcn.py").write_text(PYG_SCRIPT)
        work = {name: fiedler(line) for name, line in STARTS.items()}
        work["`python -c 'import torch'`"] = python("-c", "import torch")
        for command in work.values():  # A first run may compile.
            command()
        work["`fiedler demo`, with an empty compile cache"] = lambda: fiedler(
            "demo", NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)
        )()
        work |= {
            f"The PyG script for Cora, {mode}": python("gcn.py", planetoid, mode) for mode in ("as usual", "tuned")
        }
        return [[name, figure(time)] for name, time in race(work, rounds=3, budget=4).items()]


def file_rows():
    times = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            analysis.write_files(inputs.load(size))
            for line in ON_FILES:  # A first run may compile.
                times[line, size] = min(seconds(fiedler(line)) for _ in range(1 if size == inputs.LARGE else 2))
    return [[f"`{line.split()[0]}`", *(figure(times[line, size]) for size in SIZES)] for line in ON_FILES]


def busy_rows():
    data, proteins = fd.datasets.load("pubmed"), fd.datasets.load("proteins")
    x = np.random.default_rng(0).standard_normal((data.graph.n_nodes, 64), np.float32)

    def fit(estimator, model, data, **settings):
        return partial(estimator(model, early_stopping=False, **settings).fit, data)

    work = {
        "200 epochs of `gcn` on Pubmed": fit(fd.NodeClassifier, "gcn", data),
        "50 epochs of `gat` on Pubmed": fit(fd.NodeClassifier, "gat", data, max_epochs=50),
        "10 epochs of `eigenpool` on PROTEINS": fit(fd.GraphClassifier, "eigenpool", proteins, max_epochs=10),
        "A filter of degree 300 on Pubmed": partial(fd.filters.Heat(1.0).apply, data.graph, x, degree=300),
        "32 eigenpairs of Pubmed": partial(fd.fourier_basis, data.graph, 32, "normalized"),
    }
    race(work, rounds=1)  # A first run may compile.
    alone = race(work, rounds=3)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            beside = race(work, rounds=3)
        finally:
            other.kill()
    return [[name, figure(alone[name]), figure(beside[name]), f"{beside[name] / alone[name]:.1f}x"] for name in work]


def bandwidth_rows():
    """Traffic counts each block once. Gathers count x once for every entry, as if no row stayed in the cache."""
    big = torch.ones(2, 2**27)
    copy = 2 * big[0].nbytes / race({None: lambda: big[0].copy_(big[1])})[None] / 1e9
    for name, graph in (
        ("grid 1,000 x 1,000", fd.generators.grid(1000, 1000)),
        ("1M nodes, shuffled", graphs.heavy_tailed(10**6, 7 * 10**6)),
    ):
        operator = fd.Operator.from_matrix(graph.laplacian("normalized", np.float32))
        x, previous = np.ones((2, graph.n_nodes, 64), np.float32)
        time = race({None: partial(operator.step, x, 1, 0.5, -0.5, previous, out=previous)})[None]
        least = 3 * x.nbytes + 8 * operator.pattern.n_entries
        rates = [bytes / time / 1e9 for bytes in (least, least - x.nbytes + 256 * operator.pattern.n_entries)]
        yield [name, figure(1e3 * time), *(f"{rate:.0f} ({rate / copy:.0%})" for rate in rates), f"{copy:.0f}"]


if __name__ == "__main__":
    use_default_blas()
    publish(PAGE, "start", ["Command", "Seconds"], start_rows())
    publish(PAGE, "busy", ["Work", "Alone, s", "Beside a busy core, s", "Slower by"], busy_rows())
    header = ["Graph", "ms", "Least traffic, GB/s", "With every gather, GB/s", "A copy, GB/s"]
    publish(PAGE, "bandwidth", header, bandwidth_rows())
    publish("timings.md", "commands", ["Command", *SIZES], file_rows())
