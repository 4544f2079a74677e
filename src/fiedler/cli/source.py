"""SOURCE, and the options that say how to read it."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import fiedler as fd

from .output import note


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading the file", show_default=False, **settings)


@dataclass(frozen=True)
class GraphSource:
    """A file or a data set's name. Each field is an argument of every analysis command."""

    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="An edge list, a matrix (.mtx, .mat, .npy, .npz), or cora, citeseer, pubmed or digits.",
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

    def load(self) -> "fd.Graph | fd.NodeData":
        """Read the file of this name, or else the data set."""
        options = {name: value for name, value in vars(self).items() if name != "source" and value is not None}
        path = Path(self.source).expanduser()
        if self.source.lower() in fd.datasets.NAMES and not path.is_file():
            if options:
                raise ValueError(f"--{next(iter(options))} is for files, but {self.source} is a named data set.")
            return fd.datasets.load(self.source)
        if not path.exists():
            names = ", ".join(fd.datasets.NAMES)
            raise ValueError(f"There is no file {self.source}, and no data set of that name ({names}).")
        if self.columns is not None:
            options["columns"] = self.columns.split(",")
        return fd.read_graph(path, **options)

    def graph(self, out: Path | None, *other_inputs: Path) -> "fd.Graph":
        """Refuse a bad `out` before any work, load the graph, and say how it differs from the source."""
        from ..data.files import check_output

        if out is not None:
            check_output(out, [path.expanduser() for path in (Path(self.source), self.nodes, *other_inputs) if path])
        loaded = self.load()
        graph = loaded if isinstance(loaded, fd.Graph) else loaded.graph
        for change in graph.changes.describe():
            note(f"{self.source}: {change}")
        return graph


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `GraphSource` in place of a command's first parameter."""
    shared = inspect.signature(GraphSource).parameters
    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(GraphSource(**{name: arguments.pop(name) for name in shared}), **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
