"""An accelerator without the hardware.

PyTorch's "meta" tensors have a device, shapes and strides, but no values. Here each gets hidden host memory, and every
operation runs on that. Like a card, the device refuses NumPy and tensors from elsewhere. It counts copies and waits,
and it can record operations and replay them as a CUDA graph does.
"""

import sys
from collections import Counter
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from fiedler.kernels.devices import check_device
from fiedler.learn.training import capture

DEVICE = "meta"
aten = torch.ops.aten
COPIES = aten._to_copy, aten.copy_
INDEXING = aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_
# The host needs a value from these, if only for the size of the result.
WAITING = aten._local_scalar_dense, aten.equal, aten.nonzero, aten.masked_select, aten._unique2, aten.bincount


def is_there(value):
    return isinstance(value, torch.Tensor) and value.is_meta


def on_storage(storage, like):
    tensor = torch.empty(0, dtype=like.dtype, device=storage.device)
    return tensor.set_(storage, like.storage_offset(), like.shape, like.stride())


def memory_of(tensor):
    """Memory that no operation has filled holds NaN."""
    storage = tensor.untyped_storage()
    if not hasattr(storage, "memory"):
        storage.memory = torch.UntypedStorage(storage.nbytes()).fill_(255)
    return storage.memory


def values_of(tensor):
    return tensor if tensor.layout == torch.strided else tensor.values()


class Simulator(TorchDispatchMode):
    """`counts` has the "uploads", the "waits" of the host for the device, and the "replays" of graphs."""

    def __init__(self):
        super().__init__()
        self.counts, self.graph = Counter(), None

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        given = [leaf for leaf in tree_leaves((arguments, keywords)) if isinstance(leaf, torch.Tensor)]
        there = [tensor for tensor in given if tensor.is_meta]
        target = keywords.get("device") or (arguments[0].device if operation is aten.copy_.default else None)
        stays = bool(there) if target is None else torch.device(target).type == DEVICE
        if not (there or stays) or torch.Tag.inplace_view in operation.tags:
            return operation(*arguments, **keywords)
        if torch.is_inference_mode_enabled():  # Autograd has then not split the operation into basic ones.
            with self:
                if (results := operation.decompose(*arguments, **keywords)) is not NotImplemented:
                    return results
        self._account(operation, arguments, keywords, given, stays)

        hidden = {
            id(one): on_storage(memory_of(one), one) if one.layout == torch.strided else one.hidden for one in there
        }
        if keywords.get("device"):
            keywords["device"] = torch.device("cpu")
        arguments, keywords = tree_map(lambda leaf: hidden.get(id(leaf), leaf), (arguments, keywords))
        if self.graph:
            self.graph.protect(hidden.values())
        results = operation(*arguments, **keywords)
        if (
            operation.overloadpacket in (aten.empty, aten.new_empty, aten.empty_like)
            and results.layout == torch.strided
        ):
            results.untyped_storage().fill_(255)
        if self.graph:
            self.graph.steps.append((operation, arguments, keywords, results))
        return tree_map(lambda result: self._shown(result, there, hidden), results) if stays else results

    def _account(self, operation, arguments, keywords, given, stays):
        kind, from_host = operation.overloadpacket, [tensor for tensor in given if not tensor.is_meta]
        if kind in COPIES and from_host:
            self._count("uploads" if stays else "downloads")
            if not (keywords.get("non_blocking") or arguments[2:] == (True,)):
                self._count("waits")
        elif kind in COPIES and not stays:
            self._count("downloads", "waits")
        elif kind in INDEXING and is_there(arguments[0]):
            if any(index is not None and (index.dtype == torch.bool or not index.is_meta) for index in arguments[1]):
                self._count("waits")
        elif any(tensor.dim() for tensor in from_host) and kind not in (aten.new_empty, aten.new_zeros):
            raise RuntimeError(f"{operation} was given tensors on two devices.")
        elif kind in WAITING:
            self._count("waits")

    def _count(self, *events):
        if self.graph:
            raise RuntimeError(f"A graph cannot capture {events[0]}.")
        self.counts.update(events)

    def _shown(self, result, there, hidden):
        """The device's tensor for a result, which is an argument or a view of one if the result is."""
        if not isinstance(result, torch.Tensor):
            return result
        for tensor in there:
            if hidden[id(tensor)] is result:
                return tensor
        if result.layout != torch.strided:
            shown = result.to(DEVICE)
            shown.hidden = result
            return shown
        memory = result.untyped_storage()
        for tensor in there:
            if tensor.layout == torch.strided and memory_of(tensor) is memory:
                with torch.inference_mode(tensor.is_inference()):
                    return on_storage(tensor.untyped_storage(), result)
        storage = torch.UntypedStorage(memory.nbytes(), device=DEVICE)
        storage.memory = memory
        return on_storage(storage, result)


class Graph:
    """Operations with their very memory and numbers. Recording changes nothing, and a replay runs no other code."""

    def __init__(self, simulator):
        self.simulator, self.steps, self._before = simulator, [], {}

    def protect(self, tensors):
        for memory in (values_of(tensor).untyped_storage() for tensor in tensors):
            if memory not in self._before:
                self._before[memory] = memory.clone()

    @contextmanager
    def recording(self, stream):
        self.simulator.graph = self
        try:
            yield
        finally:
            self.simulator.graph = None
        for memory, before in self._before.items():
            memory.copy_(before)

    @torch.no_grad()
    def replay(self):
        self.simulator.counts["replays"] += 1
        for operation, arguments, keywords, results in self.steps:
            again = operation(*arguments, **keywords)
            for old, new in zip(tree_leaves(results), tree_leaves(again), strict=True):
                if isinstance(old, torch.Tensor) and values_of(old).data_ptr() != values_of(new).data_ptr():
                    values_of(old).copy_(values_of(new))


@contextmanager
def simulated(patch):
    """Run with the device. `patch` is pytest's `monkeypatch`."""
    simulator, address = Simulator(), torch.Tensor.data_ptr

    def data_ptr(tensor):
        if not tensor.is_meta:
            return address(tensor)
        return memory_of(tensor).data_ptr() + tensor.storage_offset() * tensor.itemsize

    def check(name):
        return DEVICE if str(name) == DEVICE else check_device(name)

    patch.setattr(torch.Tensor, "data_ptr", data_ptr, raising=False)
    for name, module in list(sys.modules.items()):
        if name.startswith("fiedler.") and vars(module).get("check_device") is check_device:
            patch.setattr(module, "check_device", check)
    stream = SimpleNamespace(wait_stream=lambda other: None)
    cuda = SimpleNamespace(
        Stream=lambda _: stream, current_stream=lambda: stream, stream=nullcontext, device=nullcontext
    )
    cuda.CUDAGraph, cuda.graph = lambda: Graph(simulator), Graph.recording
    patch.setattr(capture, "cuda", cuda)
    with simulator:
        yield simulator
