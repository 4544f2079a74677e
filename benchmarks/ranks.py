"""Time an epoch of a GCN on two single-threaded ranks against one process, and write the tables of docs/ranks.md.

With any option it leaves the docs alone.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import scipy.sparse

import fiedler as fd

from .report import figure, machine, publish, use_default_blas

PAGE = "ranks.md"
EDGES_PER_NODE, N_FEATURES, HIDDEN, N_CLASSES, N_COMMUNITIES, BETWEEN = 10, 64, 64, 8, 64, 0.02
EPOCHS, WARM_UP = 12, 3
JOBS = {
    "One process, in memory": (0, ""),
    "One rank": (1, "auto"),
    "Two ranks, METIS": (2, "metis"),
    "Two ranks, streaming": (2, "streaming"),
}
HEADER = ["Job", "Set-up, s", "Epoch, ms", "Speed-up", "Edges cut", "Sent in an epoch, MB", "Peak memory by rank, MB"]
BILLION, MANY_RANKS, LINK_BYTES = 1e9, 16, 10e9 / 8


def generated(n_nodes):
    """Communities, each of one class, with ids in no useful order."""
    generator = np.random.default_rng(0)
    source, target = generator.integers(n_nodes, size=(2, EDGES_PER_NODE * n_nodes))
    inside = (target - target % N_COMMUNITIES + source % N_COMMUNITIES) % n_nodes
    target = np.where(generator.random(len(source)) < BETWEEN, target, inside)
    places, labels = generator.permutation(n_nodes), np.empty(n_nodes, int)
    labels[places] = np.arange(n_nodes) % N_CLASSES
    graph = fd.Graph.from_edges(places[source], places[target], nodes=np.arange(n_nodes))
    features = generator.standard_normal((n_nodes, N_FEATURES), dtype=np.float32)
    features[np.arange(n_nodes), labels] += 1
    return fd.NodeData(graph, features, labels, *np.split(np.arange(n_nodes), [n_nodes * 6 // 10, n_nodes * 8 // 10]))


def work(folder, rank, size, method):
    """One process of a job. It prints what it measured."""
    import torch.distributed as dist

    model = fd.NodeClassifier("gcn", random_state=0, hidden=HIDDEN, max_epochs=EPOCHS, early_stopping=False)
    idle, started, marks = private_memory(psutil.Process()), time.perf_counter(), []
    store = fd.open_store(Path(folder, "store"), checksums=False)
    if size:
        dist.init_process_group("gloo", Path(folder, f"meeting-{method}").as_uri(), world_size=size, rank=rank)
        data = fd.ranks.SharedNodes(store, method)
    else:
        arrays = np.ones(len(store.graph.indices), np.float32), store.graph.indices, store.graph.indptr
        data = fd.NodeData(
            fd.Graph(scipy.sparse.csr_array(arrays)), np.array(store.features), store.labels, **store.splits
        )
        del arrays
    model.fit(data, lambda _: marks.append((time.perf_counter(), data.graph.halo.bytes_sent if size else 0)))
    epoch, sent = np.median(np.diff(marks, axis=0)[WARM_UP:], axis=0)
    facts = {"idle": idle, "set_up": marks[0][0] - started - epoch, "epoch": epoch, "sent": sent}
    print(json.dumps(facts | ({"cut": data.graph.n_cut, "halo": data.graph.halo.size} if size else {"cut": 0})))
    if size:
        dist.destroy_process_group()


def private_memory(process):
    """Pages of mapped files are left out, since the system can drop them."""
    memory = process.memory_info()
    return memory.rss - memory.shared


def measure(folder, size, method):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    calls = [f"from benchmarks.ranks import work; work{(folder, rank, size, method)}" for rank in range(size or 1)]
    ranks = [psutil.Popen([sys.executable, "-c", call], env=environment, stdout=subprocess.PIPE) for call in calls]
    peaks = np.zeros(len(ranks))
    while all(rank.poll() is None for rank in ranks):
        peaks = np.maximum(peaks, [private_memory(rank) for rank in ranks])
        time.sleep(0.02)
    facts = [json.loads(rank.communicate()[0].splitlines()[-1]) for rank in ranks]
    totals = {name: sum(one.get(name, 0) for one in facts) for name in ("sent", "halo")}
    return facts[0] | totals | {"peaks": peaks - [one["idle"] for one in facts]}


def rows(results, n_edges):
    fastest = min(results[name]["epoch"] for name, (size, _) in JOBS.items() if size < 2)
    for name, job in results.items():
        times = figure(job["set_up"]), figure(1e3 * job["epoch"]), f"{fastest / job['epoch']:.2f}x"
        peaks = " and ".join(figure(peak / 1e6) for peak in job["peaks"])
        yield [name, *times, f"{job['cut'] / n_edges:.1%}", figure(job["sent"] / 1e6), peaks]


def estimates(job, n_edges):
    """A cut edge puts at most one row in each of two halos, and a node lies in at most every other rank's."""
    scale, per_row = BILLION / n_edges, job["sent"] / job["halo"]
    for name, size, halo in (
        ("2, with the measured halo", 2, scale * job["halo"]),
        (
            f"{MANY_RANKS}, with only the {BETWEEN:.0%} of edges between communities cut",
            MANY_RANKS,
            2 * BETWEEN * BILLION,
        ),
        (f"{MANY_RANKS}, with no communities", MANY_RANKS, min(2, (MANY_RANKS - 1) / EDGES_PER_NODE) * BILLION),
    ):
        sent = per_row * halo
        share = scale * job["peaks"].sum() / size
        yield [name, figure(halo / 1e6), figure(sent / 1e9), figure(sent / size / LINK_BYTES), figure(share / 1e9)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=320_000)
    options = parser.parse_args()
    write = options == parser.parse_args([])
    with tempfile.TemporaryDirectory() as folder:
        n_edges = fd.convert(generated(options.nodes), Path(folder, "store")).graph.n_edges
        results = {name: measure(folder, *job) for name, job in JOBS.items()}
    note = (
        f"{options.nodes:,} nodes, {n_edges:,} edges, {N_FEATURES} features, {HIDDEN} hidden channels and "
        f"{N_CLASSES} classes. {BETWEEN:.0%} of the edges ignore the {N_COMMUNITIES} communities. "
    )
    publish(PAGE, "ranks", HEADER, rows(results, n_edges), note + machine("torch", "numba", "pymetis"), write)
    job = results["Two ranks, streaming"]
    header = ["Ranks", "Halo rows, millions", "Sent in an epoch, GB", "At 10 Gbit/s a rank, s", "Memory a rank, GB"]
    note = f"Estimated from {job['sent'] / job['halo']:,.0f} bytes an epoch for each halo row, as measured."
    publish(PAGE, "billion", header, estimates(job, n_edges), note, write)


if __name__ == "__main__":
    use_default_blas()
    main()
