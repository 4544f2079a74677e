"""Every kernel on every backend, against dense formulas in float64.

Triton's interpreter must be chosen before Triton is imported, so `test_triton.py` runs that backend in a new process.
"""

import importlib.util
import os
from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch.nn import functional

from fiedler.kernels import adam, attention, dense, devices, dropout, head_dropout, loss, reductions, sparse
from fiedler.kernels.dropout import ELU, IDENTITY, RELU, Mask
from fiedler.kernels.pattern import Pattern

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_triton = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs triton, which is for Linux")
TENSOR_BACKENDS = ["cpu-torch", pytest.param("cuda-torch", marks=needs_cuda)]
TENSOR_BACKENDS.append(pytest.param("cuda-triton", marks=[needs_cuda, needs_triton]))
BACKENDS = ["cpu-numba", *TENSOR_BACKENDS]
if INTERPRETED := os.environ.get("TRITON_INTERPRET") == "1":
    BACKENDS = TENSOR_BACKENDS = ["cpu-triton"]

GRAPHS = {  # Rows, columns and shape.
    "nothing": ([], [], (0, 0)),
    "empty": ([], [], (3, 3)),
    "isolated": ([0, 0, 2, 5], [2, 5, 0, 5], (7, 7)),
    "unsorted": ([0, 0, 0, 1, 2, 2], [2, 0, 1, 1, 1, 0], (3, 3)),
    "star": ([*range(1, 18), *[0] * 17], [*[0] * 17, *range(1, 18)], (18, 18)),
    "repeated": ([0, 0, 0, 0, 0, 1, 1], [1, 0, 1, 1, 1, 1, 1], (2, 2)),  # More entries than places.
    "rectangular": ([0, 0, 1, 2, 2], [4, 1, 1, 0, 3], (3, 6)),
}
each_graph = pytest.mark.parametrize("graph", GRAPHS)
each_width = pytest.mark.parametrize("width", [1, 7, 130])
tensors_only = pytest.mark.parametrize("backend", TENSOR_BACKENDS, indirect=True)
MASK = Mask.with_rate(0.3, 2**61 + 12345)


class Backend(NamedTuple):
    device: str
    name: str
    dtype: torch.dtype

    def __call__(self, reference, dtype=None):
        """A float64 tensor as a new block for this backend."""
        if reference is None:
            return None
        block = reference.detach().to(self.device, dtype or self.dtype, copy=True)
        return block.numpy() if self.name == "numba" else block

    def check(self, actual, expected):
        actual, expected = torch.from_numpy(devices.to_host(actual)), expected.detach()
        assert actual.dtype == self.dtype
        scale = np.abs(expected.nan_to_num(0, 0, 0).numpy()).max(initial=1)
        tolerance = 100 * torch.finfo(self.dtype).eps * scale
        torch.testing.assert_close(actual.double(), expected, rtol=0, atol=tolerance, equal_nan=True)


@pytest.fixture(params=BACKENDS)
def backend(request, monkeypatch):
    device, name = request.param.split("-")
    monkeypatch.setenv("FIEDLER_CUDA", "triton" if name == "triton" else "torch")
    if INTERPRETED and "hub" not in request.node.name:  # So that the small star takes three levels.
        monkeypatch.setattr("fiedler.kernels.triton_ops.segments.MAX_LENGTH", 4)
    torch.manual_seed(0)
    return Backend(device, name, torch.float32)


@pytest.fixture(params=["float32"] if INTERPRETED else ["float32", "float64"])  # Triton leaves float64 to PyTorch.
def on(request, backend):
    return backend._replace(dtype=getattr(torch, request.param))


def random(*shape):
    """Numbers that every dtype holds exactly."""
    return torch.randn(shape).bfloat16().half().double()


def pattern_of(rows, columns, shape):
    return Pattern.from_entries(np.array(rows, np.int64), np.array(columns, np.int64), shape)[0]


def ends(pattern):
    return torch.tensor(pattern.rows()).long(), torch.tensor(pattern.indices).long()


def to_dense(pattern, values):
    return values.new_zeros(*pattern.shape, *values.shape[1:]).index_put(ends(pattern), values, accumulate=True)


def check_products(on, pattern, width, given=None):
    (n_rows, n_columns), b = pattern.shape, -3.0 * (pattern.shape[0] == pattern.shape[1])
    values, x, (y, addend) = random(pattern.n_entries), random(n_columns, width), random(2, n_rows, width)
    matrix, (gain, bias) = to_dense(pattern, values), random(2, 1, width)
    frame = on(torch.full((n_rows + 2, width + 2), 7.0))
    terms = (on(term, given) for term in (y, addend, gain, bias))
    sparse.step(pattern, on(values), on(x, given), 2, b, 0.5, *terms, frame[1:-1, 1:-1])
    expected = 2 * matrix @ x + (b * x if b else 0) + 0.5 * y + gain * addend + bias
    on.check(frame, functional.pad(expected, (1, 1, 1, 1), value=7))
    on.check(sparse.transposed_product(pattern, on(values), on(y, given)), matrix.T @ y)
    on.check(sparse.sampled_product(pattern, on(y, given), on(x, given)), (y @ x.T)[ends(pattern)])


@each_graph
@each_width
def test_sparse_products(on, graph, width):
    check_products(on, pattern_of(*GRAPHS[graph]), width)


def test_blocks_may_have_no_columns(backend):
    check_products(backend, pattern_of(*GRAPHS["unsorted"]), 0)


@needs_cuda
@needs_triton
def test_triton_repeats_to_the_last_bit_on_skewed_degrees(monkeypatch, rng):
    monkeypatch.setenv("FIEDLER_CUDA", "triton")
    pattern = pattern_of(*rng.zipf(1.3, (2, 500_000)) % 20_000, (20_000, 20_000))
    values, x = torch.randn(pattern.n_entries, device="cuda"), torch.randn(20_000, 64, device="cuda")

    def results():
        arguments = pattern, attention.Inputs(x, x[:, :8], x[:, 8:16], None), 0.2, MASK
        outputs = attention.attend(*arguments, False)
        gradients = attention.attend_backward(*arguments, outputs, x, None)
        return torch.cat([sparse.step(pattern, values, x), outputs.out, *gradients[:3]], 1)

    fused = results()
    assert all(results().equal(fused) for _ in range(5))
    monkeypatch.setenv("FIEDLER_CUDA", "torch")
    torch.testing.assert_close(fused, results(), rtol=1e-3, atol=0.05)


def test_step_in_place_and_on_strided_blocks(on):
    pattern, values, (x, y) = pattern_of(*GRAPHS["star"]), random(34), random(2, 18, 7)
    product = to_dense(pattern, values) @ x
    on.check(sparse.step(pattern, on(values), x=on(x.T.contiguous()).T), product)
    out = on(y)
    assert sparse.step(pattern, on(values), on(x), c=-1, previous=out, out=out) is out
    on.check(out, product - y)
    on.check(sparse.step(pattern, on(values), on(x), addend=out, out=out), 2 * product - y)
    both = on(torch.cat([x, torch.full_like(x, torch.nan)], 1))
    on.check(sparse.step(pattern, on(values), both[:, :7], previous=both[:, 7:], out=both[:, 7:]), product)


def test_step_refuses_what_does_not_fit(backend):
    on, pattern = backend, pattern_of(*GRAPHS["unsorted"])
    values, x, longer = on(random(6)), on(random(3, 2)), on(random(4, 2))
    for wrong in (
        {"x": longer},
        {"x": x[:, 0]},
        {"x": on(random(3, 2), torch.float64)},
        {"x": x, "out": x},
        {"x": longer[1:], "out": longer[:3]},
        {"x": x, "out": longer},
        {"x": x, "out": on(random(2, 3)).T},
        {"x": x, "c": 1.0},
        {"x": x, "addend": x[:, :1]},
    ):
        with pytest.raises(ValueError, match=r"Expected|overlap|output|previous|axes"):
            sparse.step(pattern, values, **wrong)
    with pytest.raises(ValueError, match="Expected"):
        sparse.step(pattern, values[1:], x)


def check_attention(on, pattern, heads, channels, extras, given=None, spread=1):
    """`extras` are edge scores, dropout, and a gradient to the weights."""
    (n_targets, n_sources), (rows, columns), mask = pattern.shape, ends(pattern), MASK if extras else Mask()
    inputs = [random(n_sources, heads * channels), spread * random(n_sources, heads), random(n_targets, heads)]
    inputs.append(random(len(rows), heads) if extras else None)
    blocks = attention.Inputs(*(on(block, given) for block in inputs))
    outputs = attention.attend(pattern, blocks, 0.2, mask, extras)
    values, sources, targets, edges = leaves = [None if one is None else one.requires_grad_() for one in inputs]
    scores = functional.leaky_relu(sources[columns] + targets[rows] + (edges if extras else 0), 0.2)
    weights = 0 * scores
    for row in range(n_targets):
        weights[rows == row] = scores[rows == row].softmax(0)
    if extras:
        kept = torch.from_numpy(devices.to_host(outputs.weights) != 0)
        assert abs(kept.sum() - 0.7 * kept.numel()) <= 2 * kept.numel() ** 0.5
        on.check(outputs.weights, weights := weights * kept * mask.scale)
    by_head = values.view(n_sources, heads, channels)
    out = torch.einsum("tsh,shc->thc", to_dense(pattern, weights), by_head).flatten(1)
    on.check(outputs.out, out)

    to_out, to_weights = random(*out.shape), random(*weights.shape) if extras else None
    ((out * to_out).sum() + ((weights * to_weights).sum() if extras else 0)).backward()
    gradients = attention.attend_backward(pattern, blocks, 0.2, mask, outputs, on(to_out, given), on(to_weights))
    assert (gradients.edge_scores is not None) == extras
    for gradient, leaf in zip(gradients[: 3 + extras], leaves, strict=False):
        on.check(gradient, leaf.grad)


@each_graph
@pytest.mark.parametrize(("heads", "channels", "extras"), [(1, 1, False), (3, 7, True), (1, 130, False)])
def test_attention(on, graph, heads, channels, extras):
    check_attention(on, pattern_of(*GRAPHS[graph]), heads, channels, extras)


def test_attention_survives_scores_whose_exponentials_overflow(backend):
    check_attention(backend, pattern_of(*GRAPHS["repeated"]), 3, 7, False, spread=4096)


def test_a_hub_with_thousands_of_entries(backend, rng):
    pattern = pattern_of(np.r_[[0] * 4200, 2], rng.integers(30, size=4201), (3, 30))
    check_products(backend, pattern, 1)
    check_attention(backend, pattern, 1, 1, False)


@tensors_only
@pytest.mark.parametrize("given", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_autocast_and_half_precision_give_float32(backend, given):
    pattern, x = pattern_of(*GRAPHS["repeated"]), random(7, 7)
    with torch.autocast(backend.device, torch.float16):
        check_products(backend, pattern, 7, given)
        check_attention(backend, pattern, 2, 4, True, given)
        backend.check(dense.product(backend(x, given), backend(x)), x @ x)
        backend.check(dropout.activate(backend(x, given), ELU, Mask()), functional.elu(x))


@pytest.mark.parametrize(("n_rows", "width"), [(0, 7), (1, 1), (23, 7), (23, 130)])
def test_dense_products(on, n_rows, width):
    x, weight, y, row = random(n_rows, 50), random(width, 50), random(n_rows, width), random(1, width)
    on.check(dense.product(on(x), on(weight).T), x @ weight.T)
    on.check(dense.product(on(x), on(weight).T, on(row)), x @ weight.T + row)
    out = on(y)
    dense.product(on(x.T.contiguous()).T, on(weight).T, out, out)
    on.check(out, x @ weight.T + y)
    on.check(dense.transposed_product(on(x), on(y)), x.T @ y)
    with pytest.raises(ValueError, match="Expected"):
        dense.product(on(x)[:, 1:], on(weight).T)


def kept_by(mask, shape):
    """The hash, in Python's integers."""

    def keeps(counter):
        key, bits = divmod(counter, 2**32)
        for shift, multiplier in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
            bits = ((bits ^ bits >> shift) * multiplier ^ key) % 2**32
        return bits >= mask.threshold

    return torch.tensor([keeps(mask.seed + k) for k in range(np.prod(shape))], dtype=torch.bool).view(shape)


@pytest.mark.parametrize("activation", [IDENTITY, RELU, ELU])
@pytest.mark.parametrize("mask", [Mask(), MASK, Mask.with_rate(0.7, 2**32 - 64), Mask.with_rate(1, 1)])
def test_dropout(on, activation, mask):
    x, gradient = random(9, 130).requires_grad_(), random(9, 130)
    expected = [torch.clone, torch.relu, functional.elu][activation](x) * kept_by(mask, x.shape) * mask.scale
    expected.backward(gradient)
    on.check(out := dropout.activate(on(x), activation, mask), expected)
    on.check(dropout.activate(on(x)[2:], activation, mask.skip(260)), expected[2:])
    on.check(dropout.activate(on(x)[:0], activation, mask), expected[:0])
    result = on(gradient)
    dropout.activate_backward(result, out, activation, mask, result)
    on.check(result, x.grad)


def test_activations_are_accurate_and_keep_nan(on):
    x = torch.tensor([*-np.geomspace(1e-6, 2000, 3000), 0, 3, -np.inf, np.inf, np.nan]).to(on.dtype).double()
    elu, relu = (devices.to_host(dropout.activate(on(x), kind, Mask())) for kind in (ELU, RELU))
    np.testing.assert_allclose(elu, functional.elu(x), rtol=0, atol=2 * torch.finfo(on.dtype).eps)
    np.testing.assert_array_equal(relu, x.relu())


@tensors_only
def test_a_seed_on_the_device_gives_the_same_mask(backend, monkeypatch):
    monkeypatch.setattr("fiedler.kernels.torch_ops.dropout.STRETCH", 100)
    mask, x = MASK._replace(seed=torch.tensor(MASK.seed, device=backend.device)), random(50, 7)
    expected = x * kept_by(MASK.skip(5), x.shape) * MASK.scale
    backend.check(dropout.activate(backend(x), IDENTITY, mask.skip(5)), expected)


@pytest.mark.parametrize("graph", [None, "empty", "repeated", "rectangular"])
def test_head_dropout(on, graph):
    pattern = graph and pattern_of(*GRAPHS[graph])
    (n_rows, inner), heads = pattern.shape if graph else (20, 9), 3
    x, weight = random(pattern.n_entries) if graph else random(n_rows, inner), random(inner, 21)
    # With weights of one, the gradient from one column of a head is that head's mask.
    probes = (on(torch.eye(21)[7 * head].repeat(n_rows, 1)) for head in range(heads))
    masks = [head_dropout.input_gradient(pattern, on(x), on(torch.ones(inner, 21)), p, heads, MASK) for p in probes]
    kept = torch.from_numpy(np.stack([devices.to_host(mask) != 0 for mask in masks], -1))
    assert abs(kept.sum() - 0.7 * kept.numel()) <= 2 * kept.numel() ** 0.5
    assert graph or not kept[..., 0].equal(kept[..., 1])
    seen = x.requires_grad_()[..., None] * kept * MASK.scale
    by_head = weight.requires_grad_().view(inner, heads, 7)
    out = torch.einsum("nih,ihc->nhc", to_dense(pattern, seen) if graph else seen, by_head).flatten(1)
    out.backward(gradient := random(n_rows, 21))
    on.check(head_dropout.product(pattern, on(x), on(weight), heads, MASK), out)
    on.check(head_dropout.weight_gradient(pattern, on(x), on(gradient), heads, MASK), weight.grad)
    on.check(head_dropout.input_gradient(pattern, on(x), on(weight), on(gradient), heads, MASK), x.grad)


@each_width
def test_reductions_with_ties_and_an_empty_group(on, width):
    owners = torch.tensor([3, 0, 3, 3, 1, 0, 3])
    groups, x = pattern_of(owners.tolist(), range(7), (4, 7)), random(7, width).round().requires_grad_()
    parts = [x[owners == group] if group != 2 else 0 * x[:1] for group in range(4)]
    sums, maxima = torch.stack([part.sum(0) for part in parts]), torch.stack([part.amax(0) for part in parts])
    actual = reductions.reduce(groups, on(x), True, True)
    on.check(actual[0], sums)
    on.check(actual[1], maxima)
    to_sums, to_maxima = random(2, 4, width)
    maxima.backward(to_maxima)
    on.check(reductions.reduce_backward(groups, None, None, on(to_sums), None), to_sums[owners])
    on.check(reductions.reduce_backward(groups, on(x), actual[1], None, on(to_maxima)), x.grad)
    on.check(reductions.reduce_backward(groups, on(x), actual[1], on(to_sums), on(to_maxima)), x.grad + to_sums[owners])


@each_width
def test_cross_entropy(on, rng, width):
    scores = (32 * random(50, width)).requires_grad_()
    rows, classes = rng.permutation(50)[:20], rng.integers(width, size=20)
    expected = functional.cross_entropy(scores[rows], torch.tensor(classes))
    expected.backward()
    value, accuracy, gradient = loss.cross_entropy(on(scores), loss.Targets(rows, classes, (50, width)), True)
    assert float(value) == pytest.approx(expected.item())
    assert float(accuracy) == pytest.approx(np.mean(scores[rows].argmax(1).numpy() == classes))
    on.check(gradient, scores.grad)


@pytest.mark.parametrize("rmsprop", [False, True])
def test_adam(on, rmsprop):
    parameter = random(1, 37).requires_grad_()
    weights, moments = on(parameter), on(torch.zeros(2, 37))
    optimizer = (torch.optim.RMSprop if rmsprop else torch.optim.Adam)([parameter], lr=0.125, weight_decay=0.01)
    for count in range(1, 20):
        parameter.grad, settings = random(1, 37), (count, 0.125)
        if on.name != "numba" and count % 2:
            settings = [torch.tensor(number, device=on.device) for number in settings]
        adam.update(weights, on(parameter.grad), moments, *settings, 0.01, rmsprop)
        optimizer.step()
    on.check(weights, parameter)


def test_block_helpers(on):
    block = on(x := random(3, 4))
    on.check(devices.concatenate([block, devices.zeros_like(block, 3, 1)], 1), functional.pad(x, (0, 1)))
    assert devices.allocate_like(block, 2, 5).shape == (2, 5)
    assert devices.to_host(devices.contiguous(block.T)).flags.c_contiguous
    devices.copy(block)[:] = 0
    host = np.broadcast_to(devices.to_host(block)[::-1], (3, 4))  # Read-only, with a negative stride.
    on.check(block + devices.beside(host, block), x + x.flip(0))
