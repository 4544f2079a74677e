import pytest
import torch

import fiedler.learn.estimators
import fiedler.spectral  # noqa: F401  The simulator changes which devices these modules accept.

from .simulator import DEVICE, simulated

NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def simulator(monkeypatch):
    with simulated(monkeypatch) as running:
        yield running


@pytest.fixture(params=["simulated", pytest.param("cuda", marks=NEEDS_CUDA)])
def device(request):
    if request.param == "cuda":
        return "cuda:0"
    request.getfixturevalue("simulator")
    return DEVICE
