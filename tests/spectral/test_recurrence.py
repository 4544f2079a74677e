import numpy as np

import fiedler as fd
from fiedler.spectral.recurrence import chebyshev_basis, combine, expand


def test_chebyshev_terms_are_cosines():
    points = np.linspace(-1, 1, 9)
    terms = expand(fd.Operator.from_matrix(np.diag(points)), chebyshev_basis(12), np.ones((9, 1)))
    np.testing.assert_allclose(np.hstack(list(terms)), np.cos(np.outer(np.arccos(points), range(13))), atol=1e-13)


def test_combine_is_the_adjoint_of_expand(rng):
    for degree in range(1, 6):
        operator, basis = (
            fd.Operator.from_matrix(rng.standard_normal((7, 7))),
            rng.standard_normal((degree, 3)),
        )
        basis[0, 2] = 0
        basis, x, terms = basis.tolist(), rng.random((7, 3)), rng.random((degree + 1, 7, 3))
        *_, total = combine(operator.T, basis, terms[::-1].copy())
        np.testing.assert_allclose(np.vdot(list(expand(operator, basis, x)), terms), np.vdot(x, total))
