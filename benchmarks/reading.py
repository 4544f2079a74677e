"""Time `read_graph` on ten million edges beside pandas and SciPy, and write the table in docs/performance.md."""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse

import fiedler as fd

from .epochs import megabytes
from .report import figure, machine, publish, seconds, use_default_blas

HEADER = ["Ids", "fiedler, s", "pandas and SciPy, s", "Ratio", "With ids as rows", "fiedler, MB", "Their least, MB"]
WAYS, ROUNDS = ("factorize", "ids as rows"), 5


def write_files(folder, n_edges):
    """Heavy-tailed degrees, with ten edges for each node."""
    rng, n_nodes = np.random.default_rng(0), n_edges // 10
    popularity = rng.permutation((np.arange(n_nodes) + 10.0) ** -0.5)
    source, target = rng.choice(n_nodes, (2, n_edges), p=popularity / popularity.sum())
    sparse = rng.choice(2**40, n_nodes, replace=False)
    names = pa.array([f"u{number:x}" for number in sparse])
    tables = {
        "0 to n": {"source": source, "target": target},
        "0 to n, with weights": {"source": source, "target": target, "weight": rng.integers(1, 999, n_edges) / 100},
        "Twelve digits": {"source": sparse[source], "target": sparse[target]},
        "Text": {"source": names.take(source), "target": names.take(target)},
    }
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    for number, (name, columns) in enumerate(tables.items()):
        pyarrow.csv.write_csv(pa.table(columns), path := Path(folder, f"{number}.csv"), options)
        yield name, path


def by_hand(path, engine, numbering):
    table = pd.read_csv(path, engine=engine)
    if numbering == "ids as rows":
        source, target = table.source.to_numpy(np.int32), table.target.to_numpy(np.int32)
        n_nodes = max(source.max(), target.max()) + 1
    else:
        rows, ids = pd.factorize(pd.concat([table.source, table.target]))
        (source, target), n_nodes = rows.astype(np.int32).reshape(2, -1), len(ids)
    weight = table.weight.to_numpy() if "weight" in table else np.ones(len(table))
    del table
    matrix = scipy.sparse.csr_array((weight, (source, target)), (n_nodes, n_nodes))
    return matrix.maximum(matrix.T)


def ours(path):
    return fd.read_graph(path).adjacency_view


def measure(read, path, warm_up):
    """In a process of its own: the median seconds, the megabytes added at the first peak, and the edges found."""
    read(warm_up)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, matrix = megabytes("VmRSS"), read(path)
    added, n_entries = megabytes("VmHWM") - before, matrix.nnz - np.count_nonzero(matrix.diagonal())
    del matrix
    return median(seconds(partial(read, path)) for _ in range(ROUNDS)), added, n_entries


def row(name, path, warm_up):
    numberings = WAYS[: 1 + name.startswith("0 to n")]
    readers = {
        f"{engine}, {one}": partial(by_hand, engine=engine, numbering=one)
        for engine in ("pyarrow", "c")
        for one in numberings
    }
    results = {}
    for mode, read in {None: ours, **readers}.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results[mode] = process.submit(measure, read, path, warm_up).result()
    assert len({n_entries for _, _, n_entries in results.values()}) == 1
    time, memory, _ = results.pop(None)
    same, shortcut = (min((one[0] for mode, one in results.items() if way in mode), default=0) for way in WAYS)
    ratios = f"**{figure(same / time)}x**", f"{figure(shortcut)} s, **{figure(shortcut / time)}x**" if shortcut else ""
    return [name, figure(time), figure(same), *ratios, memory, min(added for _, added, _ in results.values())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=10**7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as large, tempfile.TemporaryDirectory() as small:
        files = zip(write_files(large, options.edges), write_files(small, 1_100_000), strict=True)
        rows = (row(name, path, warm_up) for (name, path), (_, warm_up) in files)
        publish(
            "performance.md", "reading", HEADER, rows, machine("pandas", "pyarrow", "scipy"), options.edges == 10**7
        )


if __name__ == "__main__":
    use_default_blas()
    main()
