"""Awkward graphs, and a way to run code in a new process."""

import os
import subprocess
import sys

import numpy as np
import torch

import fiedler as fd


def path(n_nodes):
    return fd.Graph.from_edges(np.arange(n_nodes - 1), np.arange(1, n_nodes), nodes=np.arange(n_nodes))


def awkward_graphs():
    rng = np.random.default_rng(0)
    return {
        "single node": fd.Graph([[0]]),
        "edgeless": fd.Graph(np.zeros((4, 4))),
        "path": path(9),
        "star": fd.Graph.from_edges(np.zeros(40, int), np.arange(1, 41)),
        "complete": fd.Graph(np.ones((6, 6))),
        "pieces": fd.Graph.from_edges([0, 1, 4], [1, 2, 5], nodes=np.arange(8)),
        "weighted": fd.Graph.from_edges(*rng.integers(30, size=(2, 70)), rng.uniform(0.1, 5, 70)),
    }


def messy_edges(n_nodes=12, n_edges=40):
    """Directed, with repeats, loops (one of them twice), and a last node that has no edges."""
    edges = torch.randint(n_nodes - 1, (2, n_edges), generator=torch.Generator().manual_seed(1))
    return torch.cat([edges, edges[:, :3], torch.tensor([[2, 5, 2], [2, 5, 2]])], dim=1)


def python(*arguments, **environment):
    env = {name: value for name, value in {**os.environ, **environment}.items() if value is not None}
    return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True, timeout=280)


def run_code(code, **environment):
    result = python("-c", code, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
