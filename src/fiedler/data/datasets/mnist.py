"""MNIST (LeCun, Cortes and Burges) as signals on the grid graph of Defferrard, Bresson and Vandergheynst (2016)."""

import math
from pathlib import Path

import numpy as np

from ...graph import Graph
from ..signal_data import SignalData
from ..tables.limits import explaining
from ..tables.opening import open_bytes
from .storage import locate

URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
SIZES = {"train": 60_000, "t10k": 10_000}
SIDE, NEIGHBORS, N_VAL = 28, 8, 5_000


def load() -> SignalData:
    """The last training images validate, and the official test images test."""
    paths = locate("mnist", URL, CHECKSUMS)
    images = [_read(paths[f"{part}-images-idx3-ubyte.gz"], size, SIDE, SIDE) for part, size in SIZES.items()]
    labels = np.concatenate([_read(paths[f"{part}-labels-idx1-ubyte.gz"], size) for part, size in SIZES.items()])
    signals = np.divide(np.concatenate(images).reshape(len(labels), -1), 255, dtype=np.float32)
    train, val, test = np.split(np.arange(len(labels)), [SIZES["train"] - N_VAL, SIZES["train"]])
    return SignalData(pixel_graph(), signals, labels, train, val, test, name="mnist")


def pixel_graph() -> Graph:
    """Each pixel is joined to its nearest with weight exp(-(d / s)^2), where s is the mean distance to the last."""
    points = np.indices((SIDE, SIDE)).reshape(2, -1)
    squares = ((points[:, :, None] - points[:, None, :]) ** 2).sum(axis=0)
    # Distances tie along the border. A stable sort of whole numbers settles them alike on every machine.
    nearest = np.argsort(squares, axis=1, kind="stable")[:, 1 : NEIGHBORS + 1]
    distances = np.sqrt(np.take_along_axis(squares, nearest, axis=1))
    weights = np.zeros(squares.shape)
    np.put_along_axis(weights, nearest, np.exp(-((distances / distances[:, -1].mean()) ** 2)), axis=1)
    return Graph(np.maximum(weights, weights.T))


def _read(path: Path, *shape: int) -> np.ndarray:
    """An IDX file of bytes, which must have this shape."""
    header = np.array([0x800 + len(shape), *shape], ">u4").tobytes()
    with explaining(path, f"Get it again from {URL}"), open_bytes(path) as file:
        start, content = file.read(len(header)), file.read(math.prod(shape) + 1)
        if start != header or len(content) != math.prod(shape):
            raise ValueError(f"expected bytes of shape {shape}")
    return np.frombuffer(content, np.uint8).reshape(shape)
