"""Choosing a device, and what a CUDA graph needs of the kernels."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from fiedler.kernels import adam, attention, dense, devices, dropout, head_dropout, loss, reductions, sparse
from fiedler.kernels.pattern import Pattern
from fiedler.kernels.torch_ops.pattern import pointers

NODES, ENTRIES, HEADS, WIDTH = 40, 3000, 2, 64


@pytest.mark.parametrize("name", ["gpu", "mps", "cuda:", "cuda:-1", "CPU", "", None])
def test_unknown_devices_are_refused(name):
    with pytest.raises(ValueError, match="Unknown device"):
        devices.check_device(name)


def test_missing_gpus_are_explained(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="or use the device cpu"):
        devices.check_device(torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert devices.check_device("cuda:1") == "cuda:1"
    with pytest.raises(ValueError, match="from 0 to 1"):
        devices.check_device("cuda:2")
    monkeypatch.setenv("FIEDLER_CUDA", "trition")
    with pytest.raises(ValueError, match="must be torch or triton"):
        devices.check_device("cuda")


def test_blocks_in_different_places_are_refused():
    for weight in np.ones((2, 2), np.float32), torch.ones(2, 2, device="meta"):
        with pytest.raises(ValueError, match="Expected a tensor on cpu"):
            dense.product(torch.ones(2, 2), weight)


def test_indices_are_copied_once_and_die_with_their_pattern():
    pattern = Pattern(np.arange(3), np.arange(2), (2, 2))
    with torch.inference_mode():
        sparse.step(pattern, torch.ones(2), torch.ones(2, 1))
    copy = weakref.ref(pointers(pattern, torch.device("cpu")))
    assert not copy().is_inference()
    assert b"torch" not in pickle.dumps(pattern)
    del pattern
    gc.collect()
    assert copy() is None


def make_epoch(device):
    """A function that uses every kernel and advances its own seed and count, and the weights that it changes."""
    rng = np.random.default_rng(0)
    pattern = Pattern.from_entries(*rng.integers(NODES, size=(2, ENTRIES)), (NODES, NODES))[0]
    groups = Pattern.from_entries(np.arange(NODES) % 3, np.arange(NODES), (3, NODES))[0]
    targets = loss.Targets(np.arange(10), np.arange(10), (NODES, WIDTH))
    shapes = (ENTRIES,), (NODES, WIDTH), (2, NODES * WIDTH), ()
    values, weights, moments, rate = (torch.tensor(rng.random(shape) / 50).float().to(device) for shape in shapes)
    count = torch.zeros((), dtype=torch.int64, device=device)

    def epoch():
        mask = dropout.Mask.with_rate(0.5, count.add_(1) << 40)
        x = sparse.step(pattern, values, head_dropout.product(pattern, values, weights, HEADS, mask), b=1)
        x = dropout.activate(x, dropout.ELU, mask)
        arguments = pattern, attention.Inputs(x, x[:, :HEADS], x[:, -HEADS:], None), 0.2, mask
        outputs = attention.attend(*arguments, False)
        gradient = loss.cross_entropy(outputs.out, targets, True)[2]
        gradient = attention.attend_backward(*arguments, outputs, gradient, None).values
        gradient = dropout.activate_backward(gradient, x, dropout.ELU, mask)
        sums, maxima = reductions.reduce(groups, x, True, True)
        gradient += reductions.reduce_backward(groups, x, maxima, sums, sums) / 1000
        gradient = head_dropout.weight_gradient(pattern, values, gradient, HEADS, mask)
        gradient = dense.product(gradient, dense.transposed_product(x, x), gradient)
        adam.update(weights.view(1, -1), gradient.view(1, -1), moments, count, rate, 0.01)

    return epoch, weights


def test_tensors_are_never_read_by_the_host_nor_edges_by_channels_in_size():
    names, sizes = set(), [0]

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
            result = operation(*arguments, **keywords or {})
            names.add(operation.overloadpacket.__name__)
            assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags)
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    epoch, _ = make_epoch("cpu")
    epoch()
    with Watch():
        epoch()
    assert "sparse_sampled_addmm" in names
    assert "lift_fresh" not in names  # A tensor made from host data.
    assert max(sizes) <= 2 * ENTRIES * HEADS  # The hash sees a counter as two words.


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("backend", ["torch", "triton"])
def test_a_replayed_cuda_graph_matches_the_cpu(backend, monkeypatch):
    pytest.importorskip(backend)
    monkeypatch.setenv("FIEDLER_CUDA", backend)
    (epoch, weights), (reference, expected) = make_epoch("cuda"), make_epoch("cpu")
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        epoch()
    with torch.cuda.graph(graph, stream=stream):
        epoch()
    for _ in range(3):
        graph.replay()
    for _ in range(4):
        reference()
    torch.testing.assert_close(weights.cpu(), expected, rtol=1e-3, atol=1e-5)
