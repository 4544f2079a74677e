import os
from pathlib import Path

import numpy as np
import pytest
import torch

import fiedler as fd


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("FIEDLER_DATA"):
        pytest.skip("needs the public data sets: set FIEDLER_DATA to their folder")
    return Path(os.environ["FIEDLER_DATA"])


@pytest.fixture
def planted():
    """Three noisy communities with sparse word counts. Most nodes are out of reach of the labelled ones."""
    rng = np.random.default_rng(1)
    labels = np.arange(900) % 3
    source = rng.integers(900, size=1100)
    target = (source + 3 * rng.integers(300, size=1100) + (rng.random(1100) < 0.05)) % 900
    features = rng.random((900, 60)) < np.where(np.arange(60) % 3 == labels[:, None], 0.15, 0.04)
    graph = fd.Graph.from_edges(source, target, nodes=np.arange(900))
    return fd.NodeData(graph, features, labels, np.arange(30), np.arange(30, 90), np.arange(90, 900))
