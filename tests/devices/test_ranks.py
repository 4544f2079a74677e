"""Two ranks, each with a device, against one process on the CPU. Run as a module, this file is one of the ranks."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist

import fiedler as fd
from fiedler.cli import ranks
from fiedler.scale.ranks import group
from tests.scale.test_ranks import STEADY, communities, labelled
from tests.support import python

from .simulator import DEVICE, simulated

TWO_GPUS = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


def check(device):
    graph, groups = communities(90, 3, 200, 0.2)
    data, x = labelled(graph, groups), np.random.default_rng(0).normal(size=(90, 2))
    shared, heat = fd.ranks.SharedNodes(data), fd.filters.Heat(0.2)
    for name, changes in ("chebnet", {}), ("gat", {"heads": 2}):
        together = fd.NodeClassifier(name, device=device, **STEADY, **changes).fit(shared)
        alone = fd.NodeClassifier(name, **STEADY, **changes).fit(data)
        np.testing.assert_allclose(together.predict_proba(shared), alone.predict_proba(data), atol=1e-4)
    share = shared.graph
    for own in (
        share.filter(heat, x[share.rows], device=device),
        share.filter(heat, torch.tensor(x[share.rows]).to(device)),
    ):
        np.testing.assert_allclose(share.gather(own), heat.apply(graph, x), atol=1e-8)


def test_simulated_devices(tmp_path, request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda rank: python("-m", "tests.devices.test_ranks", tmp_path, rank), "01")
    for result in results:
        assert result.returncode == 0, result.stderr


@TWO_GPUS
def test_cuda_and_nccl(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    result = python(
        "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", "-m", "tests.devices.test_ranks"
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("option", "local_rank", "error"),
    [
        ("--device=cuda", "1", None),
        ("--device cuda", "2", "no device cuda:2"),
        ("--device cuda:1", "0", "cannot share"),
    ],
)
def test_each_rank_takes_its_own_card(monkeypatch, option, local_rank, error):
    job = {"RANK": "0", "WORLD_SIZE": "3", "LOCAL_WORLD_SIZE": "3", "MASTER_ADDR": "unused", "LOCAL_RANK": local_rank}
    network, chosen = mock.Mock(), []
    network.rendezvous.return_value = iter([(None, 0, 3)])
    monkeypatch.setattr(group, "dist", network)
    monkeypatch.setattr(group, "_outcome", lambda error, *_: error)
    cards = {"is_available": lambda: True, "device_count": lambda: 2, "set_device": chosen.append}
    outcome = pytest.raises(ValueError, match=error) if error else nullcontext()
    arguments = ["train", "cora", *option.split(), "--json"]
    with mock.patch.dict(os.environ, job), mock.patch.multiple(torch.cuda, **cards), outcome, ranks.job(arguments):
        assert network.init_process_group.call_args.args == ("cpu:gloo,cuda:nccl",)
    assert chosen == ([] if error else ["cuda:1"])


if __name__ == "__main__":
    if len(sys.argv) == 1:
        with fd.ranks.joined("cuda"):
            check("cuda")
    else:
        dist.init_process_group("gloo", Path(sys.argv[1], "meeting").as_uri(), world_size=2, rank=int(sys.argv[2]))
        fd.NodeClassifier("gcn")  # Imports the modules that the simulator changes.
        with simulated(pytest.MonkeyPatch()):
            check(DEVICE)
        dist.destroy_process_group()
