"""The simulated device must catch what a card would."""

import numpy as np
import pytest
import torch

from .simulator import DEVICE, Graph


def test_it_keeps_its_tensors_from_the_host(simulator):
    x = torch.arange(3.0).to(DEVICE)
    with pytest.raises(RuntimeError, match="two devices"):
        x + torch.ones(3)
    with pytest.raises(TypeError):
        np.asarray(x)
    x[1:].mul_(2)
    assert simulator.counts == {"uploads": 1, "waits": 1}
    assert (x.tolist(), x.sum().item()) == ([0, 2, 4], 6)
    assert simulator.counts == {"uploads": 1, "downloads": 1, "waits": 3}


def test_a_graph_freezes_the_hosts_numbers_and_refuses_to_wait(simulator):
    x, step, graph = torch.zeros(2, device=DEVICE), torch.ones((), device=DEVICE), Graph(simulator)
    with graph.recording(None):
        x += 10 * step
        with pytest.raises(RuntimeError, match="cannot capture"):
            step.item()
    graph.replay()
    step.fill_(2)
    graph.replay()
    assert x.tolist() == [30, 30]
