"""The estimator for many signals on one graph."""

from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from ...data import Labelled, SignalData, read_samples, stratified_splits
from ...data.files.graphs import GRAPH_OPTIONS
from ...data.signal_data import column_names
from ...graph import Graph
from ...graph.frames import in_order_of
from .. import metrics
from ..fitted import Fitted, FittedOnSignals
from ..targets import Classes
from ..training import OnEpoch
from .base import Classifier


class SignalClassifier(Classifier):
    """Predicts a class for each sample of signals on one graph, with convolutions and Graclus pooling.

    It follows scikit-learn's protocol: X is `(n_samples, n_nodes)` or `(n_samples, n_nodes, n_channels)`, with the
    nodes in the graph's order. A DataFrame's columns go by name, if they are the graph's ids. Every method also
    takes a `SignalData`, which brings its own graph, labels and splits.

    Parameters
    ----------
    model : "chebnet", "spectral-cnn" (with `form="spline"` or `"free"`), or "mlp"
    graph : Graph
    random_state, device, **settings : as for `NodeClassifier`, whose attributes it has too
        `fit(X, y)` learns from every sample, unless `early_stopping=True` is given: a tenth is then held out.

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

    data_type = SignalData
    baselines = MappingProxyType({"features only": "mlp"})

    def __init__(self, model: str | None = None, graph: Graph | None = None, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.graph = graph

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params() | {"graph": self.graph}

    def fit(self, X: Any, y: Any = None, on_epoch: OnEpoch = None, **saving: Any) -> Self:  # type: ignore[override]
        """Train anew, on samples and their labels or on a `SignalData`."""
        if isinstance(X, Labelled):
            if y is not None:
                raise ValueError(f"A {type(X).__name__} has its own labels, so give no y.")
            return super().fit(X, on_epoch, **saving)
        if self.graph is None:
            raise ValueError("Give the graph that the signals live on: SignalClassifier(..., graph=graph).")
        classes, codes = np.unique(_labels(y, X), return_inverse=True)
        held_out = 0.1 if self.settings.get("early_stopping") else 0.0
        splits = stratified_splits(codes, 1 - held_out, held_out, self.random_state)
        super().fit(SignalData(self.graph, X, codes, splits["train"], splits.get("val")), on_epoch, **saving)
        return self._adopt(replace(self._model(), target=Classes(classes), reading={"frame": column_names(X)}))

    def score(self, X: Any, y: Any = None, split: str = "test") -> float:  # type: ignore[override]
        """The accuracy on samples with these labels, or on a split of a `SignalData`."""
        if isinstance(X, SignalData):
            return super().score(X, split if y is None else y)
        true, predicted = _labels(y, X), self.predict(X)
        if true.shape != predicted.shape:
            raise ValueError(f"There are {len(true):,} labels for {len(predicted):,} samples.")
        are_numbers = {true.dtype.kind, predicted.dtype.kind} <= set("biuf")
        return float(np.mean(true == predicted)) if are_numbers else metrics.headline(self.task, true, predicted)

    def read(self, edges: Any, signals: Any = None, **options: Any) -> SignalData:
        """`read_samples` as the training files were read. The label's column may be there or not."""
        if signals is None:
            raise ValueError("This model classifies signals. Give their table with signals= (--signals).")
        defaults = self._reading_options("id", "spare", *(() if isinstance(edges, Graph) else GRAPH_OPTIONS))
        del defaults["encoder"]
        return read_samples(edges, signals, **{**defaults, **options})

    def _adopt(self, fitted: Fitted) -> Self:
        assert isinstance(fitted, FittedOnSignals)
        super()._adopt(fitted)
        self.graph_, self.n_features_in_, self.scaler_ = fitted.graph, fitted.graph.n_nodes, fitted.scaler
        return self

    def _checked(self, data: Any) -> Any:
        if isinstance(data, Labelled):
            return super()._checked(data)
        fitted_on, names = self._model().reading.get("frame"), column_names(data)
        checked = SignalData(self.graph_, data)
        if fitted_on and names and names != fitted_on and set(names) != set(self.graph_.nodes.astype(str)):
            raise ValueError("The columns are not named after the nodes, so they need the names and order seen in fit.")
        return checked

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # Only scikit-learn asks for these.

        return Tags(
            "classifier", TargetTags(True), classifier_tags=ClassifierTags(), input_tags=InputTags(three_d_array=True)
        )


def _labels(y: Any, X: Any) -> np.ndarray:
    from sklearn.utils import column_or_1d  # Slow to import, and needed only here.
    from sklearn.utils.multiclass import check_classification_targets

    if y is None:
        raise ValueError("Give y, a label for each sample.")
    labels = column_or_1d(in_order_of(X, y), warn=True)
    if labels.dtype.kind in "OU":
        if missing := [row for row, label in enumerate(labels) if _is_missing(label)]:
            raise ValueError(f"y has no label at row {missing[0]}. Leave out the samples without one.")
        labels = np.array(labels.tolist())
    check_classification_targets(labels)
    return np.array(labels.tolist())


def _is_missing(label: Any) -> bool:
    return not label.strip() if isinstance(label, str) else str(label) in ("None", "nan", "<NA>")
