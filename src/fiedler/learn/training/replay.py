"""An epoch on the CPU as a list of calls. On a small graph, arranging the kernels takes longer than running them."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tag, Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ...kernels.blocks import allocate, current_pool
from ...kernels.runtime import launcher
from ...kernels.tape import Launch, Tape, recording
from ...nn.dropout import draw_seed, seeds_from
from ..tasks.task import Figure
from .capture import Epoch, Figures
from .optimizer import Optimizer

# Recording and checking cost about four epochs. One that works on more memory than this is nearly all kernels.
MIN_EPOCHS, MAX_BYTES = 20, 1 << 26
# Between the kernels of a replay, threads are still awake, so less work repays them.
MIN_PARALLEL_WORK = 25_000
# Threads stall one another when another program has a core. Once they have lost the time that they lately saved,
# they rest for this many times the loss. Results do not depend on them.
REST, MAX_SAVED_SECONDS = 20, 0.02

_UNREPEATABLE = {Tag.nondeterministic_seeded, Tag.data_dependent_output, Tag.dynamic_output_shape}
_aten = torch.ops.aten
# These have no form that writes to a given tensor, and are quicker as a copy.
_COPIES = {_aten._to_copy.default, _aten.clone.default}
_CONSTANTS = {_aten.ones_like.default, _aten.new_ones.default, _aten.zeros.default, _aten.eye.default}
_EMPTY = {_aten.new_empty_strided.default, _aten.empty.memory_format}

Steps = list[Callable[[], object]]


class ReplayedEpoch:
    """An epoch that does the same work on the same memory every time, with exactly the results of the plain one.

    The first call is plain, which prepares the graph. The second is recorded. The record is used only if a trial
    epoch from it equals a plain one to the last bit, so work that a tape cannot see costs speed and nothing else.
    """

    def __init__(self, epoch: Epoch, optimizer: Optimizer) -> None:
        self._epoch, self._optimizer, self._calls = epoch, optimizer, 0
        self._threaded: Steps = []
        self._serial_seconds = self._saved = self._threads_from = 0.0

    def __call__(self, count: Figure, factor: Figure) -> Figures:
        self._calls += 1
        if self._calls == 2 and sum(len(memory) for memory, _ in current_pool()) <= MAX_BYTES:
            return self._record(count, factor)
        if not self._threaded:
            return self._epoch(count, factor)
        seeds, started = draw_seed(self._tape.n_seeds).tolist(), time.perf_counter()
        with_threads = started >= self._threads_from
        self._replay(self._threaded if with_threads else self._serial, seeds, count, factor)
        seconds = time.perf_counter() - started
        if with_threads:
            saved = min(self._saved + self._serial_seconds - seconds, MAX_SAVED_SECONDS)
            self._saved, self._threads_from = max(saved, 0), started - REST * saved
        else:
            self._serial_seconds = min(seconds, self._serial_seconds)
        return self._figures

    def _replay(self, steps: Steps, seeds: list[int], count: Figure, factor: Figure) -> None:
        self._optimizer.count, self._optimizer.factor = count, factor
        self._tape.reseed(seeds)
        for step in steps:
            step()

    def _record(self, count: Figure, factor: Figure) -> Figures:
        tape = self._tape = Tape(current_pool())
        with recording(tape), seeds_from(lambda: tape.seed(watcher.draw())), _Watcher(tape) as watcher:
            self._figures = self._epoch(count, factor)
        figures = Figures(dict(self._figures.read()))
        threaded, self._serial = [
            [launcher(*step[:3], step.work >= least) if isinstance(step, Launch) else step for step in tape.steps]
            for least in (MIN_PARALLEL_WORK, np.inf)
        ]
        if watcher.can_replay and self._agrees(factor):
            self._threaded = threaded
            tape.take_memory()
        else:
            del self._tape, self._figures, self._serial
        return figures

    def _agrees(self, factor: Figure) -> bool:
        """The replay goes first, so that it cannot find the plain epoch's results in a block."""
        optimizer, seeds = self._optimizer, np.random.default_rng(0).integers(2**62, size=self._tape.n_seeds).tolist()
        before = optimizer.snapshot(with_moments=True)
        started = time.perf_counter()
        self._replay(self._serial, seeds, before[0], factor)
        self._serial_seconds = time.perf_counter() - started
        figures, (_, blocks) = self._figures.read(), optimizer.snapshot(with_moments=True)
        optimizer.restore(before)
        with seeds_from(iter(seeds).__next__):
            agrees = self._epoch(before[0], factor).read() == figures
        agrees &= all(map(np.array_equal, blocks, optimizer.snapshot(with_moments=True)[1]))
        optimizer.restore(before)
        return agrees


class _Watcher(TorchDispatchMode):
    """Puts PyTorch's own operations on the tape, those of autograd included."""

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self._tape, self.can_replay = tape, not torch.is_autocast_enabled("cpu")  # NumPy has no bfloat16.

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports the compiler, which takes a second."""
        return False

    def draw(self) -> int:
        with torch._C._DisableTorchDispatch():
            return int(draw_seed())

    def __torch_dispatch__(self, op: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if op.is_view or Tag.inplace_view in op.tags or op is _aten._unsafe_view.default:
            return result
        self.can_replay &= _UNREPEATABLE.isdisjoint(op.tags)
        if not self.can_replay or isinstance(result, int):  # Such a number is about shapes.
            return result
        args, kwargs = _each(self._held, args), {name: _each(self._held, one) for name, one in (kwargs or {}).items()}
        if op._schema.is_mutable:
            self._tape.steps.append(partial(op, *args, **kwargs))
            return result
        result = _each(_in_pool, result)
        if op in _EMPTY:
            return result
        outs, (writer, names) = _each(self._held, _listed(result)), _writer(op)
        if op in _COPIES or op in _CONSTANTS:
            self._tape.steps.append(partial(outs[0].copy_, args[0] if op in _COPIES else result.clone()))
        elif len(names) == len(outs) and all(out is not None for out in outs):
            self._tape.steps.append(partial(writer, *args, **kwargs, **dict(zip(names, outs, strict=True))))
        else:
            self._tape.steps.append(partial(_copy_results, partial(op, *args, **kwargs), outs))
        return result

    def _held(self, tensor: Tensor) -> Tensor:
        return torch.from_numpy(self._tape.held(tensor.numpy(force=True)))


def _each(function: Callable[[Tensor], Tensor], value: Any) -> Any:
    """The function applied to every tensor in an argument or a result."""
    if isinstance(value, list | tuple):
        return type(value)([_each(function, one) for one in value])
    return function(value) if isinstance(value, Tensor) else value


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


def _in_pool(tensor: Tensor) -> Tensor:
    """A copy with the same layout, in memory that is recycled."""
    values = tensor.numpy()
    copy = np.ndarray(values.shape, values.dtype, allocate(1, values.size, values.dtype), 0, values.strides)
    copy[...] = values
    return torch.from_numpy(copy)


@cache
def _writer(op: Any) -> tuple[Any, list[str]]:
    """The form of an operation that writes to given tensors, and their names. There may be none."""
    own = [(argument.name, argument.type) for argument in op._schema.arguments]
    for other in (getattr(op.overloadpacket, name) for name in op.overloadpacket.overloads()):
        arguments = other._schema.arguments
        if other is not op and [(argument.name, argument.type) for argument in arguments if not argument.is_out] == own:
            return other, [argument.name for argument in arguments if argument.is_out]
    return None, []


def _copy_results(work: Callable[[], Any], outs: list[Tensor | None]) -> None:
    for out, result in zip(outs, _listed(work()), strict=True):
        if out is not None:
            out.copy_(result)
