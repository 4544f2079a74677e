"""How alike the labels at the two ends of an edge are, and what that says about the choice of model."""

from dataclasses import dataclass

import numpy as np

from .node_data import NodeData

# Fewer edges than this give no advice.
MIN_EDGES = 20
# A larger graph is sampled.
MAX_ENTRIES = 2**22

# The least score for each finding, the finding, and the advice. The borders are rules of thumb.
ADVICE = [
    (
        0.4,
        "The labels are smooth: neighbours tend to be alike.",
        "Models that average over neighbours, such as gcn, gat and graphheat, suit such a graph.",
    ),
    (
        0.1,
        "The labels are only partly smooth.",
        "Averaging over neighbours may help or may blur. Compare gcn with chebnet, which weighs a node's own "
        "features apart from its neighbours', and with mlp, which ignores the graph.",
    ),
    (
        -0.1,
        "Neighbours are about as alike as chance would make them.",
        "Averaging over neighbours, as gcn does, is unlikely to help. Start from mlp, which ignores the graph, "
        "and see whether chebnet, which can learn other filters, beats it.",
    ),
    (
        -np.inf,
        "The labels are rough: neighbours tend to differ.",
        "The graph is informative, but smoothing works against it. Try chebnet, which can learn a high-pass "
        "filter, beside mlp, which ignores the graph.",
    ),
]


@dataclass(frozen=True)
class Homophily:
    """Over the `n_edges` edges with a usable label at both ends, whatever their weights.

    `observed` is the share that join one class, and `chance` that share if their ends were paired at random.
    For numbers they are the correlation between the ends, and 0. Both are NaN if the labels do not vary.
    """

    n_labels: int
    n_edges: int
    observed: float
    chance: float

    @property
    def score(self) -> float:
        """1 if neighbours always agree, 0 at chance, and negative below it."""
        return (self.observed - self.chance) / (1 - self.chance)

    @property
    def advice(self) -> tuple[str, str]:
        """A finding, and what to do about it."""
        if self.n_edges < MIN_EDGES:
            return "Too few edges join two labelled nodes to tell.", "Compare gcn with mlp on the validation nodes."
        if np.isnan(self.observed):
            return "The labels on these edges are all the same.", "They say nothing about the choice of model."
        return next((finding, advice) for least, finding, advice in ADVICE if self.score >= least)


def homophily(data: NodeData) -> Homophily:
    """From the training and validation labels, or without those splits from all but the test labels."""
    usable = data.known.copy()
    usable[data.test] = False
    if len(chosen := np.concatenate([data.train, data.val])):
        usable &= np.isin(np.arange(len(usable)), chosen)
    indptr, indices, _ = data.graph._rows
    entries = np.arange(0, len(indices), len(indices) // MAX_ENTRIES + 1)
    source, target = indptr.searchsorted(entries, "right") - 1, indices[entries]
    both = usable[source] & usable[target] & (source < target)
    if data.labels.ndim > 1:  # The correlation between the ends, over all labels.
        ends = (data.labels - np.nanmean(data.labels[usable], axis=0))[
            np.stack([source[both], target[both]])[:, : 10**5]
        ]
        ends = np.nan_to_num(ends).reshape(2, -1)
    else:
        ends = data.labels[np.stack([source[both], target[both]])]
    if ends.size == 0 or ends.min() == ends.max():
        observed = chance = np.nan
    elif data.task != "classification":
        ends = ends / abs(ends).max()
        ends -= ends.mean()
        observed, chance = (ends[0] * ends[1]).mean() / ends.var(), 0.0
    else:
        shares = np.unique(ends, return_counts=True)[1] / ends.size
        observed, chance = (ends[0] == ends[1]).mean(), shares @ shares
    return Homophily(int(usable.sum()), int(both.sum()), float(observed), float(chance))
