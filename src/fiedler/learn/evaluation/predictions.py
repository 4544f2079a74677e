"""A fitted model's predictions, as a table by id."""

from collections.abc import Iterator

import numpy as np

from ...data import Labelled, NodeData
from ...data.labelled import split_numbers
from ...data.labels import is_known
from ...spectral import components
from ..estimator import Data, Estimator
from ..sources import source_of
from ..tasks.task import Columns


def prediction_table(model: Estimator, data: Data, refitted: Estimator | None = None) -> Columns:
    """Columns with a row for each example: `id`, `prediction` and `confidence` (blank for regression), then others.

    Data with labels adds `label_given`, `label`, `split`, and for nodes `no_label_in_component`, which marks those
    that no training label can reach. A classifier adds `p_NAME` for each class. A `refitted` copy of the model gives
    the rows that have no label.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.NodeData(fd.Graph.from_edges(["a", "c"], ["b", "d"]), None, [0, -1, -1, -1], train=[0])
    >>> fd.prediction_table(fd.NodeClassifier("label-propagation").fit(data), data)["no_label_in_component"]
    array([False, False,  True,  True])
    """
    return next(prediction_blocks(model, data, refitted, max(source_of(data).data.n_examples, 1)))


def prediction_blocks(
    model: Estimator, given: Data, refitted: Estimator | None = None, size: int = 1 << 18
) -> Iterator[Columns]:
    """`prediction_table`, so many rows at a time."""
    data, outputs = source_of(given).data, model.outputs(given)
    later = None if refitted is None or data.known.all() else refitted.outputs(given)
    has_labels, split = data.known.any(), split_numbers(data)
    is_whole = isinstance(data, NodeData) and data.graph.in_memory
    pieces = components(data.graph) if has_labels and is_whole else None
    for first in range(0, max(data.n_examples, 1), size):
        rows = slice(first, first + size)
        own = model.task_.columns(np.asarray(outputs[rows]))
        if refitted is not None and later is not None:
            known = is_known(data.labels[rows])
            own = {
                name: np.where(known, own.get(name, 0), column)
                for name, column in refitted.task_.columns(np.asarray(later[rows])).items()
            }
        table = {"id": data.ids[rows], "prediction": own.pop("prediction"), "confidence": own.pop("confidence")}
        if has_labels:
            table |= _given(data, rows) | {"split": np.array(["", *data.splits])[split[rows]]}
        if pieces is not None:
            table["no_label_in_component"] = ~np.isin(pieces[rows], pieces[data.train])
        yield table | own


def _given(data: Labelled, rows: slice) -> Columns:
    """The labels as the user gave them."""
    known = is_known(data.labels[rows])
    given, names = data.labels[rows][known], np.array(data.class_names or ())
    if given.ndim > 1:
        given = np.array([";".join(names[row]) for row in given == 1], str)
    elif len(names):
        given = names[given]
    label = np.zeros(len(known), given.dtype if given.dtype.kind in "fU" else object)
    label[:] = {"f": np.nan, "U": ""}.get(given.dtype.kind)
    label[known] = given
    return {"label_given": known, "label": label}
