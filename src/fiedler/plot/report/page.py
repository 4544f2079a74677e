"""Fill in the template, and write it."""

import os
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style

from ...data import Labelled, NodeData, summarize
from ...data.atomic import replacing
from ...data.files import check_output
from ...data.homophily import homophily
from ...graph import Graph
from ...graph.graph import check_graph
from . import structure


def check_report_path(path: Path) -> None:
    """Raise unless a report can go there. Call it before long work."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{path}: the report is a web page. End its name in .html.")
    check_output(path)


def write_report(
    path: str | os.PathLike[str], source: Graph | Labelled, results: Any = None, title: str | None = None
) -> None:
    """Write one HTML page on any `results` of `fd.assess`, and on the graph, its labels and its spectrum.

    The page has no scripts and needs no other file or network. It appears whole or not at all.

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "report.html"
    >>> fd.plot.write_report(path, fd.generators.ring(12), title="A ring")
    >>> "<h1>A ring</h1>" in path.read_text("utf-8")
    True
    """
    if not isinstance(source, Labelled):
        check_graph(source)
    path = Path(path).expanduser()
    check_report_path(path)
    # The page is white, whatever style the caller has chosen for other figures.
    with matplotlib.style.context("default"):
        page = _template().render(_facts(source, results, title))
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _facts(source: Graph | Labelled, results: Any, title: str | None) -> dict[str, Any]:
    graph, data = (source.graph, source) if isinstance(source, Labelled) else (source, None)
    if not graph.in_memory:  # The graph is out of reach, so only the results can be shown.
        counts = {"n_nodes": graph.n_nodes, "n_edges": graph.n_edges, "changes": []}
        facts = dict.fromkeys(("labelled", "picture", "homophily"), None) | {"counts": counts, "data": data}
        return facts | {"title": title or "Graph report", "results": results, "scores": _scores(results)}
    labelled = data if isinstance(data, NodeData) and data.known.any() else None
    many = data is not None and data.unit == "graph"
    return {
        "title": title or (data and data.name) or "Graph report",
        "counts": summarize(graph),
        "data": data,
        "labelled": labelled,
        "picture": structure.picture(graph, labelled) if graph.n_nodes else None,
        "sizes": structure.component_sizes(graph),
        "many": many,
        "hubs": [] if many else structure.hubs(graph),  # The joined graph's ids are not the user's.
        "spectrum": structure.eigenvalues(graph) if graph.n_edges else None,
        "homophily": labelled and homophily(labelled),
        "results": results,
        "scores": _scores(results),
    }


def _scores(results: Any) -> dict[str, Any] | None:
    if results is None:
        return None
    from .scores import scores  # It imports PyTorch, which a report on a graph alone does without.

    return scores(results)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": "{:.1%}".format,
        "counted": lambda n, noun: f"{n:,} {noun}{'s' * (int(n) != 1)}",
    }
    return environment.get_template("page.html")
