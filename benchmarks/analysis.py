"""Time analysis beside the strongest peers, check that they agree, and write the docs' tables.

python -m benchmarks.analysis [filters | solves | clusters | eigenpairs | others ...] [--graphs NAME ...]
"""

import argparse
import copy
import multiprocessing
import warnings
from functools import partial

import numpy as np
import scipy.sparse

import fiedler as fd

from . import graphs, spectral_peers
from .report import figure, machine, publish, race, seconds, use_default_blas

DEGREE, K, N_CLUSTERS, RESIDUAL, ERROR = 30, 32, 10, 1e-8, 1e-9
# A peer's mode is stopped once it has taken this many times as long as we did, plus a second.
PATIENCE = 12


def compared(ours, times):
    best = min(times, key=times.get)
    return figure(1e3 * ours), figure(1e3 * times[best]), best, f"**{figure(times[best] / ours)}x**"


def raced(ours, peers):
    times = race({"ours": ours} | peers, budget=1.5)
    return compared(times.pop("ours"), times)


def filter_rows(graph):
    bound = fd.eigenvalue_bound(graph)
    heat = fd.filters.Heat(10 / bound)
    coefficients = np.polynomial.chebyshev.chebinterpolate(lambda x: heat(bound * (x + 1) / 2), DEGREE).tolist()
    for width, dtype in (64, np.float32), (1, np.float64):
        x = np.random.default_rng(0).standard_normal((graph.n_nodes, width), dtype).squeeze()
        ours = partial(heat.apply, graph, x, degree=DEGREE)
        peers = spectral_peers.filters(graph.laplacian(), bound, coefficients, x)
        assert abs(ours() - peers["torch.addmm"]()).max() < (1e-9 if dtype == np.float64 else 1e-4)
        yield [f"{width}, {dtype.__name__}", *raced(ours, peers)]


def solve_rows(graph):
    """Both sides start from the adjacency matrix. The peer's agreement with a tighter solution checks that one."""
    rng, adjacency = np.random.default_rng(0), graph.adjacency
    x, is_free = rng.random(graph.n_nodes), rng.random(graph.n_nodes) > 0.01
    gappy, tikhonov = np.where(is_free, np.nan, x), fd.filters.Tikhonov(10)

    def free_system():
        rows = adjacency[is_free]
        return scipy.sparse.diags_array(rows.sum(axis=1), format="csr") - rows[:, is_free], rows @ (x * ~is_free)

    def smoothing_system():
        return scipy.sparse.diags_array(adjacency.sum(axis=1) + 0.1, format="csr") - adjacency, x / 10

    filled, smooth = fd.interpolate(graph, gappy, tol=ERROR / 100)[is_free], tikhonov.apply(graph, x, tol=ERROR / 100)
    for name, ours, rows, system, is_close in (
        (
            "`interpolate`",
            partial(fd.interpolate, x=gappy),
            is_free,
            free_system,
            lambda y: abs(y - filled).max() < ERROR,
        ),
        (
            "`Tikhonov(10)`",
            partial(tikhonov.apply, x=x),
            ...,
            smoothing_system,
            lambda y: np.linalg.norm(y - smooth) < ERROR * np.linalg.norm(x),
        ),
    ):
        assert is_close(ours(graph)[rows])
        yield [name, *raced(lambda work=ours: work(copy.copy(graph)), spectral_peers.solvers(system, is_close))]


def timed_in_child(work, limit):
    """Seconds and the result, or None past the limit. Quick work gets the best of three runs."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run():
        warnings.simplefilter("ignore")
        results = []
        for _ in range(3):
            sender.send((seconds(lambda: results.append(work())), results.pop()))

    child, results = multiprocessing.get_context("fork").Process(target=run), []
    child.start()
    while len(results) < 3 and sum(time for time, _ in results) < 1 and receiver.poll(limit):
        results.append(receiver.recv())
    child.kill()
    child.join()
    return min(results, key=lambda result: result[0], default=None)


def against(ours, modes):
    """The cells that compare our time with the fastest mode's, and that mode's result."""
    mine = race({"ours": ours}, rounds=3, budget=1)["ours"]
    best, limit, output = None, PATIENCE * mine + 1, None
    for name, work in modes.items():
        if (result := timed_in_child(work, limit)) and result[0] < limit:
            best, (limit, output) = name, result
    time, theirs, _, ratio = compared(mine, {best: limit})
    return [time, theirs, best, ratio] if best else [time, f"over {theirs}", "all stopped", f"over {ratio}"], output


def normalized_cut(graph, labels):
    source, target, weights = graph.edges
    leaving = np.tile(weights * (labels[source] != labels[target]), 2)
    return (np.bincount(labels[np.concatenate([source, target])], leaving) / np.bincount(labels, graph.degrees)).sum()


def cluster_rows(graph):
    labels, modes = fd.spectral_clustering(graph, N_CLUSTERS), spectral_peers.clusterings(graph.adjacency, N_CLUSTERS)
    cells, theirs = against(lambda: fd.spectral_clustering(copy.copy(graph), N_CLUSTERS), modes)
    for work in reversed(modes.values()):  # If all were stopped, their cut is still of interest.
        theirs = theirs if theirs is not None else (timed_in_child(work, 20) or (0, None))[1]
    yield [*cells, *("" if one is None else f"{normalized_cut(graph, one):#.3g}" for one in (labels, theirs))]


def eigen_rows(graph):
    for k, laplacian in (K, "normalized"), (2, "combinatorial"):
        if k * graph.n_nodes > 10**7:
            continue
        matrix, basis = graph.laplacian(laplacian), fd.fourier_basis(graph, k, laplacian)
        residuals = matrix @ basis.eigenvectors - basis.eigenvectors * basis.eigenvalues
        assert np.linalg.norm(residuals, axis=0).max() < RESIDUAL
        modes = spectral_peers.eigensolvers(matrix, fd.eigenvalue_bound(graph, laplacian), k, RESIDUAL)
        likely = sorted(modes, key=lambda mode: (mode == "shift-invert") != (basis.eigenvalues[1] < 1e-3))
        ours = partial(fd.fourier_basis, k=k, laplacian=laplacian) if k == K else fd.fiedler_vector
        cells, values = against(
            lambda work=ours: work(copy.copy(graph)),
            {mode: lambda work=modes[mode]: np.sort(work()[0]) for mode in likely},
        )
        if values is not None:
            # A Ritz value can only be too high, so ours may not exceed theirs. Theirs may have missed a copy.
            assert (basis.eigenvalues < values + 1e-7).all()
            cells[2] += " (wrong)" * (not np.allclose(basis.eigenvalues, values, atol=1e-7))
        yield [f"{K} eigenpairs" if k == K else "`fiedler_vector`", *cells]


def other_rows():
    cora = fd.datasets.load("cora").graph
    dense = cora.laplacian().toarray()
    expected = np.linalg.eigvalsh(dense)
    np.testing.assert_allclose(fd.fourier_basis(cora).eigenvalues, expected, atol=1e-10)
    np.testing.assert_allclose(fd.fourier_basis(cora, 100).eigenvalues, expected[:100], atol=1e-10)
    times = race(
        {
            "Cora, full basis": lambda: fd.fourier_basis(copy.copy(cora)),
            "The same by `numpy.linalg.eigh`": lambda: np.linalg.eigh(dense),
            "Cora, 100 lowest eigenpairs": lambda: fd.fourier_basis(copy.copy(cora), 100),
        }
    )
    for n_nodes in (17_000, 170_000, 1_700_000):
        graph = graphs.heavy_tailed(n_nodes, 7 * n_nodes)
        x = np.random.default_rng(0).standard_normal((n_nodes, 64), dtype=np.float32)
        work = partial(fd.filters.Heat(1.0).apply, graph, x, laplacian="normalized", degree=DEGREE)
        work()
        times |= race({f"Degree 30, 64 float32 signals, {7 * n_nodes:,} edges with shuffled ids": work})
    pieces = million()
    assert (fd.components(pieces, "spectral") == fd.components(pieces)).all()
    count = fd.components(pieces).max() + 1
    for method in ("traversal", "spectral"):
        times[f"{count:,} components of a million nodes, {method}"] = seconds(
            partial(fd.components, copy.copy(pieces), method)
        )
    return [[work, figure(1e3 * time)] for work, time in times.items()]


def million():
    """One random piece of 600,000 nodes, and 4,000 of 100."""
    generator = np.random.default_rng(0)
    source = generator.integers(10**6, size=3 * 10**6)
    anywhere, nearby = generator.integers(600_000, size=len(source)), generator.integers(100, size=len(source))
    target = np.where(source < 600_000, anywhere, source // 100 * 100 + nearby)
    return fd.Graph.from_edges(source, target, nodes=np.arange(10**6))


COMPARISON = "fiedler, ms", "Peer, ms", "Fastest peer", "Ratio"
TABLES = {
    "filters": (filter_rows, ["Signals", *COMPARISON], ["torch", "scipy", "numba"]),
    "solves": (solve_rows, ["Work", *COMPARISON], ["scipy", "apxchol"]),
    "clusters": (cluster_rows, [*COMPARISON, "Our cut", "Their cut"], ["scikit-learn", "pyamg"]),
    "eigenpairs": (eigen_rows, ["Work", *COMPARISON], ["scipy", "primme"]),
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=[*TABLES, "others"])
    parser.add_argument("--graphs", nargs="+", choices=graphs.FOR_ANALYSIS, help="Only these, and leave the docs alone")
    options = parser.parse_args()
    for table in options.tables:
        if table == "others":
            publish("performance.md", table, ["Work", "ms"], other_rows())
            continue
        measure, header, packages = TABLES[table]
        names = options.graphs or graphs.FOR_ANALYSIS
        rows = ([name, *row] for name in names for row in measure(graphs.for_analysis(name)))
        publish("performance.md", table, ["Graph", *header], rows, machine(*packages), write=not options.graphs)


if __name__ == "__main__":
    use_default_blas()
    main()
