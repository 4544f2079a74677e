"""A fitted model's predictions, as a table by id."""

from collections.abc import Iterator

import numpy as np

from ..data import Labelled, NodeData
from ..data.labelled import split_numbers
from ..data.labels import is_known
from ..spectral import components
from .estimators import Classifier, Estimator
from .targets import labels_of

Table = dict[str, np.ndarray]


def prediction_table(model: Estimator, data: Labelled) -> Table:
    """Columns with a row for each example: `id`, `prediction` and `confidence` (blank for regression), then others.

    Data with labels adds `label_given`, `label`, `split`, and for nodes `no_label_in_component`, which marks those
    that no training label can reach. A classifier adds `p_NAME` for each class.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.NodeData(fd.Graph.from_edges(["a", "c"], ["b", "d"]), None, [0, -1, -1, -1], train=[0])
    >>> fd.prediction_table(fd.NodeClassifier("label-propagation").fit(data), data)["no_label_in_component"]
    array([False, False,  True,  True])
    """
    return next(prediction_blocks(model, data, max(data.n_examples, 1)))


def prediction_blocks(model: Estimator, data: Labelled, size: int = 1 << 18) -> Iterator[Table]:
    """`prediction_table`, so many rows at a time."""
    outputs = model.predict_proba(data) if isinstance(model, Classifier) else model.predict(data)
    has_labels, split = data.known.any(), split_numbers(data)
    pieces = components(data.graph) if has_labels and isinstance(data, NodeData) else None
    for first in range(0, max(data.n_examples, 1), size):
        rows = slice(first, first + size)
        table, block, chances = {"id": data.ids[rows]}, np.asarray(outputs[rows]), {}
        if isinstance(model, Classifier):
            table |= {"prediction": model.classes_[block.argmax(1)], "confidence": block.max(1)}
            chances = {f"p_{name}": column for name, column in zip(model.classes_, block.T, strict=True)}
        else:
            table |= {"prediction": block, "confidence": np.full(len(block), np.nan)}
        if has_labels:
            table |= _given(data, rows) | {"split": np.array(["", *data.splits])[split[rows]]}
        if pieces is not None:
            table["no_label_in_component"] = ~np.isin(pieces[rows], pieces[data.train])
        yield table | chances


def _given(data: Labelled, rows: slice) -> Table:
    known = is_known(data.labels[rows])
    given = labels_of(data, rows.start + np.flatnonzero(known))
    label = np.zeros(len(known), given.dtype if given.dtype.kind in "fU" else object)
    label[:] = {"f": np.nan, "U": ""}.get(given.dtype.kind)
    label[known] = given
    return {"label_given": known, "label": label}
