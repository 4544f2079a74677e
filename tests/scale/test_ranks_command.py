"""The command under torchrun, and as ranks that nothing supervises, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import fiedler as fd

from .test_ranks import communities, labelled

ENVIRONMENT = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
PATIENCE = 300


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = labelled(*communities(90, 3, 300, 0.1))
    fd.convert(data, "store")
    return data


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@contextmanager
def by_hand(*commands, program=("-m", "fiedler")):
    """A rank for each command line."""
    job = ENVIRONMENT | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": str(len(commands))}
    ranks = [
        subprocess.Popen([sys.executable, *program, *command.split()], env=job | {"RANK": str(rank)}, **PIPES)
        for rank, command in enumerate(commands)
    ]
    try:
        yield ranks
    finally:
        for rank in ranks:
            rank.kill()
            rank.communicate()


def ended(ranks):
    """The statuses, and what rank 0 said. No other may have said anything."""
    (out, errors), *others = (rank.communicate(timeout=PATIENCE) for rank in ranks)
    assert set(others) <= {("", "")}
    assert "Traceback" not in errors
    return [rank.returncode for rank in ranks], out, errors


def test_a_killed_rank_ends_the_job_and_torchrun_resumes_it(data, tmp_path):
    epochs, saved = 150, tmp_path / "progress/seed-0/stage-1.safetensors"
    command = f"train store --dropout 0 --max-epochs {epochs} --set early_stopping=false --checkpoint progress"
    with by_hand(*[f"{command} --checkpoint-every 0"] * 2) as ranks:
        while not saved.exists() and ranks[0].poll() is None:
            time.sleep(0.005)
        ranks[1].kill()
        statuses, out, errors = ended(ranks)
    assert (statuses, out, errors.count("Error: Lost contact with another rank")) == ([1, -9], "", 1)

    launcher = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    arguments = f"{launcher} -m fiedler {command} --out results --no-refit --json".split()
    job = subprocess.run([sys.executable, *arguments], env=ENVIRONMENT, timeout=PATIENCE, **PIPES)
    assert job.returncode == 0, job.stderr
    assert (json.loads(job.stdout)["model"], job.stderr.count("wrote results/model.fiedler")) == ("gcn", 1)
    alone = fd.NodeClassifier("gcn", random_state=0, dropout=0, max_epochs=epochs, early_stopping=False).fit(data)
    written = pd.read_csv("results/predictions.csv").filter(like="p_")
    np.testing.assert_allclose(written, fd.load_model("results/model.fiedler").predict_proba(data), atol=1e-5)
    np.testing.assert_allclose(written, alone.predict_proba(data), atol=0.02)  # Rounding grows over the epochs.


SEVERAL_MEETINGS = """
import weakref, numpy as np, torch, fiedler as fd
for _ in range(3):
    with fd.ranks.joined():
        share = fd.ranks.Share(fd.generators.path(4), [0, 0, 1, 1])
        assert share.gather(share.rows).tolist() == [0, 1, 2, 3]
        group = weakref.ref(torch.distributed.group.WORLD)
        import torch.distributed.nn  # As an optimiser does.
    assert group() is None, "Its threads could abort the process as it exits."
"""


def test_ranks_can_join_again_and_leave_no_group_behind():
    with by_hand("", "", program=("-c", SEVERAL_MEETINGS)) as ranks:
        assert ended(ranks) == ([0, 0], "", "")


def test_only_rank_0_writes_what_a_filter_gives(data, tmp_path):
    signal = np.arange(90.0) % 7
    pd.DataFrame({"id": data.ids, "level": signal}).to_csv("signals.csv", index=False)
    command = "filter store --signals signals.csv --filter heat:0.5 --out"
    with by_hand(f"{command} first.csv", f"{command} absent/second.csv") as ranks:
        assert ended(ranks)[0] == [0, 0]
    expected = fd.filters.Heat(0.5).apply(data.graph, signal)
    np.testing.assert_allclose(pd.read_csv("first.csv")["level"], expected, atol=1e-6)
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        (["train store", "train store", "train absent.csv"], "Error: Rank 2 failed: There is no file absent.csv"),
        (["inspect store"] * 2, "Error: Only train and filter run across ranks"),
    ],
)
def test_a_mistake_on_any_rank_is_one_message_from_rank_0(data, commands, message):
    with by_hand(*commands) as ranks:
        statuses, out, errors = ended(ranks)
    assert (set(statuses), out, errors.count("Error"), message in errors) == ({1}, "", 1, True), errors
