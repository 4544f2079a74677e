"""PyTorch has one generator, on which any module may draw. Fits in several threads therefore take turns."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_turn = threading.Lock()
_held = threading.local()
if hasattr(os, "register_at_fork"):  # A thread that held it does not exist in the child.
    os.register_at_fork(after_in_child=lambda: _turn.release() if _turn.locked() and not _has_turn() else None)


def _has_turn() -> bool:
    return getattr(_held, "state", None) is not None


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Draw from this seed, or else from one that the caller's generator gives. That is then left as it was."""
    with paused(), _turn:
        seed = int(torch.randint(2**62, (), device="cpu")) if seed is None else seed
        _held.state = torch.get_rng_state()
        try:
            torch.default_generator.manual_seed(seed)
            yield
        finally:
            torch.set_rng_state(_held.state)
            _held.state = None


@contextmanager
def paused() -> Iterator[None]:
    """Give other threads their turn, and the caller its generator, while a function of the user's runs."""
    if not _has_turn():
        yield
        return
    own = torch.get_rng_state()
    torch.set_rng_state(_held.state)
    _held.state = None
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()
        _held.state = torch.get_rng_state()
        torch.set_rng_state(own)
