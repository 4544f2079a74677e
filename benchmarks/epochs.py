"""An epoch through `NodeClassifier.fit`, beside the same epoch in each peer."""

import copy
import multiprocessing
import pickle
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

import fiedler as fd

from . import graphs
from .report import figure, race, seconds

EPOCHS, LARGE_EPOCHS = 200, 20
LARGE_PEER_EPOCHS = 2
# A peer that would take longer than this runs fewer epochs. Its inputs are made beforehand.
PEER_SECONDS = 0.5

HEADER = ["Graph", "Model", "fiedler, ms", "Fastest peer", "Its time, ms", "Ratio", "PyG's best, ms", "Ratio to PyG"]
MEMORY_HEADER = [
    "Model",
    "fiedler adds, MB",
    "Leanest peer",
    "It adds",
    "Share",
    "fiedler process",
    "Its process",
    "Share",
]


def settings_for(model, name, epochs):
    wider = {"hidden": 128, "bias": False} if name == "large" and model != "gat" else {}
    return {"max_epochs": epochs, "early_stopping": False, **wider}


def fit_ours(model, name, data, epochs, device="cpu", on_epoch=None):
    """On a copy of the graph, which has prepared nothing yet."""
    data = copy.copy(data)
    data.graph = copy.copy(data.graph)
    return fd.NodeClassifier(model, random_state=0, device=device, **settings_for(model, name, epochs)).fit(
        data, on_epoch
    )


def peer_fit(mode, model, name, data, features, device="cpu"):
    """A function of the number of epochs. Making the peer's input tensors is not timed."""
    from . import peer

    x, edges = peer.features_for(mode, features, device), peer.edges_for(mode, model, data.graph.adjacency, device)

    def fit(epochs, on_epoch=None):
        recipe = fd.models.recipe_for(model, name, settings_for(model, name, epochs))
        peer.fit(mode, model, recipe, data, x, edges, device, on_epoch)

    return fit


def check_agreement(model, name, data, device="cpu"):
    """Give our trained weights to each peer, and compare the outputs. Returns the scaled features."""
    from . import peer

    ours = fit_ours(model, name, data, 3, device)
    features = ours.scaler_.transform(data.features)
    for key, weight in ours.network_.state_dict().items():
        if key.endswith("score_bias"):  # The peers have no such parameter.
            weight.zero_()
    state = {key: weight for key, weight in ours.network_.state_dict().items() if "score_bias" not in key}
    for mode in peer.modes(model, features):
        if mode.library == "DGL" and device != "cpu":
            continue
        network = peer.Network(mode, model, ours.recipe_, data.n_features, data.n_classes).to(device).eval()
        network.load_state_dict(state)
        with torch.no_grad():
            scores = network(
                peer.features_for(mode, features, device), peer.edges_for(mode, model, data.graph.adjacency, device)
            )
        np.testing.assert_allclose(ours.predict_proba(data), scores.softmax(1).cpu(), rtol=1e-3, atol=1e-6)
    return features


def row(name, model, times):
    return [name, model, *comparison(times)]


def comparison(times):
    """The last six cells of a row. `times` has the seconds of each peer's mode, and ours under None."""
    ours, best = times[None], min((mode for mode in times if mode), key=times.get)
    pyg = min(time for mode, time in times.items() if mode and mode.library == "PyG")
    fastest = best, figure(1e3 * times[best]), f"**{figure(times[best] / ours)}x**"
    return [figure(1e3 * ours), *fastest, figure(1e3 * pyg), f"{figure(pyg / ours)}x"]


def citation_row(name, model):
    from . import peer

    data = graphs.load(name)
    features = check_agreement(model, name, data)
    contenders, epochs = {None: partial(fit_ours, model, name, data, EPOCHS)}, {None: EPOCHS}
    for mode in peer.modes(model, features):
        fit = peer_fit(mode, model, name, data, features)
        fit(1)
        epochs[mode] = int(np.clip(PEER_SECONDS / seconds(partial(fit, 1)), 2, EPOCHS))
        contenders[mode] = partial(fit, epochs[mode])
    return row(name, model, {mode: total / epochs[mode] for mode, total in race(contenders, budget=2.0).items()})


def large_rows(model):
    """The rows for time and for memory. Each contender gets a new process, so that its peak is its own."""
    from . import peer

    data, measured = graphs.large(), {}
    check_agreement(model, "large", graphs.large(n_nodes=20_000, n_edges=140_000))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.pickle"
        path.write_bytes(pickle.dumps(data))
        for mode in [None, *peer.modes(model, data.features)]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                measured[mode] = process.submit(_measure_alone, mode, model, path).result()
    _, added, peak = measured[None]
    least = min((mode for mode in measured if mode), key=lambda mode: measured[mode][1])
    _, peer_added, peer_peak = measured[least]
    memory = [
        model,
        added,
        least,
        peer_added,
        f"**{added / peer_added:.0%}**",
        peak,
        peer_peak,
        f"{peak / peer_peak:.0%}",
    ]
    return row("large", model, {mode: result[0] for mode, result in measured.items()}), memory


def _measure_alone(mode, model, path):
    """Seconds for an epoch, the megabytes that fitting adds at its peak, and the peak of the process."""

    def fit_for(data):
        if mode is None:
            return partial(fit_ours, model, "large", data)
        return peer_fit(mode, model, "large", data, data.features)

    fit_for(graphs.large(n_nodes=8_000, n_edges=60_000))(1)  # Imports and loads what either side needs.
    fit = fit_for(pickle.loads(path.read_bytes()))
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes("VmRSS")
    epochs = LARGE_EPOCHS if mode is None else LARGE_PEER_EPOCHS
    each = seconds(partial(fit, epochs)) / epochs
    return each, megabytes("VmHWM") - before, megabytes("VmHWM")


def megabytes(field):
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) // 1024
