"""Time filters and eigenpairs beside PyGSP, SciPy and NumPy, check that they agree, and write the docs' tables."""

import copy
import logging
import multiprocessing
import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pygsp
import scipy.sparse
from scipy.sparse.linalg import eigsh, lobpcg

import fiedler as fd

from . import graphs
from .report import figure, machine, publish, race, seconds, use_default_blas

PAGE = "performance.md"
DEGREE, K, RESIDUAL = 30, 32, 1e-8
# A SciPy mode is stopped once it has taken this many times as long as we did, plus a few seconds.
PATIENCE = 8


def load(name):
    """Facebook and the sensors played no part in the tuning."""
    if name == "slashdot":
        return fd.read_graph(Path(os.environ["FIEDLER_DATA"]) / "snap" / "soc-Slashdot0902.txt.gz")
    if name == "facebook":
        return fd.read_graph(Path(os.environ["FIEDLER_DATA"]) / "musae_facebook" / "facebook_edges.csv")
    if name == "grid 300 x 300":
        return fd.generators.grid(300, 300)
    if name == "sensors, 60,000":
        return fd.largest_component(fd.generators.sensor(60_000, random_state=0)[0])
    return fd.largest_component(fd.generators.block_model([2000] * 30, 6e-3, 4e-5, random_state=0))


def filter_rows(name):
    graph = load(name)
    theirs = pygsp.graphs.Graph(scipy.sparse.csr_matrix(graph.adjacency))
    theirs.estimate_lmax()
    their_filter, our_filter = pygsp.filters.Heat(theirs, scale=10), fd.filters.Heat(10 / theirs.lmax)
    for width, dtype in ((64, np.float64), (64, np.float32), (1, np.float64)):
        x = np.random.default_rng(0).standard_normal((graph.n_nodes, width)).astype(dtype).squeeze()
        ours, peer = partial(our_filter.apply, graph, x, degree=DEGREE), partial(their_filter.filter, x, order=DEGREE)
        np.testing.assert_allclose(ours(), peer(), atol=1e-9 if dtype == np.float64 else 1e-4)
        times = race({"ours": ours, "peer": peer})
        yield [name, f"{width}, {dtype.__name__}", *milliseconds_and_ratio(times["ours"], times["peer"])]


def milliseconds_and_ratio(ours, peer):
    return figure(1e3 * ours), figure(1e3 * peer), f"**{figure(peer / ours)}x**"


def scipy_modes(matrix, bound):
    """Each with the loosest tolerance that guarantees the residual. They return eigenvalues and eigenvectors."""
    flipped = scipy.sparse.eye_array(matrix.shape[0], format="csr") * bound - matrix
    start = np.random.default_rng(0).standard_normal((matrix.shape[0], K))
    jacobi = scipy.sparse.diags_array(1 / matrix.diagonal())

    def largest_of_flipped():
        values, vectors = eigsh(flipped, K, which="LA", tol=RESIDUAL / bound)
        return bound - values, vectors

    return {
        "eigsh, smallest": lambda: eigsh(matrix, K, which="SA", tol=RESIDUAL),
        "eigsh, flipped": largest_of_flipped,
        "shift-invert": lambda: eigsh(matrix.tocsc(), K, sigma=-1e-4, tol=RESIDUAL / bound),
        "lobpcg, Jacobi": lambda: lobpcg(matrix, start, M=jacobi, tol=RESIDUAL, largest=False, maxiter=2000),
    }


def timed_in_child(solve, limit):
    """Seconds and sorted eigenvalues, or None past the limit."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work():
        warnings.simplefilter("ignore")
        results = []
        sender.send((seconds(lambda: results.append(solve())), np.sort(results[0][0])))

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    result = receiver.recv() if receiver.poll(limit) else None
    child.kill()
    child.join()
    return result


def eigen_row(name, laplacian):
    graph = load(name)
    matrix, basis = graph.laplacian(laplacian), fd.fourier_basis(graph, K, laplacian)
    assert np.linalg.norm(matrix @ basis.eigenvectors - basis.eigenvectors * basis.eigenvalues, axis=0).max() < RESIDUAL
    ours = race({"ours": lambda: fd.fourier_basis(copy.copy(graph), K, laplacian)}, rounds=3)["ours"]
    modes = scipy_modes(matrix, fd.eigenvalue_bound(graph, laplacian))
    best, limit = None, PATIENCE * ours + 2
    is_mesh = name.startswith(("grid", "sensors"))
    for mode in sorted(modes, key=lambda mode: (mode == "shift-invert") != is_mesh):  # The likely winner first.
        if (result := timed_in_child(modes[mode], limit)) and result[0] < limit:
            # A Ritz value can only be too high, so ours may not exceed theirs. Theirs may have missed a copy.
            assert (basis.eigenvalues < result[1] + 1e-7).all()
            best, limit = mode + ("" if np.allclose(basis.eigenvalues, result[1], atol=1e-7) else " (wrong)"), result[0]
    mine, theirs, ratio = milliseconds_and_ratio(ours, limit)
    return [
        name,
        laplacian,
        mine,
        *([theirs, best, ratio] if best else [f"over {theirs}", "all stopped", f"over {ratio}"]),
    ]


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


def main():
    logging.disable(logging.WARNING)  # PyGSP reports on every graph that it is given.
    names = ["slashdot", "facebook", "30 communities", "grid 300 x 300", "sensors, 60,000"]
    rows = (row for name in names for row in filter_rows(name))
    note = machine("pygsp", "scipy", "numpy", "numba")
    publish(PAGE, "filters", ["Graph", "Signals", "fiedler, ms", "PyGSP, ms", "Ratio"], rows, note)
    rows = (eigen_row(name, laplacian) for name in names for laplacian in ("normalized", "combinatorial"))
    publish(PAGE, "eigenpairs", ["Graph", "Laplacian", "fiedler, ms", "SciPy, ms", "Its best mode", "Ratio"], rows)
    publish(PAGE, "others", ["Work", "ms"], other_rows())


if __name__ == "__main__":
    use_default_blas()
    main()
