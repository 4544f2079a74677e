"""A graph with a row of features and a label for each node, and the splits of the labelled ones."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.matrices import float_type, to_csr
from .labels import UNKNOWN as UNKNOWN
from .labels import Task, checked_labels, is_known

if TYPE_CHECKING:
    from .encoding import FeatureEncoder, RawFeatures

SPLIT_NOTE = "Split by"
Features: TypeAlias = np.ndarray | scipy.sparse.csr_array


class NodeData:
    """The input of node classification and regression.

    Parameters
    ----------
    graph : Graph
    features : (n_nodes, n_features), dense or SciPy sparse, or None
        With None, each node's only feature is its own identity.
    labels : (n_nodes,) whole numbers or text, or None
        -1, a blank or None means unknown. Text is kept as numbers that index `class_names`, in natural order.
        For regression they are kept as float64, and NaN means unknown.
    train, val, test : row indices or boolean masks, optional
        The nodes to learn from, to choose on and to score. They must be labelled and must not overlap.
        They are kept as sorted indices.
    name : str, optional
        Set for a named data set, for which a paper may have its own recipe.
    task : "classification" or "regression"
    class_names : the name of each class number, optional
    label_name : what the labels are called, optional
    encoder, raw_features, notes
        Set by `read_dataset`: `features` is `encoder.transform(raw_features)`, and the notes say what was done.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> path = fd.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> fd.NodeData(path, np.eye(4), [0, 0, -1, 1], train=[0, 3], test=[1])
    NodeData(n_nodes=4, n_edges=3, n_features=4, n_classes=2, train=2, val=0, test=1)
    """

    def __init__(
        self,
        graph: Graph,
        features: Any,
        labels: ArrayLike | None = None,
        train: ArrayLike | None = None,
        val: ArrayLike | None = None,
        test: ArrayLike | None = None,
        *,
        name: str | None = None,
        task: Task = "classification",
        class_names: Sequence[str] | None = None,
        label_name: str | None = None,
        encoder: "FeatureEncoder | None" = None,
        raw_features: "RawFeatures | None" = None,
        notes: Iterable[str] = (),
    ) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"Expected a Graph, not {type(graph).__name__}. Wrap a matrix in fd.Graph(...).")
        self.graph, self.name = graph, name
        self.features, self.has_features = _checked_features(features, graph), features is not None
        self.labels, self.class_names = checked_labels(labels, graph.n_nodes, task, class_names)
        self.task, self.label_name = task, label_name
        self.encoder, self.raw_features, self.notes = encoder, raw_features, list(notes)
        self.train = self._checked_split("train", train)
        self.val = self._checked_split("val", val)
        self.test = self._checked_split("test", test)
        for (split, rows), (other, other_rows) in combinations(self.splits.items(), 2):
            if (shared := np.intersect1d(rows, other_rows, assume_unique=True)).size:
                raise ValueError(
                    f"The {split} and {other} splits overlap in {len(shared):,} nodes, the first at row {shared[0]}."
                )

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def n_classes(self) -> int:
        """The number of distinct known labels, or 0 for regression."""
        return 0 if self.task == "regression" else len(np.unique(self.labels[self.known]))

    @property
    def known(self) -> np.ndarray:
        """A mask of the nodes that have a label."""
        return is_known(self.labels)

    @property
    def splits(self) -> dict[str, np.ndarray]:
        """The rows of each split, by name. One that was not given has none."""
        return {"train": self.train, "val": self.val, "test": self.test}

    def with_splits(
        self, train: ArrayLike | None = None, val: ArrayLike | None = None, test: ArrayLike | None = None
    ) -> "NodeData":
        """The same graph, features and labels, with other splits."""
        features = self.features if self.has_features else None
        return NodeData(self.graph, features, self.labels, train, val, test, **self._details())

    def _details(self) -> dict[str, Any]:
        """The keywords for a copy with other splits, of which the note on the split would not be true."""
        kept = ("name", "task", "class_names", "label_name", "encoder", "raw_features")
        notes = [note for note in self.notes if not note.startswith(SPLIT_NOTE)]
        return {**{key: getattr(self, key) for key in kept}, "notes": notes}

    def _checked_split(self, name: str, given: ArrayLike | None) -> np.ndarray:
        if given is None:
            return np.empty(0, np.int64)
        rows, n_nodes = np.asarray(given), self.graph.n_nodes
        if rows.dtype == bool:
            if rows.shape != (n_nodes,):
                raise ValueError(f"The {name} mask has shape {rows.shape}, but there are {n_nodes:,} nodes.")
            rows = np.flatnonzero(rows)
        if rows.size == 0:
            raise ValueError(f"The {name} split is empty.")
        if rows.ndim != 1 or rows.dtype.kind not in "iu":
            raise ValueError(f"The {name} split must be a flat list of row indices, or a boolean mask.")
        rows = np.sort(rows).astype(np.int64)
        if (outside := rows[(rows < 0) | (rows >= n_nodes)]).size:
            raise ValueError(f"The {name} split has the row {outside[0]}, outside 0 to {n_nodes - 1}.")
        if (repeats := rows[1:][rows[1:] == rows[:-1]]).size:
            raise ValueError(f"The {name} split repeats the row {repeats[0]}. A mask must have dtype bool.")
        if (unlabelled := rows[~is_known(self.labels[rows])]).size:
            raise ValueError(
                f"The {name} split has {len(unlabelled):,} nodes without a label, the first at row {unlabelled[0]}."
            )
        return rows

    def __repr__(self) -> str:
        splits = ", ".join(f"{name}={len(rows)}" for name, rows in self.splits.items())
        target = "task='regression'" if self.task == "regression" else f"n_classes={self.n_classes}"
        return (
            f"NodeData(n_nodes={self.graph.n_nodes}, n_edges={self.graph.n_edges}, "
            f"n_features={self.n_features}, {target}, {splits})"
        )


def _checked_features(features: Any, graph: Graph) -> Features:
    if features is None:
        return scipy.sparse.eye_array(graph.n_nodes, dtype=np.float32, format="csr")
    if scipy.sparse.issparse(features):
        features = to_csr(features, "features")
        values = features.data
    else:
        features = np.asarray(features)
        values = features = features.astype(float_type(features.dtype, "features"), copy=False)
    if features.ndim != 2 or features.shape[0] != graph.n_nodes or features.shape[1] == 0:
        raise ValueError(
            f"The features have shape {features.shape}, but need one row for each of the "
            f"{graph.n_nodes:,} nodes, and at least one column."
        )
    if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        entries = scipy.sparse.coo_array(features)
        bad = np.flatnonzero(~np.isfinite(entries.data))[0]
        raise ValueError(
            f"The features have {entries.data[bad]} at row {entries.row[bad]}, column {entries.col[bad]}. "
            "Fill in missing values first."
        )
    return features
