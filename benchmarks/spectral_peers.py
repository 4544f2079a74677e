"""What an expert would use for analysis. Each function gives a peer's modes, as work to be timed.

They get the matrix ready made. PRIMME, apxchol and PyAMG are no dependencies of the project: install them by hand.
"""

from functools import partial

import apxchol
import numpy as np
import primme
import pyamg  # noqa: F401  scikit-learn would import it while it is timed.
import scipy.sparse
import torch
from scipy.sparse.linalg import cg, eigsh, lobpcg
from sklearn.cluster import spectral_clustering


def filters(matrix, bound, coefficients, x):
    """A Chebyshev series on [0, bound]."""
    doubled = (matrix * (4 / bound) - 2 * scipy.sparse.eye_array(matrix.shape[0])).astype(x.dtype).tocsr()
    tensor = torch.sparse_csr_tensor(
        doubled.indptr, doubled.indices, doubled.data, doubled.shape, check_invariants=False
    )

    def by_torch():
        previous = torch.from_numpy(x).reshape(len(x), -1).clone()
        current = tensor @ previous / 2
        out = coefficients[0] * previous + coefficients[1] * current
        for coefficient in coefficients[2:]:
            previous, current = current, torch.addmm(previous, tensor, current, beta=-1, out=previous)
            out.add_(current, alpha=coefficient)
        return out.numpy().reshape(x.shape)

    def by_scipy():
        previous, current = x, doubled @ x / 2
        out = coefficients[0] * previous + coefficients[1] * current
        for coefficient in coefficients[2:]:
            previous, current = current, doubled @ current - previous
            out += coefficient * current
        return out

    return {"torch.addmm": by_torch} | ({"SciPy": by_scipy} if x.ndim == 1 else {})


class _Reached(Exception):
    pass


def solvers(system, is_close):
    """`system()` gives a matrix and a right-hand side. Each peer is told the fewest steps that make it `is_close`."""
    (matrix, b), steps = system(), []

    def by_cg(most, callback=None):
        matrix, b = system()
        inverse = scipy.sparse.diags_array(1 / matrix.diagonal(), format="csr")
        return cg(matrix, b, rtol=0, maxiter=most, M=inverse, callback=callback)

    def count(x):
        steps.append(None)
        if is_close(x):
            raise _Reached

    solver = apxchol.factorize(matrix, keep_factor=False)
    rtol = next(rtol for rtol in 10 ** -np.arange(6, 16, 0.5) if is_close(solver.solve(b, rtol=rtol).x))
    modes = {"apxchol": lambda: apxchol.solve(*system(), rtol=rtol)}
    try:
        by_cg(3000, count)
    except _Reached:
        modes["cg, Jacobi"] = partial(by_cg, len(steps))
    return modes


def clusterings(adjacency, n_clusters):
    options = {"n_clusters": n_clusters, "assign_labels": "cluster_qr", "random_state": 0}
    return {name: partial(spectral_clustering, adjacency, eigen_solver=name, **options) for name in ("amg", "lobpcg")}


def eigensolvers(matrix, bound, k, residual):
    """Each has the loosest tolerance that guarantees the residual, and returns eigenvalues and eigenvectors."""
    flipped = scipy.sparse.eye_array(matrix.shape[0], format="csr") * bound - matrix
    start = np.random.default_rng(0).standard_normal((matrix.shape[0], k))
    jacobi = scipy.sparse.diags_array(1 / matrix.diagonal(), format="csr")
    by_primme = partial(primme.eigsh, matrix, k, which="SA", tol=residual / bound, aNorm=bound)

    def largest_of_flipped():
        values, vectors = eigsh(flipped, k, which="LA", tol=residual / bound)
        return bound - values, vectors

    return {
        "eigsh, flipped": largest_of_flipped,
        "PRIMME": by_primme if np.ptp(jacobi.data) < 1e-9 else partial(by_primme, OPinv=jacobi),
        "lobpcg, Jacobi": lambda: lobpcg(matrix, start, M=jacobi, tol=residual, largest=False, maxiter=2000),
        "shift-invert": lambda: eigsh(matrix.tocsc(), k, sigma=-1e-6, tol=residual / bound),
    }
