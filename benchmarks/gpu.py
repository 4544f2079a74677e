"""Time both CUDA backends beside PyTorch Geometric and cuSPARSE on one card, and write docs/gpu.md.

With any option it runs a part, and leaves the docs alone. `--device cpu --graphs toy` tries it without a card.
"""

import argparse
import gc
import os
import time
import warnings
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import NamedTuple
from unittest import mock

import numpy as np
import scipy.sparse
import torch

import fiedler as fd
from fiedler.kernels.devices import check_device
from fiedler.spectral.filters.chebyshev import to_degree

from . import epochs, graphs, peer
from .report import figure, publish, race
from .speed import MODELS

BACKENDS = "torch", "triton"
# Nodes, edges, and the epochs that are timed. Named data sets have `epochs.EPOCHS`.
SIZES = {"170k": (170_000, 1_200_000, 20), "2M": (2_000_000, 50_000_000, 5), "toy": (300, 1_500, 2)}
# These prepare the graph, compile and capture.
WARM_UP = 3
DEGREE, SIGNALS = 30, 64

EPOCH_HEADER = ["Graph", "Model", "PyG, ms", "Its best mode", *BACKENDS, "PyG's least peak, MB", *BACKENDS, "Set-up, s"]
FILTER_HEADER = ["Graph", "Loop over cuSPARSE, ms", *BACKENDS]


class Measured(NamedTuple):
    """The median seconds of an epoch, the seconds until the warm-up ends, and the peak, inputs included."""

    epoch: float
    setup: float
    megabytes: float


def backend(name):
    return mock.patch.dict(os.environ, FIEDLER_CUDA=name)


def clock(device):
    if device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter()


def measure(fit, n_epochs, device):
    """`fit(epochs, on_epoch=...)` makes its own tensors. Memory is measured only on a card."""
    gc.collect()
    if device != "cpu":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    before, times = torch.cuda.memory_allocated(), [clock(device)]
    fit(WARM_UP + n_epochs, on_epoch=lambda _: times.append(clock(device)))
    peak = np.nan if device == "cpu" else torch.cuda.max_memory_allocated() - before
    return Measured(float(np.median(np.diff(times[WARM_UP:]))), times[WARM_UP] - times[0], peak / 2**20)


def epoch_row(name, data, model, device):
    recipe, n_epochs = ("large", SIZES[name][2]) if name in SIZES else (name, epochs.EPOCHS)
    ours, theirs = {}, {}
    for one in BACKENDS:
        with backend(one), suppress(torch.OutOfMemoryError):
            if name != "2M":  # The check runs every mode of PyG, and some do not fit there.
                epochs.check_agreement(model, recipe, data, device)
            ours[one] = measure(partial(epochs.fit_ours, model, recipe, data, device=device), n_epochs, device)
    features = epochs.fit_ours("mlp", recipe, data, 1).scaler_.transform(data.features)

    def peer_fit(mode, *arguments, **keywords):
        epochs.peer_fit(mode, model, recipe, data, features, device)(*arguments, **keywords)

    for mode in peer.modes(model, features, device):
        with suppress(torch.OutOfMemoryError):
            theirs[mode] = measure(partial(peer_fit, mode), n_epochs, device)
    best = min(theirs, key=lambda mode: theirs[mode].epoch, default=None)
    fastest = theirs[best].epoch if theirs else None
    least = min((one.megabytes for one in theirs.values()), default=None)
    times = [time_cell(ours[one].epoch, fastest) if one in ours else "does not fit" for one in BACKENDS]
    peaks = [memory_cell(ours[one].megabytes, least) if one in ours else "" for one in BACKENDS]
    setups = ", ".join(figure(one.setup) for one in ours.values())
    peer_time, peer_peak = (figure(1e3 * fastest), figure(least)) if theirs else ("does not fit", "")
    return [name, model, peer_time, best or "", *times, peer_peak, *peaks, setups]


def time_cell(seconds, theirs):
    return figure(1e3 * seconds) + (f" (**{figure(theirs / seconds)}x**)" if theirs else "")


def memory_cell(megabytes, theirs):
    return figure(megabytes) + (f" (**{megabytes / theirs:.0%}**)" if theirs else "")


def sparse_loop(graph, coefficients, x):
    """The Chebyshev recurrence as a careful user writes it: one cached CSR matrix, and one `addmm` for each term."""
    shifted = (graph.laplacian("normalized") - scipy.sparse.eye_array(graph.n_nodes)).astype(np.float32)
    parts = shifted.indptr.astype(np.int32), shifted.indices.astype(np.int32), shifted.data
    matrix = torch.sparse_csr_tensor(*parts, shifted.shape).to(x.device)

    def run():
        previous, current = x, matrix @ x
        out = torch.add(coefficients[0] * x, current, alpha=coefficients[1])
        for coefficient in coefficients[2:]:
            previous, current = current, torch.addmm(previous, matrix, current, beta=-1, alpha=2)
            out.add_(current, alpha=coefficient)
        return out

    return run


def filter_row(name, graph, device):
    heat, x = fd.filters.Heat(10.0), torch.randn(graph.n_nodes, SIGNALS, device=device)

    def ours(one):
        with backend(one):
            return torch.as_tensor(heat.apply(graph, x, laplacian="normalized", degree=DEGREE))

    contenders = {None: sparse_loop(graph, to_degree(heat.column, 2.0, DEGREE).ravel().tolist(), x)}
    contenders |= {one: partial(ours, one) for one in BACKENDS}
    for one in BACKENDS:
        torch.testing.assert_close(contenders[one](), contenders[None](), rtol=1e-3, atol=1e-4)
    clock(device)
    times = race({one: lambda work=work: (work(), clock(device)) for one, work in contenders.items()}, rounds=9)
    return [name, figure(1e3 * times[None]), *(time_cell(times[one], times[None]) for one in BACKENDS)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument(
        "--graphs", nargs="+", choices=[*graphs.CITATION, *SIZES], default=["cora", "pubmed", "170k", "2M"]
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args(arguments)
    device, write, filters = check_device(options.device), options == parser.parse_args([]), []
    warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")
    card = "the CPU" if device == "cpu" else f"one {torch.cuda.get_device_name()} with CUDA {torch.version.cuda}"
    note = f"Measured on {card}, with torch {version('torch')} and torch_geometric {version('torch_geometric')}."
    print(note)

    def epoch_rows():
        for name in options.graphs:
            data = graphs.large(*SIZES[name][:2]) if name in SIZES else graphs.load(name)
            yield from (epoch_row(name, data, model, device) for model in options.models)
            filters.append(filter_row(name, data.graph, device))

    publish("gpu.md", "epochs", EPOCH_HEADER, epoch_rows(), note, write)
    publish("gpu.md", "filters", FILTER_HEADER, filters, write=write)


if __name__ == "__main__":
    main()
