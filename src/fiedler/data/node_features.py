"""Columns that describe each node by filtered features and by its place in the graph, for any learner."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph, Propagation
from ..graph.frames import Frame, Match, Values, library_of
from ..graph.graph import check_graph
from ..kernels import reductions
from ..kernels import rows as passes
from ..kernels.blocks import allocate, stretches, zeros
from ..kernels.runtime import compiled
from ..spectral import components
from ..spectral.positions import rough_eigenvectors
from ..spectral.recurrence import series
from .node_data import NodeData
from .scaling import Features, dense, sampled_rows

FLOAT = np.dtype(np.float32)
MEAN = Propagation(left=1, right=0)
# More features than this are cut to so many principal components before they are filtered.
MAX_FILTERED = 32
# A labelled node sees distant labels only from the other folds, so no walk can bring its own back.
N_FOLDS, FAR_HOPS, RESTART = 4, 8, 0.2
OWN, NEIGHBORS, LABELS, POSITION = KINDS = "own columns", "neighbours' columns", "neighbours' labels", "position"


class Group(NamedTuple):
    """Some columns, `(n_nodes, len(names))`, and which of the `KINDS` of evidence they are."""

    kind: str
    names: list[str]
    values: np.ndarray


class NamedArray(np.ndarray):
    """An array whose columns have names."""

    columns: list[str] = []  # noqa: RUF012


def node_features(graph: Graph, x: Any = None, labels: ArrayLike | None = None, *, n_eigenvectors: int = 32) -> Any:
    """A float32 row for each node, for a learner that knows nothing of graphs. `result.columns` has the names.

    With P = D^-1 A, each feature x gives x, P x and P P x (low-pass), P x - P P x (band-pass), x - P x (high-pass),
    D^-1/2 A D^-1/2 x, and its spread, maximum and minimum among the neighbours. There are also the degree, triangles,
    clustering and component size, and rough low eigenvectors. More than 32 features are first cut to 32 principal
    components and the logarithm of the number of non-zeros. If x is a DataFrame, the result is one too.

    Parameters
    ----------
    x : (n_nodes, n_features), or anything else that `NodeData` takes as features, optional
    labels : (n_nodes,) the training labels, as for `NodeData`, with all others unknown, optional
        They add each class's share, or the mean, near each node. No node's row depends on its own label.
    n_eigenvectors : int
        Eigenvectors belong to one graph. Give 0 if the learner is to score another.

    Examples
    --------
    >>> import fiedler as fd
    >>> table = fd.node_features(fd.generators.path(3), [[2.0], [0.0], [6.0]], n_eigenvectors=0)
    >>> table[:, table.columns.index("mean(x1)")].tolist()
    [0.0, 4.0, 0.0]
    """
    check_graph(graph)
    x = np.asarray(x)[:, None] if np.ndim(x) == 1 and not library_of(x) else x
    given = np.asarray(labels)
    is_quantity = given.dtype.kind == "f" and given.ndim == 1 and np.nansum(given % 1)
    data = NodeData(graph, x, labels, task="regression" if is_quantity else "classification")
    graph, names = graph.with_unit_weights(), feature_names(data)
    groups = list(describe_nodes(graph, data.features if data.has_features else None, names))
    if data.known.any():
        rows = np.flatnonzero(data.known)
        values, classes = np.nan_to_num(data.labels[rows]).reshape(len(rows), -1), list(data.class_names or ["label"])
        if data.task == "classification":
            classes = list(data.class_names or range(data.labels.max() + 1))
            values = values == np.arange(len(classes))
        groups += label_groups(graph, data.keys, rows, values, list(map(str, classes)))
    if n_eigenvectors:
        groups.append(position_group(rough_eigenvectors(graph, n_eigenvectors)))
    table = np.hstack([group.values for group in groups]).view(NamedArray)
    table.columns = [name for group in groups for name in group.names]
    return (
        Values(table, Match.of(frame, graph.nodes)).like(np.asarray(table), table.columns)
        if (frame := Frame.of(x))
        else table
    )


def feature_names(data: NodeData) -> list[str]:
    if data.encoder is not None:
        return data.encoder.feature_names
    columns = data.raw_features.columns if data.raw_features else []
    return [column.name for column in columns] or [f"x{number}" for number in range(1, data.n_features + 1)]


def fit_projection(x: Features) -> np.ndarray | None:
    """`(n_features, MAX_FILTERED)`, onto the principal components of a sample. None if the features are few enough."""
    if x.shape[1] <= MAX_FILTERED:
        return None
    sample = sampled_rows(x, 2**22).astype(np.float64)
    mean, basis = sample.mean(axis=0), np.random.default_rng(0).normal(size=(x.shape[1], MAX_FILTERED + 16))
    for _ in range(4):
        basis = np.linalg.qr(sample.T @ (sample @ basis - mean @ basis))[0]
    scores = sample @ basis - mean @ basis
    return (basis @ np.linalg.eigh(scores.T @ scores)[1][:, : -MAX_FILTERED - 1 : -1]).astype(FLOAT)


def describe_nodes(
    graph: Graph, x: Features | None, names: Sequence[str], projection: np.ndarray | None = None
) -> Iterator[Group]:
    """The columns that mean the same on any graph. Each group can be dropped before the next is made."""
    pattern, n_nodes = graph.pattern(with_loops=False), graph.n_nodes
    projection = fit_projection(x) if projection is None and x is not None else projection
    if x is None or projection is not None:
        names = [] if x is None else [*(f"component {number + 1}" for number in range(MAX_FILTERED)), "non-zeros"]
    counts = np.diff(pattern.indptr)
    own = allocate(n_nodes, len(names) + 2, FLOAT)
    if x is not None:
        for rows in stretches(n_nodes, 4 * x.shape[1]):
            if projection is None:
                own[rows, :-2] = dense(x[rows])
            else:
                own[rows, :-3], own[rows, -3] = x[rows] @ projection, np.log1p((x[rows] != 0).sum(axis=1))
    triangles, pieces = compiled(passes.triangles)(pattern.indptr, pattern.indices), components(graph)
    own[:, -2], own[:, -1] = np.log1p(counts), 2 * triangles / np.maximum(counts * (counts - 1.0), 1)

    def parted(template: str, values: np.ndarray, kind: str = NEIGHBORS) -> Iterator[Group]:
        yield Group(kind, [template.format(name) for name in names], values[:, :-2])
        yield Group(POSITION, [template.format(name) for name in ("log degree", "clustering")], values[:, -2:])

    yield from parted("{}", own, OWN)
    structure = np.column_stack([graph.degrees, triangles, np.bincount(pieces)[pieces]]).astype(FLOAT)
    yield Group(POSITION, ["degree", "triangles", "component size"], structure)
    mean = graph.operator(MEAN, FLOAT)
    yield from parted("mean({})", near := mean.step(own))
    yield from parted("mean(mean({}))", mean.step(near))
    yield from parted("band-pass({})", mean.step(near, -1, 1))
    yield from parted("high-pass({})", mean.step(own, -1, 1))
    yield from parted("smoothed({})", graph.operator(Propagation(), FLOAT).step(own))
    spread = mean.step(np.square(own, out=allocate(n_nodes, own.shape[1], FLOAT)))
    for rows in stretches(n_nodes, own[:1].nbytes):
        spread[rows] = np.sqrt(np.maximum(spread[rows] - near[rows] ** 2, 0))
    yield from parted("spread({})", spread)
    yield from parted("max({})", reductions.reduce(pattern, own, False, True)[1])
    lowest = reductions.reduce(pattern, np.negative(own, out=allocate(n_nodes, own.shape[1], FLOAT)), False, True)[1]
    yield from parted("min({})", np.negative(lowest, out=lowest))


def label_groups(
    graph: Graph, keys: np.ndarray, rows: np.ndarray, values: np.ndarray, names: Sequence[str]
) -> Iterator[Group]:
    """The mean of the `values` that these rows have: among a node's neighbours, two hops away, and further."""
    n_nodes, width, mean = graph.n_nodes, values.shape[1] + 1, graph.operator(MEAN, FLOAT)
    seeds, folds = zeros(n_nodes, width, FLOAT), np.full(n_nodes, -1)
    seeds[rows, :-1], seeds[rows, -1], folds[rows] = values, 1, keys[rows] % np.uint64(N_FOLDS)
    sums = {
        "neighbours": mean.step(seeds),
        "two hops": zeros(n_nodes, width, FLOAT),
        "nearby": zeros(n_nodes, width, FLOAT),
    }
    decay = (RESTART * (1 - RESTART) ** np.arange(FAR_HOPS + 1) * (np.arange(FAR_HOPS + 1) > 0))[:, None]
    for fold in range(N_FOLDS):
        some = np.multiply(seeds, (folds == fold)[:, None], out=allocate(n_nodes, width, FLOAT))
        reached = mean.step(mean.step(some)), series(mean, [(1.0, 0.0, 0.0)] * FAR_HOPS, decay, some)
        for total, part in zip((sums["two hops"], sums["nearby"]), reached, strict=True):
            np.add(total, part, out=total, where=(folds != fold)[:, None])
    for where, total in sums.items():
        np.divide(total[:, :-1], np.maximum(total[:, -1:], np.float32(1e-30)), out=total[:, :-1])
        if where != "neighbours":
            total[:, -1] *= np.where(folds < 0, 1, N_FOLDS / (N_FOLDS - 1))
        yield Group(LABELS, [*(f"{name} ({where})" for name in names), f"labelled ({where})"], total)


def position_group(vectors: np.ndarray) -> Group:
    return Group(POSITION, [f"eigenvector {number}" for number in range(1, vectors.shape[1] + 1)], vectors)
