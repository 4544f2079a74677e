"""An epoch on the CPU as a list of calls. On a small graph, arranging the kernels takes longer than running them."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tag, Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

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
MIN_PARALLEL_WORK = 15_000
# The slower way to run, with threads or without, is tried again once the other has had this many times its time.
RETRY_AFTER = 30


class ReplayedEpoch:
    """An epoch that does the same work on the same memory every time, with exactly the results of the plain one.

    The first call is plain, which prepares the graph. The second is recorded. The record is used only if a trial
    epoch from it equals a plain one to the last bit, so work that a tape cannot see costs speed and nothing else.
    """

    def __init__(self, epoch: Epoch, optimizer: Optimizer) -> None:
        self._epoch, self._optimizer, self._calls = epoch, optimizer, 0
        self._ways: list[list[Callable[[], object]]] = []
        # For the way with threads and the one without: the seconds that it last took, and when it is due again.
        self._seconds, self._due = [0.0, 0.0], [0.0, 0.0]

    def __call__(self, count: Figure, factor: Figure) -> Figures:
        self._calls += 1
        if self._calls == 2 and sum(len(memory) for memory, _ in current_pool()) <= MAX_BYTES:
            return self._record(count, factor)
        if not self._ways:
            return self._epoch(count, factor)
        # Threads stall one another when another program has a core. Results do not depend on them.
        started, way = time.perf_counter(), int(self._seconds[1] < self._seconds[0])
        way = 1 - way if started > self._due[1 - way] else way
        self._replay(self._ways[way], draw_seed(self._tape.n_seeds).tolist(), count, factor)
        self._seconds[way] = time.perf_counter() - started
        self._due[way] = started + RETRY_AFTER * self._seconds[way]
        return self._figures

    def _replay(self, steps: list[Callable[[], object]], seeds: list[int], count: Figure, factor: Figure) -> None:
        self._optimizer.count, self._optimizer.factor = count, factor
        self._tape.reseed(seeds)
        for step in steps:
            step()

    def _record(self, count: Figure, factor: Figure) -> Figures:
        tape = self._tape = Tape(current_pool())
        with recording(tape), seeds_from(lambda: tape.seed(watcher.draw())), _Watcher(tape) as watcher:
            self._figures = self._epoch(count, factor)
        figures = Figures(dict(self._figures.read()))
        ways = [
            [launcher(*step[:3], step.work >= least) if isinstance(step, Launch) else step for step in tape.steps]
            for least in (MIN_PARALLEL_WORK, np.inf)
        ]
        if watcher.can_replay and self._agrees(ways[1], factor):
            self._ways = ways
            tape.take_memory()
        else:
            del self._tape, self._figures
        return figures

    def _agrees(self, steps: list[Callable[[], object]], factor: Figure) -> bool:
        """The replay goes first, so that it cannot find the plain epoch's results in a block."""
        optimizer, seeds = self._optimizer, np.random.default_rng(0).integers(2**62, size=self._tape.n_seeds).tolist()
        before = optimizer.snapshot(with_moments=True)
        self._replay(steps, seeds, before[0], factor)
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
        self._tape, self.can_replay = tape, True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports the compiler, which takes a second."""
        return False

    def draw(self) -> int:
        with torch._C._DisableTorchDispatch():
            return int(draw_seed())

    def __torch_dispatch__(self, op: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if op.is_view or Tag.inplace_view in op.tags or op is torch.ops.aten._unsafe_view.default:
            return result
        if {Tag.nondeterministic_seeded, Tag.data_dependent_output, Tag.dynamic_output_shape} & set(op.tags):
            self.can_replay = False
            return result
        args, kwargs = tree_map_only(Tensor, self._held, (args, kwargs or {}))
        if op._schema.is_mutable:
            self._tape.steps.append(partial(op, *args, **kwargs))
            return result
        result = tree_map_only(Tensor, _in_pool, result)
        outs, (writer, names) = tree_leaves(tree_map_only(Tensor, self._held, result)), _writer(op)
        if len(names) == len(outs) and None not in outs:
            self._tape.steps.append(partial(writer, *args, **kwargs, **dict(zip(names, outs, strict=True))))
        else:
            self._tape.steps.append(partial(_copy_results, partial(op, *args, **kwargs), outs))
        return result

    def _held(self, tensor: Tensor) -> Tensor:
        return torch.from_numpy(self._tape.held(tensor.numpy(force=True)))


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
    results = work()
    for out, result in zip(outs, [results] if isinstance(results, Tensor) else results, strict=True):
        if out is not None:
            out.copy_(result)
