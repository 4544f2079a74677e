"""Finding and running the kernel for a tensor."""

import functools
import importlib
from typing import Any

import torch


def run(module: str, name: str, block: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call the kernel of this name that suits the block, out of autocast's reach."""
    if not isinstance(block, torch.Tensor):
        raise ValueError(f"Expected a NumPy array or a tensor, not {type(block).__name__}.")
    kernel, kind = _find("torch_ops", module, name), block.device.type
    if not (torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)):
        return kernel(*arguments, **keywords)
    with torch.autocast(kind, enabled=False):
        return kernel(*arguments, **keywords)


@functools.cache
def _find(backend: str, module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"..{backend}.{module}", __package__), name)


def check_cuda(device: str) -> None:
    if not torch.cuda.is_available():
        built = torch.backends.cuda.is_built()
        cause = "PyTorch finds no GPU" if built else f"this PyTorch ({torch.__version__}) was built without CUDA"
        cure = "Check the driver and CUDA_VISIBLE_DEVICES" if built else "Install a CUDA build of it"
        raise ValueError(f"The device {device} was asked for, but {cause}. {cure}, or use the device cpu.")
    if int(device.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(f"There is no device {device}. The GPUs here are numbered from 0 to {count - 1}.")
