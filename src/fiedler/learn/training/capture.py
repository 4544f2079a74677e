"""An epoch as one CUDA graph. On a small graph, launching the kernels takes longer than running them."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, cuda

from ...kernels.devices import uses_triton
from ...kernels.placement import device_of
from ...nn.dropout import draw_seed, seeds_from
from ..tasks.task import Figure
from .stopping import Record


class Figures:
    """An epoch's figures. Those on a device are put side by side there, so that one copy brings them back."""

    def __init__(self, values: dict[str, Figure]) -> None:
        self._values, self._names = values, [name for name, value in values.items() if device_of(value) != "cpu"]
        self._stacked = torch.stack([torch.as_tensor(values[name]) for name in self._names]) if self._names else None

    def read(self) -> Record:
        """It waits for the device."""
        fetched = [] if self._stacked is None else self._stacked.tolist()
        values = self._values | dict(zip(self._names, fetched, strict=True))
        return {name: float(value) for name, value in values.items()}


# From the optimiser's first step count and the factor on its rates, as numbers or tensors, to an epoch's figures.
Epoch = Callable[[Figure, Figure], Figures]


def is_wanted(device: torch.device) -> bool:
    return device.type == "cuda" and uses_triton()


@cache
def _stream_on(device: torch.device) -> cuda.Stream:
    """One for all captures, since cuBLAS keeps a workspace for each stream that it has seen."""
    return cuda.Stream(device)


class CapturedEpoch:
    """An epoch that does the same work on the same tensors every time, with the results of the plain one.

    The first call is plain, which prepares the graph and counts the seeds. The second reads the seeds, the count and
    the factor from the device, which compiles the kernels in that form. The third is recorded, and then replayed.
    Seeds still come from the host's generator, so a checkpoint serves with or without capture.
    """

    def __init__(self, epoch: Epoch, device: torch.device) -> None:
        self._epoch, self._device, self._calls = epoch, device, 0
        self._stream = _stream_on(device)
        self._count, self._factor = (torch.zeros((), dtype=torch.float64, device=device) for _ in range(2))

    def __call__(self, count: Figure, factor: Figure) -> Figures:
        self._calls += 1
        if self._calls == 1:
            return self._count_seeds(count, factor)
        self._seeds.copy_(draw_seed(len(self._seeds)), non_blocking=True)
        self._count.fill_(count)
        self._factor.fill_(factor)
        with cuda.device(self._device):
            if self._calls == 2:
                return self._warm_up()
            if self._calls == 3:
                self._graph = cuda.CUDAGraph()
                with cuda.graph(self._graph, stream=self._stream):
                    self._figures = self._from_device()
            self._graph.replay()
        return self._figures

    def _count_seeds(self, count: Figure, factor: Figure) -> Figures:
        drawn: list[int] = []

        def draw() -> int:
            drawn.append(int(draw_seed()))
            return drawn[-1]

        with seeds_from(draw):
            figures = self._epoch(count, factor)
        self._seeds: Tensor = torch.zeros(len(drawn), dtype=torch.int64, device=self._device)
        return figures

    def _warm_up(self) -> Figures:
        """On the stream that will be captured, so that libraries set themselves up for it beforehand."""
        self._stream.wait_stream(cuda.current_stream())
        with cuda.stream(self._stream):
            figures = self._from_device()
        cuda.current_stream().wait_stream(self._stream)
        return figures

    def _from_device(self) -> Figures:
        with seeds_from(iter(self._seeds.unbind()).__next__):
            return self._epoch(self._count, self._factor)
