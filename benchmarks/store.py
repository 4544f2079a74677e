"""Convert, train and predict on a generated graph under `ulimit -d`, and write the tables in docs/store.md.

It needs Linux, and about 25 GB of free disk in the temporary folder. Given numbers of nodes, it leaves the docs alone.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import fiedler as fd

from .graphs import heavy_tailed
from .report import figure, machine, publish, race, use_default_blas

SIZES, EDGES_PER_NODE, N_FEATURES, N_CLASSES, LABELLED = (1_000_000, 10_000_000), 10, 64, 8, 0.1
CAP_KILOBYTES, CHUNK = 3_000_000_000 // 1024, 500_000
HEADER = ["Nodes", "Edges", "Command", "Seconds", "Peak private memory, MB", "Peak disk, GB", "Result"]
COMMANDS = [
    "convert edges.csv --nodes nodes.csv --label class --features features.npy --out store",
    "train store --out run",
    "predict run/model.fiedler store --out scored.csv",
]


def generate(folder, n_nodes):
    """Six edges in ten stay within a class, the features are mostly noise, and ids are in no useful order."""
    rng = np.random.default_rng(0)
    members = rng.permutation(n_nodes).reshape(-1, N_CLASSES)
    classes = np.empty(n_nodes, np.int8)
    classes[members] = np.arange(N_CLASSES)
    with pyarrow.csv.CSVWriter(folder / "edges.csv", pa.schema({"source": pa.int64(), "target": pa.int64()})) as file:
        for _ in range(EDGES_PER_NODE * n_nodes // CHUNK):
            source = rng.integers(n_nodes, size=CHUNK)
            side = np.where(rng.random(CHUNK) < 0.55, classes[source], rng.integers(N_CLASSES, size=CHUNK))
            file.write(pa.table({"source": source, "target": members[rng.integers(len(members), size=CHUNK), side]}))
    labels = pa.array(classes, mask=rng.random(n_nodes) >= LABELLED)
    pyarrow.csv.write_csv(pa.table({"id": np.arange(n_nodes), "class": labels}), folder / "nodes.csv")
    centers = 0.12 * rng.standard_normal((N_CLASSES, N_FEATURES), np.float32)
    features = np.lib.format.open_memmap(folder / "features.npy", "w+", np.float32, (n_nodes, N_FEATURES))
    for first in range(0, n_nodes, CHUNK):
        own = centers[classes[first : first + CHUNK]]
        features[first : first + CHUNK] = own + rng.standard_normal(own.shape, np.float32)
    features.flush()


def watch(folder, line, used_before):
    """Seconds, the peaks of resident private memory and of the disk in use, and the command's JSON."""
    command = f"ulimit -d {CAP_KILOBYTES}; exec {sys.executable} -m fiedler {line} --json"
    started, memory, disk = time.perf_counter(), 0, 0
    with subprocess.Popen(["sh", "-c", command], cwd=folder, stdout=subprocess.PIPE) as job:
        while job.poll() is None:
            status = Path(f"/proc/{job.pid}/status").read_text().partition("RssAnon:")[2].split()
            memory, disk = max(memory, int(status[0]) if status else 0), max(disk, shutil.disk_usage(folder).used)
            time.sleep(0.05)
        if job.returncode:
            raise RuntimeError(f"fiedler {line} failed.")
        return time.perf_counter() - started, memory * 1024 / 1e6, (disk - used_before) / 1e9, json.load(job.stdout)


def command_rows(sizes):
    for n_nodes in sizes:
        with tempfile.TemporaryDirectory() as name:
            generate(folder := Path(name), n_nodes)
            used, edges = shutil.disk_usage(folder).used, None
            for line in COMMANDS:
                seconds, memory, disk, facts = watch(folder, line, used)
                edges, result = facts.get("n_edges", edges), ""
                if "store" in facts:
                    size = sum(file.stat().st_size for file in (folder / "store").rglob("*"))
                    result = f"A store of {size / 1e9:.1f} GB"
                elif "metrics" in facts:
                    ours, alone = (facts["metrics"][row]["accuracy"] for row in ("polynomial", "features only"))
                    result = f"{ours:.1%} right; {alone:.1%} from the features alone"
                figures = f"{seconds:.0f}", f"{memory:,.0f}", f"{disk:.1f}"
                yield [f"{n_nodes:,}", f"{edges:,}", f"`{line.split()[0]}`", *figures, result]


def filter_rows():
    graph, heat = heavy_tailed(500_000, 5_000_000), fd.filters.Heat(2.0)
    with tempfile.TemporaryDirectory() as folder:
        both = {"memory": graph, "store": fd.convert(graph, Path(folder, "store")).graph}
        for width in (1, 64):
            x = np.random.default_rng(0).standard_normal((graph.n_nodes, width), np.float32)
            work = {name: lambda on=on, x=x: heat.apply(on, x, laplacian="normalized") for name, on in both.items()}
            np.testing.assert_array_equal(work["store"](), work["memory"]())
            times = race(work, budget=10)
            yield [width, *map(figure, times.values()), f"{times['store'] / times['memory']:.2f}"]


if __name__ == "__main__":
    use_default_blas()
    sizes, note = list(map(int, sys.argv[1:])), machine("torch", "pyarrow", "numba")
    publish("store.md", "commands", HEADER, command_rows(sizes or SIZES), note, write=not sizes)
    header = ["Signals", "In memory, s", "From the store, s", "Ratio"]
    publish("store.md", "filters", header, filter_rows(), write=not sizes)
