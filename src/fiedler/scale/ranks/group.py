"""The processes of one job: joining them, the few ways in which they talk, and how a failure ends them all."""

import json
import os
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

# Its default arguments hold whatever group exists when it is imported, as it is by any optimiser of PyTorch's. That
# group would outlive `joined`, with its connections open and with threads that can abort the process as it exits.
import torch.distributed.nn.functional

from ...kernels.devices import Block, check_device
from ...nn.bridge import tensor_of

JOIN_SECONDS, SILENT_SECONDS = 120.0, 1800.0
# How long a rank that has failed stays, so that rank 0 can report before the launcher ends it.
REPORT_SECONDS = 10.0
# Rank 0 may host the store. If it closed that between two blocks, a quicker rank could already have dialled it.
_stores: list[dist.Store] = []


class LostRank(ConnectionError):
    """Another rank has ended, or does not answer."""


@contextmanager
def joined(device: str | torch.device = "cpu", timeout: float = SILENT_SECONDS) -> Iterator[int]:
    """Join the ranks that `torchrun` started, and give this one's number.

    An error on any rank ends the block on all, and is raised on rank 0. The others exit with status 1. If rank 0
    cannot be reached, they raise it themselves. A rank that is silent for `timeout` seconds counts as lost.

    With `device="cuda"`, that name then means the GPU of this rank's LOCAL_RANK, and its blocks travel by NCCL.
    """
    device = check_device(device)
    with _contact("Not all ranks joined the job. Start each with the same WORLD_SIZE, MASTER_ADDR and MASTER_PORT."):
        store, rank, size = next(dist.rendezvous("env://", timeout=timedelta(seconds=min(timeout, JOIN_SECONDS))))
        # torchrun keeps its store when it restarts the ranks, and from one of these blocks to the next.
        store = dist.PrefixStore(f"fiedler{os.environ.get('TORCHELASTIC_RESTART_COUNT', '')}/{len(_stores)}", store)
        _stores.append(store)
        backend = "gloo" if device == "cpu" else "cpu:gloo,cuda:nccl"
        dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=timedelta(seconds=timeout))
    try:
        total(np.zeros(1))  # A rank that failed at once would hang up on those that are still connecting.
        if device != "cpu":
            torch.cuda.set_device(_own_card(device))
        yield rank
        total(np.zeros(1))  # No rank succeeds unless all do.
    except BaseException as error:
        raise _outcome(error, store, rank, size) from error.__cause__
    dist.destroy_process_group()


def _own_card(device: str) -> str:
    if device == "cuda":
        return check_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    if os.environ.get("LOCAL_WORLD_SIZE", "1") != "1":
        raise ValueError(
            f"Ranks cannot share {device}. Give the device cuda, and choose GPUs with CUDA_VISIBLE_DEVICES."
        )
    return device


def _outcome(error: BaseException, store: dist.Store, rank: int, size: int) -> BaseException:
    """Leave the group, which wakes the ranks that wait for this one, and settle who reports the first error."""
    is_first, is_lost = False, isinstance(error, LostRank)
    with suppress(RuntimeError):  # The store ends with its host.
        if not is_lost and (is_first := store.add("failures", 1) == 1):
            reason = error.__context__ or error if isinstance(error, SystemExit) else error
            store.set("failure", f"Rank {rank} failed: {str(reason) or type(reason).__name__}")
    for failure in (error, error.__cause__ or error):  # Their frames would keep the connections open.
        traceback.clear_frames(failure.__traceback__)
    dist.destroy_process_group()
    try:
        if rank == 0:
            if is_lost and store.check(["failure"]):
                error = LostRank(store.get("failure").decode())
            store.add("reporting", 1)
            _reaches(store, "informed", size - 1, 1.0)
        elif _reaches(store, "reporting", 1, REPORT_SECONDS):
            store.add("informed", 1)
            time.sleep(1.0)
            return SystemExit(1)
        elif not is_first and store.add("failures", 1) > 1:
            return SystemExit(1)
    except RuntimeError:
        pass
    return error


def _reaches(store: dist.Store, counter: str, count: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (reached := store.add(counter, 0) >= count) and time.monotonic() < deadline:
        time.sleep(0.02)
    return reached


@contextmanager
def _contact(message: str | None = None) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise LostRank(
            message
            or "Lost contact with another rank: it was killed, ran out of memory or stopped answering. "
            "Start the job again. With --checkpoint, training goes on from where it was."
        ) from error


def place() -> tuple[int, int]:
    """This rank's number, and how many there are."""
    if not dist.is_initialized():
        raise ValueError("The ranks have not met. Start them with torchrun, and work inside `with fd.ranks.joined():`.")
    return dist.get_rank(), dist.get_world_size()


def total(values: Block, largest: bool = False) -> Block:
    """The sum over the ranks, or the largest, in place."""
    with _contact():
        dist.all_reduce(tensor_of(values), dist.ReduceOp.MAX if largest else dist.ReduceOp.SUM)
    return values


def spread(values: np.ndarray, source: int = 0) -> np.ndarray:
    """One rank's array on all, in place."""
    with _contact():
        dist.broadcast(torch.from_numpy(values), source)
    return values


def from_each(value: object) -> list[Any]:
    """Every rank's small value, by way of JSON. PyTorch's own call would unpickle what the network brings.

    Tuples and arrays arrive as lists, and any other object as its repr.
    """
    text = json.dumps(value, default=lambda one: one.tolist() if hasattr(one, "tolist") else repr(one)).encode()
    own = np.zeros(total(np.array([len(text)]), largest=True)[0], np.uint8)
    own[: len(text)] = np.frombuffer(text, np.uint8)
    texts = [torch.from_numpy(np.empty_like(own)) for _ in range(dist.get_world_size())]
    with _contact():
        dist.all_gather(texts, torch.from_numpy(own))
    return [json.loads(one.numpy().tobytes().rstrip(b"\0")) for one in texts]


@contextmanager
def swapping(outgoing: Block, sent: list[int], incoming: Block, received: list[int]) -> Iterator[None]:
    """Send so many rows to each rank and receive so many from each, while the block runs."""
    with _contact():
        work = dist.all_to_all_single(tensor_of(incoming), tensor_of(outgoing), received, sent, async_op=True)
    yield
    with _contact():
        work.wait()
