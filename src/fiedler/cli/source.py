"""SOURCE, and the options that say how to read it."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

import fiedler as fd

from .output import note

AnyData: TypeAlias = "fd.NodeData | fd.GraphData | fd.SignalData"
FOREIGN_OPTIONS = {
    "node": {"graph_id", "graphs", "signals"},
    "graph": {"features", "signals"},
    "sample": {"graph_id", "graphs", "features"},
}


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading the file", show_default=False, **settings)


@dataclass(frozen=True)
class GraphSource:
    """A file or a data set's name. Each field is an argument of every analysis command."""

    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="An edge list, a matrix, GraphML, GML, a TU folder, a store, or a name such as cora, mutag or mnist.",
        ),
    ]
    nodes: Annotated[Path | None, _option(metavar="FILE", help="A table of nodes, to keep those without edges.")] = None
    columns: Annotated[
        str | None, _option(metavar="A,B[,W]", help="Source, target and weight, by name or by number from 1.")
    ] = None
    header: Annotated[bool | None, _option("--header/--no-header", help="Whether the first row is names.")] = None
    separator: Annotated[str | None, _option(help="One of , ; | tab space.")] = None
    comments: Annotated[
        bool | None, _option("--comments/--no-comments", help="Whether lines that start with # or % are comments.")
    ] = None
    variable: Annotated[str | None, _option(help="Which matrix of a .mat or .npz file.")] = None
    combine: Annotated[
        Literal["max", "min", "mean", "sum"] | None, _option(help="For an edge listed more than once. By default max.")
    ] = None

    def store(self, checksums: bool = True) -> "fd.Store | None":
        """Open the source if it is a store."""
        if not self.is_store():
            return None
        for option in self._options():
            option = option.replace("_", "-")
            raise ValueError(f"--{option} is for files, but {self.source} is a store. Give it to `fiedler convert`.")
        return fd.open_store(self.source, checksums=checksums)

    def is_store(self) -> bool:
        path = Path(self.source).expanduser()
        if not path.is_dir():
            return False
        from ..scale.store.folder import is_store

        return is_store(path)

    def refuse_store(self, what: str = "This command") -> None:
        if self.is_store():
            raise ValueError(
                f"{what} cannot run on a store, such as {self.source}. Give it the original files. "
                "A store is for inspect, components, filter, train and predict."
            )

    def contents(self) -> "fd.Graph | AnyData":
        """Read the file of this name, or else the data set."""
        return fd.datasets.load(self.source) if self._is_named() else fd.read_graph(self._path(), **self._options())

    def load(self) -> "fd.Graph | fd.NodeData":
        """The same, but with labelled graphs or samples reduced to their one graph."""
        loaded = self.contents()
        return loaded if isinstance(loaded, fd.Graph | fd.NodeData) else loaded.graph

    def graph(self, out: Path | None, *other_inputs: Path, or_store: bool = False) -> "fd.Graph":
        """Refuse a bad `out` before any work, load the graph, and say how it differs from the source."""
        self.check_outputs([out], *other_inputs)
        loaded = (self.store() if or_store else None) or self.load()
        graph = loaded if isinstance(loaded, fd.Graph) else loaded.graph
        self._report(graph.changes.describe())
        return graph

    def check_outputs(self, outputs: list[Path | None], *other_inputs: Path, may_be_array: bool = False) -> None:
        """Raise if a file could not be written, or would replace an input or another output."""
        from ..data.files import check_output

        given = (Path(self.source), *vars(self).values(), *other_inputs)
        if self.is_store():
            given += tuple(Path(self.source).expanduser().glob("*/*.npy"))
        paths = [path for path in outputs if path is not None]
        for path in paths:
            check_output(path, [one.expanduser() for one in given if isinstance(one, Path)], may_be_array)
        if len({path.resolve() for path in paths}) < len(paths):
            raise ValueError("Two outputs have the same name. Give each its own.")

    def _is_named(self) -> bool:
        """Every way into memory starts here."""
        self.refuse_store()
        named = self.source.lower() in fd.datasets.NAMES and not Path(self.source).is_file()
        if named and (options := self._options()):
            option = next(iter(options)).replace("_", "-")
            raise ValueError(f"--{option} is for files, but {self.source} is a named data set.")
        return named

    def _path(self) -> Path:
        path = Path(self.source).expanduser()
        if not path.exists():
            names = ", ".join(fd.datasets.NAMES)
            raise ValueError(f"There is no file {self.source}, and no data set of that name ({names}).")
        return path

    def _options(self) -> dict[str, Any]:
        options = {name: value for name, value in vars(self).items() if name != "source" and value is not None}
        return options | {name: options[name].split(",") for name in ("columns", "ignore") if name in options}

    def _report(self, remarks: Iterable[str]) -> None:
        for remark in remarks:
            note(f"{self.source}: {remark}")


@dataclass(frozen=True)
class FeatureSource(GraphSource):
    """A graph with node features. A column is given by its name, or its number from 1, or from -1 at the end."""

    id: Annotated[str | None, _option(metavar="COLUMN", help="The ids of the nodes, or of the samples.")] = None
    features: Annotated[Path | None, _option(metavar="FILE", help="Node features, from a file of their own.")] = None
    graph_id: Annotated[str | None, _option(metavar="COLUMN", help="Which graph each edge and node is in.")] = None
    graphs: Annotated[Path | None, _option(metavar="FILE", help="A table with a row for each graph.")] = None
    signals: Annotated[
        Path | None, _option(metavar="FILE", help="A table with a row for each sample and a column for each node.")
    ] = None

    def data(self, model: Any = None) -> AnyData:
        """Load the data, for a fitted model as its own was, and say how it was read."""
        if self._is_named():
            data = fd.datasets.load(self.source)
            if model is not None and data.unit != model.data_type.unit:
                raise ValueError(f"The model is for {model.data_type.unit}s, but {self.source} has {data.unit}s.")
        elif model is None:
            data = self._reader()(self._path(), **self._options())
        else:
            self._refuse_options(model.data_type.unit, f"a model of {model.data_type.unit}s")
            data = model.read(self._path(), **self._options())
        self._report([*data.graph.changes.describe(), *data.notes])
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

    label: Annotated[str | None, _option(metavar="COLUMN", help="What to predict. A blank means unknown.")] = None
    task: Annotated[Literal["classification", "regression"] | None, _option(help="Classes, or numbers.")] = None
    ignore: Annotated[str | None, _option(metavar="A,B", help="Columns that are not features.")] = None
    split: Annotated[str | None, _option(metavar="COLUMN", help="A column of train, val and test.")] = None
    train_share: Annotated[
        float | None, _option(help="The share of the labels to train on: 0.6 of nodes, or else 0.8.")
    ] = None
    val_share: Annotated[
        float | None, _option(help="The share of the labels to stop by: 0.2 of nodes, or else 0.1.")
    ] = None

    def convert(self, out: Path, seed: int, model: Any = None) -> "fd.Store":
        """Write the source as a store, and say how it was read."""
        if self._is_named():
            store = fd.convert(self.load(), out)
        else:
            self._refuse_options("node", "a store")
            remembered = {} if model is None else model.reading_options(self.nodes is not None)
            store = fd.convert(self._path(), out, random_state=seed, **remembered | self._options())
        self._report([*store.graph.changes.describe(), *store.notes])
        return store

    def contents(self) -> "fd.Graph | AnyData":
        """Only the graph, unless an option speaks of features or labels, or the files are a TU data set."""
        about_nodes = self._options().keys() - {one.name for one in fields(GraphSource)}
        has_labels = about_nodes or (not self._is_named() and self._is_tu_data_set())
        return self.data() if has_labels else super().contents()


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's first parameter, a kind of `GraphSource`, in its place."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(first.annotation(**{name: arguments.pop(name) for name in shared}), **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
