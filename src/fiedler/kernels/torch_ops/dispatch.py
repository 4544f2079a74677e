"""Finding and running the kernel for a tensor."""

import functools
import importlib.util
import os
from typing import Any

import torch

from ..devices import uses_triton
from .blocks import working_dtype

# What `triton_ops` has.
FUSED = {
    "sparse": ("step", "transposed_product"),
    "dropout": ("activate", "activate_backward"),
    "attention": ("attend", "attend_backward"),
    "head_dropout": ("product", "weight_gradient", "input_gradient"),
    "loss": ("cross_entropy",),
    "adam": ("update",),
}


def run(module: str, name: str, block: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call the kernel of this name that suits the block, out of autocast's reach."""
    if not isinstance(block, torch.Tensor):
        raise ValueError(f"Expected a NumPy array or a tensor, not {type(block).__name__}.")
    kind = block.device.type
    if torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind):
        with torch.autocast(kind, enabled=False):
            return run(module, name, block, arguments, keywords)
    if name in FUSED.get(module, ()) and working_dtype(block) == torch.float32 and _triton_runs_on(kind):
        with torch.cuda.device_of(block):  # Triton launches on the current device, wherever the tensors are.
            return _find("triton_ops", module, name)(*arguments, **keywords)
    return _find("torch_ops", module, name)(*arguments, **keywords)


def _triton_runs_on(kind: str) -> bool:
    return uses_triton() and (kind == "cuda" or (kind == "cpu" and os.environ.get("TRITON_INTERPRET") == "1"))


@functools.cache
def _find(backend: str, module: str, name: str) -> Any:
    if backend == "triton_ops" and not importlib.util.find_spec("triton"):
        raise ValueError("FIEDLER_CUDA=triton needs the package triton. Install it, or unset FIEDLER_CUDA.")
    return getattr(importlib.import_module(f"..{backend}.{module}", __package__), name)


def check_cuda(device: str) -> None:
    if not torch.cuda.is_available():
        built = torch.backends.cuda.is_built()
        cause = "PyTorch finds no GPU" if built else f"this PyTorch ({torch.__version__}) was built without CUDA"
        cure = "Check the driver and CUDA_VISIBLE_DEVICES" if built else "Install a CUDA build of it"
        raise ValueError(f"The device {device} was asked for, but {cause}. {cure}, or use the device cpu.")
    if int(device.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(f"There is no device {device}. The GPUs here are numbered from 0 to {count - 1}.")
