"""The estimators for nodes."""

from types import MappingProxyType
from typing import Any

import numpy as np

from ...data import NodeData, read_dataset
from ...data.files.graphs import GRAPH_OPTIONS
from ..targets import Numbers
from .base import Classifier, Estimator


class NodeEstimator(Estimator):
    """What `NodeClassifier` and `NodeRegressor` share."""

    data_type = NodeData
    baselines = MappingProxyType({"features only": "mlp", "label propagation": "label-propagation"})

    def attention(self, data: NodeData) -> dict[str, np.ndarray]:
        """For gat, columns of `source` and `target` ids, loops included, then `layer1_head1` and so on.

        Each head's weights into a target sum to 1.
        """
        (source, target), layers = self._model().attention(self._in_memory(data))
        return {"source": data.graph.nodes[source], "target": data.graph.nodes[target]} | {
            f"layer{layer}_head{head}": column
            for layer, weights in enumerate(layers, 1)
            for head, column in enumerate(weights.T, 1)
        }

    def read(self, edges: Any, nodes: Any = None, **options: Any) -> NodeData:
        """`read_dataset` as the training files were read: with the same encoder, id column and edge columns."""
        return read_dataset(edges, nodes, **self.reading_options(nodes is not None) | options)

    def reading_options(self, with_table: bool = True) -> dict[str, Any]:
        """The keywords with which `read_dataset` or `convert` reads files as the training files were read."""
        return self._reading_options(*GRAPH_OPTIONS, *["id"] * with_table)


class NodeClassifier(NodeEstimator, Classifier):
    """Predicts each node's class from its features and the graph, given the labels of a few nodes.

    It minimises the mean cross-entropy over the training nodes, and stops by the validation nodes. Test
    labels are read by `score` alone.

    Parameters
    ----------
    model : a name from `fd.models.NAMES`
        By default "auto", which tries several and averages the best. It takes `time_budget=` in seconds.
        On a store the default is "polynomial", and across ranks "gcn".
    random_state : int, optional
        The same seed gives the same result. By default a seed is drawn from PyTorch's generator.
    device : "cpu", "cuda" or "cuda:N"
        Where networks train and predict. Results are NumPy arrays, and label propagation stays on the CPU.
    **settings
        Changes to the published recipe, such as `hidden`, `dropout`, `lr`, `max_epochs` or
        `early_stopping=False`. `fd.models.Recipe` describes them.

    Attributes
    ----------
    classes_ : the labels, in order, of the training and validation nodes, as names if the data has them
    history_ : for each epoch, a dict of `epoch`, `train_loss`, `train_accuracy`, `val_loss`, `val_accuracy`
        and the weight decay's `penalty`, which the losses leave out
    network_, recipe_, encoder_ : the trained PyTorch module, its settings, and the encoder of a table's columns
    explanation_, trials_ : for auto, what it chose and why, and a record of each model that it tried
        `history_` and `network_` are then those of its leading network.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> model = fd.NodeClassifier("gcn", random_state=0, hidden=32).fit(data)
    >>> model.predict_proba(data).shape, model.score(data) > 0.8
    ((1797, 10), True)
    """


class NodeRegressor(NodeEstimator):
    """Predicts a number for each node, by least mean squared error. It takes `NodeClassifier`'s arguments.

    In `history_`, losses are those of the standardised target, and the accuracies hold R squared.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> data = fd.NodeData(fd.generators.path(5), None, [0, 1, 2, 3, 4], train=[0, 4], task="regression")
    >>> fd.NodeRegressor("label-propagation").fit(data).predict(data)
    array([0., 1., 2., 3., 4.])
    """

    task, _target = "regression", Numbers

    def predict_rows(self, data: NodeData, rows: np.ndarray | slice) -> np.ndarray:
        return self._outputs(data)[rows, 0]
