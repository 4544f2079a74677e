"""Cora, Citeseer and Pubmed with the public split of Yang, Cohen and Salakhutdinov (2016)."""

from collections.abc import Callable
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ...graph import Graph
from ...graph.matrices import to_csr
from ..labels import UNKNOWN
from ..node_data import NodeData
from .storage import locate
from .unpickler import load_arrays

NAMES = ("cora", "citeseer", "pubmed")
URL = "https://raw.githubusercontent.com/kimiyoung/planetoid/master/data/"
N_VAL = 500


def checksums(name: str) -> dict[str, str]:
    """The SHA-256 of each file of a data set, by file name."""
    lines = files(__package__).joinpath("planetoid.sha256").read_text().splitlines()
    return {file: digest for digest, file in map(str.split, lines) if file.startswith(f"ind.{name}.")}


def load(name: str) -> NodeData:
    """The first nodes train, the next 500 validate, and the listed ones test."""
    paths = locate("planetoid", URL, checksums(name))

    def read(part: str, parse: Callable[[bytes], Any]) -> Any:
        return _read(paths[f"ind.{name}.{part}"], parse)

    x, allx, tx = (read(part, _features) for part in ("x", "allx", "tx"))
    y, ally, ty = (read(part, _labels) for part in ("y", "ally", "ty"))
    n_nodes, source, target = read("graph", _edges)
    test = read("test.index", lambda content: np.array(content.split(), np.int64))

    # Test rows are stored shuffled. Citeseer's leave gaps: nodes with no features and no label.
    stored = np.concatenate([np.arange(len(ally)), test])
    in_range = len(np.unique(stored)) == len(stored) and 0 <= stored.min() <= stored.max() < n_nodes
    agreements = {
        "x and y": x.shape[0] == len(y),
        "allx and ally": allx.shape[0] == len(ally) >= len(y) + N_VAL,
        "allx and tx": allx.shape[1] == tx.shape[1],
        "tx, ty and test.index": tx.shape[0] == len(ty) == len(test),
        "ally, graph and test.index": in_range,
    }
    for parts, agree in agreements.items():
        if not agree:
            raise ValueError(
                f"The files {parts} of {paths[f'ind.{name}.x'].with_suffix('.*')} do not fit together. "
                f"One is probably truncated: get it again from {URL}"
            )
    stored_row = np.full(n_nodes, len(stored))
    stored_row[stored] = np.arange(len(stored))
    blank = scipy.sparse.csr_array((1, allx.shape[1]), dtype=allx.dtype)
    features = scipy.sparse.vstack([allx, tx, blank], format="csr")[stored_row]
    labels = np.concatenate([ally, ty, [UNKNOWN]])[stored_row]
    graph = Graph.from_edges(source, target, nodes=np.arange(n_nodes))
    return NodeData(graph, features, labels, np.arange(len(y)), np.arange(len(y), len(y) + N_VAL), test, name=name)


def _read(path: Path, parse: Callable[[bytes], Any]) -> Any:
    try:
        return parse(path.read_bytes())
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(
            f"{path} is truncated, damaged or not a Planetoid file ({error}). Get it again from {URL}"
        ) from error


def _features(content: bytes) -> scipy.sparse.csr_array:
    return to_csr(load_arrays(content), "features").astype(np.float32, copy=False)


def _labels(content: bytes) -> np.ndarray:
    one_hot = load_arrays(content)
    if not isinstance(one_hot, np.ndarray) or one_hot.ndim != 2 or one_hot.size == 0:
        raise ValueError("it holds no table of labels")
    return np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), UNKNOWN)


def _edges(content: bytes) -> tuple[int, np.ndarray, np.ndarray]:
    neighbors = load_arrays(content)
    if not isinstance(neighbors, dict):
        raise ValueError("it holds no lists of neighbours")
    source = np.repeat(np.fromiter(neighbors, np.int64), [len(ends) for ends in neighbors.values()])
    target = np.fromiter(chain.from_iterable(neighbors.values()), np.int64)
    if not np.isin(np.concatenate([source, target]), np.arange(len(neighbors))).all():
        raise ValueError("an edge ends at a node that it does not list")
    return len(neighbors), source, target
