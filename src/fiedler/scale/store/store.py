"""A store, opened."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from types import NoneType

import numpy as np
import pyarrow as pa

from ...data.encoding import FeatureEncoder
from ...data.labelled import Labelled
from ...data.node_data import NodeData
from ...data.splits import SPLITS, Draw, check_shares
from ...graph.cleaning import Changes
from ...graph.ids import Ids, from_buffers
from ...kernels.pattern import Pattern
from .folder import MANIFEST, Contents, is_store
from .graph import StoredGraph


class Store(NodeData):
    """A graph with encoded features, labels and splits, as in a `NodeData`, that stays on disk.

    `features` is mapped float32 `(n_nodes, n_features)`, or None. `ids[rows]` gives the ids of some nodes.
    """

    graph: StoredGraph
    ids: Ids  # type: ignore[assignment]

    def __init__(self, path: Path, contents: Contents) -> None:
        self.path, graph, fact = path, _read_graph(path, contents), contents.fact
        n_nodes, self.n_features = graph.n_nodes, fact("n_features", int)
        self.has_features = self.n_features != 0
        self.features = contents.array("features", "<f4", n_nodes, self.n_features) if self.has_features else None
        self.encoder = (
            None if fact("encoder", dict, NoneType) is None else FeatureEncoder.from_dict(fact("encoder", dict))
        )
        if self.encoder is not None and self.encoder.n_features != self.n_features:
            raise ValueError("the encoder does not fit the features")
        self.reading, self.edge_list = fact("reading", dict), None
        dtype = {"classification": "<i8", "regression": "<f8", "multilabel": "<f4"}[fact("task", str)]
        labels = contents.array("labels", dtype, n_nodes, *[len(fact("class_names", list))] if dtype == "<f4" else [])
        parts = contents.array("splits", "u1", n_nodes)
        if parts.max(initial=0) > len(SPLITS):
            raise ValueError("a node is in an unknown split")
        masks = [parts == part for part in range(1, len(SPLITS) + 1)]
        Labelled.__init__(
            self,
            graph,
            graph.ids,  # type: ignore[arg-type]
            labels,
            [mask if mask.any() else None for mask in masks],
            name=fact("name", str, NoneType),
            task=fact("task", str),
            class_names=fact("class_names", list, NoneType),
            label_name=fact("label_name", str, NoneType),
            notes=map(str, fact("notes", list)),
        )
        if shares := fact("shares", list, NoneType):
            check_shares(*shares)
            self.draw = Draw(shares[0], shares[1], None)

    def on_disk(self) -> AbstractContextManager[None]:
        """A context in which large blocks are temporary files, in TMPDIR if that is set, or else by the store."""
        return self.graph.workspace()


def open_store(path: str | os.PathLike[str], *, checksums: bool = True) -> Store:
    """Open what `convert` wrote. A damaged store raises a `ValueError`.

    With `checksums=False` the features are not read. Sizes, types and the range of every index are always checked.
    """
    folder = Path(path).expanduser()
    if not (folder / MANIFEST).is_file():
        problem = "its conversion did not finish" if is_store(folder) else f"there is no {MANIFEST} in it"
        raise ValueError(f"{folder} is not a store: {problem}. Make one with `fiedler convert`.")
    try:
        return Store(folder, Contents(folder, checksums))
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        cause = f"{MANIFEST} lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"{folder}: the store is damaged, or from a later release ({cause[:300]}). "
            "Copy it again, upgrade, or make it anew with `fiedler convert`."
        ) from None


def _read_graph(path: Path, contents: Contents) -> StoredGraph:
    n_nodes, n_entries = contents.fact("n_nodes", int), 2 * contents.fact("n_edges", int)
    indptr, indices = contents.array("indptr", "<i8", n_nodes + 1), contents.array("indices", "<i4", n_entries)
    dtype = np.dtype(np.float32 if contents.fact("weight_type", str) == "float32" else np.float64)
    weights = contents.array("weights", dtype, n_entries) if contents.has("weights") else None
    if weights is not None and not 0 < weights.min() <= weights.max() < np.inf:
        raise ValueError("a weight is not a finite number above 0")
    starts = contents.array("id_starts", "<i8", n_nodes + 1)
    text = from_buffers(starts, contents.array("id_bytes", "u1", int(starts[-1])))
    text.validate(full=True)
    changes = Changes(**contents.fact("changes", dict))
    changes.describe()  # Raises unless the counts are numbers.
    ids = Ids(text, contents.fact("ids_are_numbers", bool))
    if ids.are_numbers:
        text.cast(pa.int64())
    return StoredGraph(path, Pattern.without_copy(indptr, indices, (n_nodes, n_nodes)), weights, dtype, ids, changes)
