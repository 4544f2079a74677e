"""The estimator under the names of its uses. Each adds only how its kind of data is given and read."""

import os
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..data import GraphData, Labelled, NodeData, SignalData, read_dataset, read_graphs, read_samples, stratified_splits
from ..data.files.graphs import GRAPH_OPTIONS
from ..data.files.tu import is_data_set
from ..data.signal_data import column_names
from ..data.tables import GivenSource
from ..graph import Graph
from ..graph.frames import in_order_of
from ..graph.ids import as_text, positions_in
from ..kernels.devices import check_device
from ..nn.bridge import on_the_cpu
from . import model_file
from .estimator import Data, Estimator
from .model_file import Arrays, Facts
from .models import FittedNetwork, Model
from .models.drivers import Explanation, explain_node
from .sources import Source
from .tasks import Task
from .training.loop import OnEpoch


class Classifier(Estimator):
    tasks = "classification", "multilabel"

    def predict_proba(self, data: Data) -> np.ndarray:
        """`(n_examples, n_classes)` probabilities, with columns in the order of `classes_`."""
        return self.outputs(data)


class NodeEstimator(Estimator):
    unit = "node"

    def attention(self, data: NodeData) -> dict[str, np.ndarray]:
        """For gat, columns of `source` and `target` ids, loops included, then `layer1_head1` and so on.

        Each head's weights into a target sum to 1.
        """
        if not isinstance(model := self._model(), FittedNetwork) or not data.graph.in_memory:
            raise ValueError("Only gat has attention weights, and only for a graph in one process's memory.")
        (source, target), layers = model.attention(self._source(data))
        return {"source": data.graph.nodes[source], "target": data.graph.nodes[target]} | {
            f"layer{layer}_head{head}": column
            for layer, weights in enumerate(layers, 1)
            for head, column in enumerate(weights.T, 1)
        }

    def explain(self, data: NodeData, node: object) -> Explanation:
        """What drove the prediction for this id: its own columns, its neighbours', their labels, or its position.

        The parts are Shapley values, from scoring the graph again with each kind of evidence taken away.

        Examples
        --------
        >>> import fiedler as fd
        >>> data = fd.NodeData(fd.generators.path(6), None, [0, -1, -1, 1, 1, 1], train=[0, 3, 4, 5])
        >>> print(fd.NodeClassifier("label-propagation").fit(data).explain(data, 1))
        1: 0, at 0.667 where 0.333 is usual
        ...
        """
        if not self._source(data).data.graph.in_memory:
            raise ValueError("An explanation needs the whole graph in one process's memory.")
        if (row := positions_in(as_text([node]), as_text(data.ids))[0]) < 0:
            raise ValueError(f"{node!r} is not a node of the graph, whose ids are like {data.ids[:1].tolist()[0]!r}.")
        with on_the_cpu(), warnings.catch_warnings(action="ignore"):
            return explain_node(self._model(), data, int(row))

    def read(self, edges: GivenSource, nodes: GivenSource | None = None, **options: Any) -> NodeData:
        """`read_dataset` as the training files were read: with the same encoder, id column and edge columns.

        If the table has the column of labels, they all become training labels, which the model may take as input.
        """
        return read_dataset(edges, nodes, **self.reading_options(nodes is not None) | options)

    def reading_options(self, with_table: bool = True) -> dict[str, Any]:
        """The keywords with which `read_dataset` or `convert` reads files as the training files were read."""
        return self._reading_options(*GRAPH_OPTIONS, "known_labels", *["id"] * with_table)


class NodeClassifier(NodeEstimator, Classifier):
    """Predicts each node's class, or its several labels, from its features and the graph.

    It learns from the training nodes, and stops by the validation nodes. Test labels are read by `score` alone.
    `model` is a name from `fd.models.NAMES` or a class of your own, and `fd.Estimator` describes all the arguments.
    By default it is "auto", which takes `time_budget=` in seconds. Across ranks the default is "gcn".

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> model = fd.NodeClassifier("gcn", random_state=0, hidden=32).fit(data)
    >>> model.predict_proba(data).shape, model.score(data) > 0.8
    ((1797, 10), True)
    """


class NodeRegressor(NodeEstimator):
    """Predicts a number for each node. It takes `NodeClassifier`'s arguments.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> data = fd.NodeData(fd.generators.path(5), None, [0, 1, 2, 3, 4], train=[0, 4], task="regression")
    >>> fd.NodeRegressor("label-propagation").fit(data).predict(data).round(6)
    array([0., 1., 2., 3., 4.])
    """

    tasks = ("regression",)


class GraphEstimator(Estimator):
    unit = "graph"

    def read(self, source: GivenSource, nodes: GivenSource | None = None, **options: Any) -> GraphData:
        """`read_graphs` as the training files were read: with the same encoder and columns."""
        is_tu = isinstance(source, str | os.PathLike) and is_data_set(Path(source).expanduser())
        names = [] if is_tu else ["graph_id", "columns", "combine", *["id"] * (nodes is not None)]
        return read_graphs(source, nodes, **self._reading_options(*names) | options)


class GraphClassifier(GraphEstimator, Classifier):
    """Predicts a class for each graph of a `GraphData`. A graph's result does not depend on the others.

    `model` is "eigenpool", the flat "gcn", "chebnet" or "mlp", or a module that maps the nodes' features and a
    `GraphBatch` to a row for each graph. The other arguments are those of `fd.Estimator`.

    Examples
    --------
    >>> import fiedler as fd
    >>> graphs = [shape(size) for size in range(5, 25) for shape in (fd.generators.path, fd.generators.ring)]
    >>> data = fd.GraphData(graphs, None, ["path", "ring"] * 20)
    >>> fd.GraphClassifier("eigenpool", random_state=0, max_epochs=40).fit(data).predict(data)[-2:].tolist()
    ['path', 'ring']
    """


class GraphRegressor(GraphEstimator):
    """Predicts a number for each graph. It takes `GraphClassifier`'s arguments.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.GraphData([fd.generators.path(n) for n in range(2, 62)], None, range(2, 62), task="regression")
    >>> fd.GraphRegressor("gcn", random_state=0, max_epochs=100).fit(data).score(data) > 0.9
    True
    """

    tasks = ("regression",)


class SignalEstimator(Estimator):
    unit = "sample"

    def __init__(self, model: str | type | None = None, graph: Graph | None = None, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.graph = graph

    def fit(self, X: Data | ArrayLike, y: ArrayLike | None = None, on_epoch: OnEpoch = None, **options: Any) -> Self:  # type: ignore[override]
        """Train anew, on samples and their labels or on a `SignalData`. It takes the keywords of `Estimator.fit`."""
        if isinstance(X, Labelled | Source):
            if y is not None:
                raise ValueError(f"A {type(X).__name__} has its own labels, so give no y.")
            return super().fit(X, on_epoch, **options)
        if self.graph is None:
            raise ValueError(f"Give the graph that the signals live on: {type(self).__name__}(..., graph=graph).")
        if options.get("sample_weight") is not None:
            options["sample_weight"] = np.asarray(in_order_of(X, options["sample_weight"]))
        data, held_out = self._labelled(self.graph, X, y), 0.1 if self.settings.get("early_stopping") else 0.0
        splits = stratified_splits(data.labels, 1 - held_out, held_out, self.random_state)
        data = data.with_splits(splits["train"], splits.get("val"))
        data.reading = {"frame": column_names(X)}
        return super().fit(data, on_epoch, **options)

    def score(self, X: Data | ArrayLike, y: ArrayLike | None = None, split: str = "test") -> float:  # type: ignore[override]
        """The accuracy or R squared on samples with these labels, or on a split of a `SignalData`."""
        if isinstance(X, Labelled | Source):
            return super().score(X, split if y is None else str(y))
        data = self._labelled(self._source(X).data.graph, X, y)
        return super().score(data.with_splits(data.known), "train")

    def read(self, edges: GivenSource, signals: GivenSource | None = None, **options: Any) -> SignalData:
        """`read_samples` as the training files were read. The label's column may be there or not."""
        if signals is None:
            raise ValueError("This model is for signals. Give their table with signals= (--signals).")
        defaults = self._reading_options("id", "spare", *(() if isinstance(edges, Graph) else GRAPH_OPTIONS))
        del defaults["encoder"]
        return read_samples(edges, signals, **defaults | options)

    def _labelled(self, graph: Graph, X: ArrayLike, y: ArrayLike | None) -> SignalData:
        """As in scikit-learn, every sample has a label, and -1 is a class like any other."""
        if y is None:
            raise ValueError("Give y, a label for each sample.")
        labels = np.asarray(in_order_of(X, y))
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        if labels.dtype.kind in "OU":
            if gaps := [
                row for row, label in enumerate(labels) if str(label).strip() in ("", "nan", "<NA>") or label is None
            ]:
                raise ValueError(f"y has no label at row {gaps[0]}. Leave out the samples without one.")
            labels = np.array(labels.tolist())
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise ValueError("y has NaN or infinite values. Leave out the samples without a label.")
        if "classification" not in self.tasks or labels.ndim > 1:
            return SignalData(graph, X, labels, task="multilabel" if "classification" in self.tasks else "regression")
        if labels.dtype.kind == "f" and (labels % 1).any():
            raise ValueError("Unknown label type: y is continuous. Use a SignalRegressor.")
        classes, codes = np.unique(labels, return_inverse=True)
        return SignalData(graph, X, codes, class_names=list(classes))

    def _source(self, data: Data | ArrayLike) -> Source:
        if not isinstance(data, Labelled | Source):
            self._check_is_fitted()
            fitted_on, names = self._reading.get("frame"), column_names(data)
            data = SignalData(self.graph_, data)
            if fitted_on and names and names != fitted_on and set(names) != set(self.graph_.nodes.astype(str)):
                raise ValueError("The columns are not named after the nodes, so they need the names and order of fit.")
        return super()._source(data)

    def _adopt(self, model: Model, unit: str, reading: Facts, seen: np.ndarray | None) -> Self:
        super()._adopt(model, unit, reading, seen)
        self.graph_: Graph = (model.preprocessing and model.preprocessing.graph) or self.graph  # type: ignore[assignment]
        self.n_features_in_ = self.graph_ and self.graph_.n_nodes
        return self


class SignalClassifier(SignalEstimator, Classifier):
    """Predicts a class for each sample of signals on one graph, with convolutions and Graclus pooling.

    It follows scikit-learn's protocol: X is `(n_samples, n_nodes)` or `(n_samples, n_nodes, n_channels)`, with the
    nodes in the graph's order. A DataFrame's columns go by name, if they are the graph's ids. Every method also
    takes a `SignalData`, which brings its own graph, labels and splits.

    `model` is "chebnet", "spectral-cnn" (with `form="spline"` or `"free"`), "mlp", or a module that maps such an X with
    three axes, and the graph, to a row for each sample. The other arguments are those of `fd.Estimator`. `fit(X, y)`
    learns from every sample, unless `early_stopping=True` is given: a tenth is then held out.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> from sklearn.model_selection import cross_val_score
    >>> ring, y = fd.generators.ring(16), np.arange(60) % 2
    >>> noise = np.random.default_rng(0).normal(size=(16, 60))
    >>> X = np.where(y, fd.filters.Heat(2.0).apply(ring, noise), noise).T      # smooth, or rough
    >>> model = fd.SignalClassifier("chebnet", graph=ring, K=3, max_epochs=15, random_state=0)
    >>> bool(cross_val_score(model, X, y, cv=3).mean() > 0.9)
    True
    """


class SignalRegressor(SignalEstimator):
    """Predicts a number for each sample of signals on one graph. It takes `SignalClassifier`'s arguments.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> ring, X = fd.generators.ring(8), np.random.default_rng(0).normal(size=(200, 8))
    >>> fd.SignalRegressor(graph=ring, K=2, max_epochs=20, random_state=0).fit(X, X.sum(1)).score(X, X.sum(1)) > 0.8
    True
    """

    tasks = ("regression",)


def estimator_for(unit: str, task: str) -> type[Estimator]:
    """The one for this kind of example, and for data with this task."""
    kinds = NodeClassifier, NodeRegressor, GraphClassifier, GraphRegressor, SignalClassifier, SignalRegressor
    return next((kind for kind in kinds if kind.unit == unit and task in kind.tasks), Estimator)


def load_model(path: str | os.PathLike[str], device: str | torch.device = "cpu") -> Any:  # Its class is in the file.
    """The estimator that `save` wrote on any device, to predict on this one. Loading runs no code from the file.

    A model of your own must first be given to `fd.models.register`.

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> data, path = fd.datasets.load("digits"), pathlib.Path(tempfile.mkdtemp()) / "model.fiedler"
    >>> fd.NodeClassifier("gcn", random_state=0).fit(data).save(path)
    >>> fd.load_model(path).score(data) > 0.8
    True
    """
    place = check_device(device)

    def rebuild(facts: Facts, arrays: Arrays) -> Estimator:
        task = Task.by_name.get(facts["task"], Task)
        estimator = estimator_for(facts["unit"], task.reads)._loaded(facts, arrays, place)
        if isinstance(estimator, SignalEstimator):
            estimator.graph = estimator.graph_
        return estimator

    with on_the_cpu():
        return model_file.read(Path(path), rebuild)
