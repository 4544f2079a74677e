"""SOURCE, and the options that say how to read its graph."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

import fiedler as fd

from .output import note

AnyData: TypeAlias = "fd.NodeData | fd.GraphData | fd.SignalData"
LISTS = "columns", "ignore", "categorical", "numeric"


def reading(*names: str, **settings: Any) -> Any:
    """An option that says how to read the file."""
    return typer.Option(*names, rich_help_panel="Reading the file", show_default=False, **settings)


@dataclass(frozen=True)
class GraphSource:
    """A file or a data set's name. Each field is an argument of every analysis command."""

    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="An edge list, a matrix, GraphML or another graph format, a store, or a name such as cora or mutag.",
        ),
    ]
    nodes: Annotated[Path | None, reading(metavar="FILE", help="A table of nodes, to keep those without edges.")] = None
    columns: Annotated[
        str | None, reading(metavar="A,B[,W]", help="Source, target and weight, by name or by number from 1.")
    ] = None
    header: Annotated[bool | None, reading("--header/--no-header", help="Whether the first row is names.")] = None
    separator: Annotated[str | None, reading(help="One of , ; | tab space.")] = None
    comments: Annotated[
        bool | None, reading("--comments/--no-comments", help="Whether lines that start with # or % are comments.")
    ] = None
    decimal: Annotated[Literal[".", ","] | None, reading(help="The mark before a fraction, in all the files.")] = None
    variable: Annotated[str | None, reading(help="Which matrix of a .mat or .npz file, or which edge attribute.")] = (
        None
    )
    bipartite: Annotated[
        bool | None, reading("--bipartite/--no-bipartite", help="Whether sources and targets are two kinds of node.")
    ] = None
    combine: Annotated[
        Literal["max", "min", "mean", "sum"] | None, reading(help="For an edge listed more than once. By default max.")
    ] = None

    def store(self, checksums: bool = True) -> "fd.Store | None":
        """Open the source if it is a store."""
        if not self.is_store():
            return None
        for option in self._options().keys() - {"decimal"}:
            option = option.replace("_", "-")
            raise ValueError(f"--{option} is for files, but {self.source} is a store. Give it to `fiedler convert`.")
        store = fd.open_store(self.source, checksums=checksums)
        self.describe(store.graph)
        return store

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
        loaded = fd.datasets.load(self.source) if self._is_named() else fd.read_graph(self._path(), **self._options())
        self.describe(loaded if isinstance(loaded, fd.Graph) else loaded.graph)
        return loaded

    def load(self) -> "fd.Graph | fd.NodeData":
        """The same, but with labelled graphs or samples reduced to their one graph."""
        loaded = self.contents()
        return loaded if isinstance(loaded, fd.Graph | fd.NodeData) else loaded.graph

    def graph(self, out: Path | None, *other_inputs: Path, or_store: bool = False) -> "fd.Graph":
        """Refuse a bad `out` before any work, load the graph, and say how it differs from the source."""
        self.check_outputs([out], *other_inputs)
        loaded = (self.store() if or_store else None) or self.load()
        return loaded if isinstance(loaded, fd.Graph) else loaded.graph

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
        lists = [*LISTS, *["label"] * ("," in options.get("label", ""))]
        return options | {name: options[name].split(",") for name in lists if name in options}

    def describe(self, graph: "fd.Graph", notes: Iterable[str] = ()) -> None:
        """Say what was taken for the edges, and what was changed."""
        taken = [f"read {graph.changes.reading}; undirected"] * bool(graph.changes.reading)
        for remark in (*taken, *graph.changes.describe(), *notes):
            note(f"{self.source}: {remark}")
