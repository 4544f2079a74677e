"""Signals in an .npy file."""

from pathlib import Path

import numpy as np

from ...graph import Graph
from ...kernels.blocks import stretches
from ..files.ids import as_text
from ..files.signals import SignalTable
from .arrays import read_feature_matrix
from .joining import row_numbers


def read_signal_array(path: Path, graph: Graph) -> SignalTable:
    """The graph's ids must be the row numbers, from 0 or from 1, since nothing else says which row is whose."""
    values, ids = np.asarray(read_feature_matrix(path)), getattr(graph, "ids", graph.nodes)
    if len(values) != graph.n_nodes or not values.size:
        raise ValueError(
            f"{path}: its shape is {values.shape}, but it needs a row for each of {graph.n_nodes:,} nodes."
        )
    numbers = row_numbers(text := as_text(ids), len(values))
    if numbers is None or not numbers.equals(text):
        raise ValueError(
            f"{path}: the graph's ids are not the row numbers, from 0 or from 1. Give a table with an id column."
        )
    for part in stretches(len(values), values[0].nbytes):
        if (gaps := np.isnan(values[part])).any():
            raise ValueError(f"{path}: row {part.start + gaps.any(axis=1).argmax()} has NaN. Fill in the gaps first.")
    names = [f"signal_{column + 1}" for column in range(values.shape[1])]
    return SignalTable(values, names, "id", ids, np.arange(len(values)))
