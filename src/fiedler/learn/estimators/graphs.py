"""The estimator for whole graphs."""

import os
from pathlib import Path
from types import MappingProxyType
from typing import Any

from ...data import GraphData, read_graphs
from ...data.files.tu import is_data_set
from .base import Classifier


class GraphClassifier(Classifier):
    """Predicts a class for each graph of a `GraphData`. A graph's result does not depend on the others.

    Parameters
    ----------
    model : "eigenpool", or the flat "gcn", "chebnet" or "mlp"
    random_state, device, **settings : as for `NodeClassifier`, whose attributes it has too

    Examples
    --------
    >>> import fiedler as fd
    >>> graphs = [shape(size) for size in range(5, 25) for shape in (fd.generators.path, fd.generators.ring)]
    >>> data = fd.GraphData(graphs, None, ["path", "ring"] * 20)
    >>> fd.GraphClassifier("eigenpool", random_state=0, max_epochs=40).fit(data).predict(data)[-2:].tolist()
    ['path', 'ring']
    """

    data_type = GraphData
    baselines = MappingProxyType({"features only": "mlp", "flat gcn": "gcn"})

    def read(self, source: Any, nodes: Any = None, **options: Any) -> GraphData:
        """`read_graphs` as the training files were read: with the same encoder and columns."""
        defaults = self._reading_options("graph_id", "id", "columns", "combine")
        if isinstance(source, str | os.PathLike) and is_data_set(Path(source).expanduser()):
            defaults = self._reading_options()
        if nodes is None:
            defaults.pop("id", None)
        return read_graphs(source, nodes, **{**defaults, **options})
