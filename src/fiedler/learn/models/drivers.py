"""What drove a prediction, for any model of nodes: how it moves as each kind of evidence is taken away."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product

import numpy as np
import scipy.sparse

from ...data import NodeData
from ...data.node_features import KINDS, feature_names
from ..sources import Nodes
from ..tasks import Classes
from .model import Model

# Each of the node's own columns costs one more pass over the graph.
MAX_COLUMNS = 40


@dataclass(frozen=True)
class Explanation:
    """`output` is `usual` plus the `contributions` of the four kinds of evidence.

    It is the probability of the `prediction`, or of the likeliest of several labels, or the predicted number.
    `columns` has how far it falls if one of the node's own features takes its usual value, largest first.
    """

    node: object
    prediction: object
    output: float
    usual: float
    contributions: dict[str, float]
    columns: dict[str, float]

    def __str__(self) -> str:
        parts = sorted(self.contributions.items(), key=lambda pair: -abs(pair[1]))
        lines = [f"{self.node}: {self.prediction}, at {self.output:.3g} where {self.usual:.3g} is usual"]
        lines += [f"  {value:+9.3g}  {kind}" for kind, value in parts]
        columns = ", ".join(f"{name} {value:+.2g}" for name, value in list(self.columns.items())[:5])
        return "\n".join(lines + [f"  Of its own columns: {columns}"] * bool(columns))


class Ablation:
    """A model's outputs at some nodes, with their own features made usual, and others' features and labels shuffled."""

    def __init__(self, model: Model, data: NodeData, rows: np.ndarray, in_units: bool = True) -> None:
        """`in_units` reads a number as it is predicted, and not on the scale that the model learns on."""
        self.model, self.data, self.rows, preprocessing = model, data, rows, model.leader.preprocessing
        self.x = preprocessing.encoded(data) if preprocessing and preprocessing.has_features else None
        self.outputs = model.outputs(Nodes(data))
        own, task = self.outputs[rows], model.task
        self.is_number = in_units and task.reads == "regression" and own.shape[1] == 1
        self.column = task.decide(own) if isinstance(task, Classes) else own.argmax(axis=1)

    def _read(self, outputs: np.ndarray) -> np.ndarray:
        return self.model.task.predict(outputs) if self.is_number else outputs[np.arange(len(outputs)), self.column]

    def _outputs(self, rows: np.ndarray, own: np.ndarray | bool, others: bool, labels: bool) -> np.ndarray:
        data, x = copy(self.data), self.x
        if x is not None:
            order = np.arange(x.shape[0]) if others else np.random.default_rng(0).permutation(x.shape[0])
            order[rows] = x.shape[0] + np.arange(len(rows))
            if isinstance(x, np.ndarray):
                data.features = np.vstack([x, np.where(own, x[rows], np.median(x, axis=0))])[order]
            else:
                data.features = scipy.sparse.vstack([x, x[rows] * np.broadcast_to(own, x.shape[1])], "csr")[order]
            data.encoder, data.raw_features = None, None
        source = Nodes(data)
        source.shuffles_labels = not labels
        return self.model.outputs(source)[rows]

    def value(self, own: np.ndarray | bool, others: bool, labels: bool) -> np.ndarray:
        """`own` may be a mask of the columns that are kept."""
        return self._read(self._outputs(self.rows, own, others, labels))

    @cached_property
    def usual(self) -> np.ndarray:
        """The output without any of the three, on average over the positions."""
        outputs = self._outputs(_thin_sample(np.arange(self.data.n_examples), self.data), False, False, False)
        return self._read(np.tile(outputs.mean(axis=0), (len(self.rows), 1)))

    def contributions(self) -> np.ndarray:
        """`(4, n_rows)`: Shapley's values of the first three `KINDS`. What remains without them is the position's."""
        cases = list(product(*[(False, True) if self.x is not None else (True,)] * 2, (False, True)))
        found = {case: self.value(*case) for case in cases}
        values = {
            case: found[case if self.x is not None else (True, True, case[2])]
            for case in product((False, True), repeat=3)
        }
        shares = np.zeros((4, len(self.rows)))
        for order in permutations(range(3)):
            for count, kind in enumerate(order):
                before, after = (tuple(one in order[:end] for one in range(3)) for end in (count, count + 1))
                shares[kind] += (values[after] - values[before]) / 6
        shares[3] = values[False, False, False] - self.usual
        return shares


def explain_node(model: Model, data: NodeData, row: int) -> Explanation:
    ablation = Ablation(model, data, np.array([row]))
    shares, usual = ablation.contributions()[:, 0], float(ablation.usual[0])
    output, columns, prepared = usual + shares.sum(), {}, model.leader.preprocessing
    if prepared and ablation.x is not None and prepared.n_features <= MAX_COLUMNS:
        names = prepared.encoder.feature_names if prepared.encoder else prepared.columns or feature_names(data)
        for name, kept in zip(names, ~np.eye(len(names), dtype=bool), strict=True):
            columns[name] = float(output - ablation.value(kept, True, True)[0])
    prediction = model.task.columns(ablation.outputs[row : row + 1])["prediction"].tolist()[0]
    columns = dict(
        sorted(((name, value) for name, value in columns.items() if abs(value) > 1e-6), key=lambda pair: -abs(pair[1]))
    )
    contributions = dict(zip(KINDS, shares.tolist(), strict=True))
    return Explanation(data.ids[row : row + 1].tolist()[0], prediction, float(output), usual, contributions, columns)


def shares_of_evidence(model: Model, data: NodeData, rows: np.ndarray) -> dict[str, float]:
    """Each kind's share of all the contributions, over a sample of these nodes."""
    # In the units of a heavy tail, one large value would decide the shares.
    sizes = abs(Ablation(model, data, _thin_sample(rows, data), in_units=False).contributions()).sum(axis=1)
    return dict(zip(KINDS, (sizes / (sizes.sum() or 1)).tolist(), strict=True))


def _thin_sample(rows: np.ndarray, data: NodeData) -> np.ndarray:
    """So few that changing one hardly disturbs another."""
    return np.random.default_rng(0).choice(rows, min(len(rows), max(data.n_examples // 20, 6), 500), replace=False)
