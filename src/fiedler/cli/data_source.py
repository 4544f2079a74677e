"""A SOURCE with features and labels: nodes, many graphs, or samples of a signal."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import fiedler as fd

from .source import AnyData, GraphSource, reading

FOREIGN_OPTIONS = {
    "node": {"graph_id", "graphs", "signals"},
    "graph": {"features", "row_order", "signals"},
    "sample": {"graph_id", "graphs", "features", "row_order", "categorical", "numeric"},
}


@dataclass(frozen=True)
class FeatureSource(GraphSource):
    """A graph with node features. A column is given by its name, or its number from 1, or from -1 at the end."""

    id: Annotated[str | None, reading(metavar="COLUMN", help="The ids of the nodes, or of the samples.")] = None
    features: Annotated[Path | None, reading(metavar="FILE", help="Node features, from a file of their own.")] = None
    row_order: Annotated[
        Literal["table", "ids"] | None, reading(help="What the rows of a matrix of features follow.")
    ] = None
    graph_id: Annotated[str | None, reading(metavar="COLUMN", help="Which graph each edge and node is in.")] = None
    graphs: Annotated[Path | None, reading(metavar="FILE", help="A table with a row for each graph.")] = None
    signals: Annotated[
        Path | None, reading(metavar="FILE", help="A table with a row for each sample and a column for each node.")
    ] = None

    def data(self, model: Any = None) -> AnyData:
        """Load the data, for a fitted model as its own was, and say how it was read."""
        if self._is_named():
            data = fd.datasets.load(self.source)
            if model is not None and data.unit != model.unit_:
                raise ValueError(f"The model is for {model.unit_}s, but {self.source} has {data.unit}s.")
        elif model is None:
            data = self._reader()(self._path(), **self._options())
        else:
            self._refuse_options(model.unit_, f"a model of {model.unit_}s")
            data = model.read(self._path(), **self._options())
        self.describe(data.graph, data.notes)
        return data

    def _reader(self) -> Callable[..., AnyData]:
        if self.signals is not None:
            self._refuse_options("sample", "samples of a signal")
            return fd.read_samples
        if self._options().keys() & {"graph_id", "graphs"} or self._is_tu_data_set():
            self._refuse_options("graph", "many graphs")
            return fd.read_graphs
        return fd.read_dataset

    def _refuse_options(self, unit: str, kind: str) -> None:
        for option in sorted(self._options().keys() & FOREIGN_OPTIONS[unit]):
            raise ValueError(f"--{option.replace('_', '-')} is not for {kind}. Leave it out.")

    def _is_tu_data_set(self) -> bool:
        """With a node table or features of the user's own, its files are only one graph."""
        from ..data.files.tu import is_data_set

        return not self._options().keys() & {"nodes", "label", "features"} and is_data_set(self._path())


@dataclass(frozen=True)
class DataSource(FeatureSource):
    """A graph with features, labels and splits."""

    label: Annotated[
        str | None, reading(metavar="COLUMN", help="What to predict. A blank means unknown. A,B names several labels.")
    ] = None
    task: Annotated[
        Literal["classification", "regression", "multilabel"] | None,
        reading(help="Classes, numbers, or several labels."),
    ] = None
    ignore: Annotated[str | None, reading(metavar="A,B", help="Columns that are not features.")] = None
    categorical: Annotated[str | None, reading(metavar="A,B", help="Columns to use as categories.")] = None
    numeric: Annotated[str | None, reading(metavar="A,B", help="Columns to use as numbers.")] = None
    split: Annotated[str | None, reading(metavar="COLUMN", help="A column of train, val and test.")] = None
    train_share: Annotated[
        float | None, reading(help="The share of the labels to train on: 0.6 of nodes, or else 0.8.")
    ] = None
    val_share: Annotated[
        float | None, reading(help="The share of the labels to stop by: 0.2 of nodes, or else 0.1.")
    ] = None

    def convert(self, out: Path, seed: int, model: Any = None) -> "fd.Store":
        """Write the source as a store, and say how it was read."""
        if self._is_named():
            return fd.convert(self.load(), out)
        self._refuse_options("node", "a store")
        remembered = {} if model is None else model.reading_options(self.nodes is not None)
        store = fd.convert(self._path(), out, random_state=seed, **remembered | self._options())
        self.describe(store.graph, store.notes)
        return store

    def contents(self) -> "fd.Graph | AnyData":
        """Only the graph, unless an option speaks of features or labels, or the files are a TU data set."""
        about_nodes = self._options().keys() - {one.name for one in fields(GraphSource)}
        has_labels = about_nodes or (not self._is_named() and self._is_tu_data_set())
        return self.data() if has_labels else super().contents()
