"""The optimiser of a network's recipe, on the fused kernel."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn

from ...kernels import adam, tape
from ...kernels.blocks import aligned_at
from ...kernels.devices import Block, concatenate, copy, zeros_like
from ...kernels.placement import device_of, dot, in_memory_order, moved
from ...kernels.tape import recorded
from ...models import Optimization
from ...nn.bridge import array, tensor_of
from ..tasks.task import Figure

Snapshot = tuple[Figure, list[Block]]


class _Group:
    """Parameters with one decay and one rate. They move into one row, so that one kernel updates them all."""

    def __init__(self, parameters: list[torch.nn.Parameter], decay: float, rate: float) -> None:
        self.parameters, self.decay, self.rate = parameters, decay, rate
        weights, sizes = concatenate([_memory(one) for one in parameters]), [one.numel() for one in parameters]
        if parameters[0].is_cpu:  # A product with a weight whose rows straddle cache lines takes half as long again.
            weights = aligned_at(weights, sum(sizes[: sizes.index(max(sizes))]))
        self.weights = weights[None]
        self.moments = zeros_like(self.weights, 2, self.weights.shape[1])
        parts = tensor_of(self.weights[0]).split(sizes)
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.data = part.as_strided(parameter.shape, parameter.stride())

    def take_gradient(self) -> Block:
        """The gradients as one row, after which they are cleared. Autograd lays each out like its parameter."""
        parts = [_memory(torch.zeros_like(one) if one.grad is None else one.grad) for one in self.parameters]
        for parameter in self.parameters:
            parameter.grad = None
        return (parts[0] if len(parts) == 1 else concatenate(parts))[None]


class Optimizer:
    """`torch.optim.Adam` or `RMSprop`, with the weight decay and the rate that the network gives each parameter."""

    def __init__(self, network: nn.Module, recipe: Optimization) -> None:
        members, own = defaultdict(list), getattr(network, "decay_and_rate", None)
        for name, parameter in network.named_parameters():
            if parameter.requires_grad:
                members[own(name) if own else (recipe.weight_decay, recipe.lr)].append(parameter)
        self._groups = [_Group(parameters, *treatment) for treatment, parameters in members.items()]
        # Running statistics belong with the weights of the epoch that is kept.
        self._buffers, self._rmsprop = network.buffers, recipe.optimizer == "rmsprop"
        # The steps so far, and the factor on the rates. In an epoch that is captured, they are tensors with no axes.
        self.count: Figure = 0
        self.factor: Figure = 1.0

    def step(self) -> None:
        """Apply the parameters' gradients, and clear them."""
        recorded(self._update, *(group.take_gradient() for group in self._groups))

    def _update(self, *gradients: Block) -> None:
        self.count = self.count + 1
        for group, gradient in zip(self._groups, gradients, strict=True):
            blocks = group.weights, gradient, group.moments
            adam.update(*blocks, self.count, self.factor * group.rate, group.decay, self._rmsprop)

    def penalty(self) -> Figure:
        """The term that the weight decay adds to the loss. On a device or a tape it is a tensor."""
        if tape.current.get() is not None:
            recorded(lambda out: out.fill(self.penalty()), out := np.empty(()))
            return tensor_of(out)
        groups = [group for group in self._groups if group.decay]
        return sum(group.decay * dot(group.weights, group.weights) for group in groups) / 2

    def snapshot(self, with_moments: bool) -> Snapshot:
        """A copy of the weights, and of what the optimiser needs to go on from them."""
        return self.count, [copy(block) for block in self._blocks()[: None if with_moments else -len(self._groups)]]

    def restore(self, snapshot: Snapshot) -> None:
        self.count, copies = snapshot
        for block, saved in zip(self._blocks(), copies, strict=False):
            block[:] = moved(saved, device_of(block))

    def _blocks(self) -> list[Block]:
        buffers = [
            array(buffer.view(-1))
            for buffer in self._buffers()
            if buffer.layout == torch.strided and buffer.is_contiguous()
        ]
        return [group.weights for group in self._groups] + buffers + [group.moments for group in self._groups]


def _memory(tensor: Tensor) -> Block:
    """The values as they lie in memory."""
    return in_memory_order(array(tensor))
