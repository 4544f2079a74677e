"""What only the Numba kernels have: register widths, partial sums and recycled blocks."""

import numpy as np
import pytest
import scipy.sparse

from fiedler.kernels import blocks, dense, dropout, sparse
from fiedler.kernels.pattern import Pattern

WIDTHS = [2, 3, 16, 17, 40, 64, 128, 135]


def close(actual, expected):
    scale = max(1.0, np.abs(expected).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=200 * np.finfo(actual.dtype).eps * scale)


def random_matrix(rng, shape, density, dtype):
    matrix = scipy.sparse.random_array(shape, density=density, format="csr", dtype=dtype, rng=rng)
    return matrix, Pattern(matrix.indptr, matrix.indices, shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", WIDTHS)
def test_step_matches_scipy_and_writes_only_its_own_columns(rng, dtype, width):
    matrix, pattern = random_matrix(rng, (37, 37), 0.08, dtype)
    x, previous, addend = rng.standard_normal((3, 37, width)).astype(dtype)
    frame = np.full((39, width + 2), 7, dtype)
    sparse.step(pattern, matrix.data, x, 2, -3, 0.5, previous, addend, x[1:2], x[:1], frame[1:-1, 1:-1])
    close(frame[1:-1, 1:-1], 2 * (matrix @ x) - 3 * x + 0.5 * previous + x[1] * addend + x[0])
    assert np.count_nonzero(frame == 7) == frame.size - x.size


@pytest.mark.parametrize(("n_rows", "width"), [(23, 135), (30_000, 40)])
def test_other_products_match_numpy(rng, n_rows, width):
    matrix, pattern = random_matrix(rng, (n_rows, 50), 0.2, np.float32)
    x, weight, y = (
        matrix.toarray(),
        rng.random((50, width), np.float32),
        rng.random((n_rows, width), np.float32),
    )
    close(sparse.step(pattern, matrix.data, weight), x @ weight)
    close(sparse.transposed_product(pattern, matrix.data, y), x.T.astype(float) @ y)
    close(sparse.sampled_product(pattern, y, weight), (y @ weight.T)[pattern.rows(), pattern.indices])
    close(dense.product(np.asfortranarray(x), np.asfortranarray(weight), y), x @ weight + y)
    close(dense.transposed_product(x, y), x.T.astype(float) @ y)


def test_few_rows_times_a_large_transposed_weight(rng):
    x, weight, y = rng.random((5, 70)), rng.random((90, 70)).T, rng.random((5, 90))
    close(dense.product(x, weight), x @ weight)
    close(dense.product(x, weight, y[:1]), x @ weight + y[:1])
    expected = x @ weight + y
    close(dense.product(x, weight, y, y), expected)
    with pytest.raises(ValueError, match="Expected"):
        dense.product(x[:, 1:], weight)


def test_fuzzed_patterns_are_refused_or_right(rng):
    accepted = 0
    for _ in range(500):
        matrix, _ = random_matrix(rng, (4, 4), 0.5, np.float64)
        indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        victim = (indptr, indices)[rng.integers(2)]
        victim[rng.integers(len(victim))] = rng.choice([-(2**63), -1, 0, 2, 4, 9, 2**32, 2**62])
        try:
            pattern = Pattern(indptr, indices, (4, 4))
        except ValueError:
            continue
        accepted += 1
        reference = scipy.sparse.csr_array((matrix.data, indices, indptr), shape=(4, 4))
        reference.check_format(full_check=True)
        close(sparse.step(pattern, matrix.data, np.eye(4)), reference.toarray())
    assert 0 < accepted < 250


def test_masks_look_independent(rng):
    ones = np.ones((2000, 64), np.float32)
    seeds = rng.integers(2**62, size=20).tolist()
    kept = np.array([dropout.activate(ones, 0, dropout.Mask.with_rate(0.3, seed)) > 0 for seed in seeds]) - 0.7
    assert abs(kept.mean()) < 5 * (0.21 / kept.size) ** 0.5
    for axis in range(3):
        for lag in (1, 2, 16):
            assert abs((kept * np.roll(kept, lag, axis)).mean()) < 5 * 0.21 / kept.size**0.5


def test_blocks_are_recycled_only_when_nothing_refers_to_them():
    import torch

    def new():
        return blocks.allocate(1000, 64, np.dtype(np.float32))

    with blocks.reusing_blocks():
        survivor = torch.from_numpy(new()[5:])[1:]
        second = new()
        address = second.ctypes.data
        assert not np.shares_memory(second, survivor.numpy())
        del second
        assert new().ctypes.data == address
