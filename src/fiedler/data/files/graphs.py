"""From a file of any format to its edges, and to a `Graph`."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...graph import Graph
from ...graph.cleaning import Combine
from ...graph.ids import positions_in
from ..tables import Dialect, Expected, GivenSource, Source, Table, as_source, name_of, table_blocks, whole
from ..tables.columns import Choice, check_no_lower_header, edges_have_header, names_among
from ..tables.frames import parquet_parts
from ..tables.opening import MATRIX_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, check_is_read, streaming, suffix_of
from . import line_formats, networks, tu
from .adjacency import matrix_has_header, may_be_matrix, read_matrix_table
from .edge_list import EdgeList, KeyedTable
from .edges import read_edge_table
from .matrices import read_matrix

# The options that say what a file means, and which a fitted model keeps so as to read other files alike.
GRAPH_OPTIONS = "columns", "combine", "variable", "bipartite"
_NETWORKS: dict[str, Callable[[Path], networks.Network]] = {
    ".graphml": networks.read_xml,
    ".gexf": networks.read_xml,
    ".gml": networks.read_gml,
    ".json": networks.read_node_link,
    ".adjlist": partial(networks.read_networkx_text, is_adjacency_list=True),
    ".graph": line_formats.read_metis,
    ".metis": line_formats.read_metis,
    ".sif": line_formats.read_sif,
    "NetworkX": partial(networks.read_networkx_text, is_adjacency_list=False),
    "Pajek": line_formats.read_pajek,
    "DIMACS": line_formats.read_dimacs,
}
# How the formats begin that have no one suffix, or are often saved under another.
_BEGINNINGS = {
    ".mtx": r"%+MatrixMarket",
    ".graphml": r"<(\?xml|graphml|gexf)",
    ".json": r'\{\s*"',
    "Pajek": r"([%#].*\n\s*)*\*(?i:vertices|network)\s",
    "DIMACS": r"(c\b.*\n\s*)*p +[a-z]+\s+\d+\s+\d+\s",
    "NetworkX": r"(#.*\n)*[^\s,;]+ [^\s,;]+ \{('|\})",
    "KONECT": r"% *(?P<kind>sym|asym|bip)\b",
    "Graphviz": r"(strict +)?(di)?graph\b[^\n,;\t]*\s*\{",
    "UCINET": r"(?i:dl)[\s,]+(?i:n) *=",
}


def read_graph(
    path: GivenSource,
    nodes: GivenSource | None = None,
    *,
    columns: Sequence[Choice] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    decimal: str | None = None,
    variable: str | None = None,
    bipartite: bool | None = None,
    combine: Combine = "max",
) -> Graph:
    """Read a graph from a file, which may be compressed, or from a DataFrame of pandas, polars or Arrow.

    A table (text, Parquet, xlsx or a DataFrame) is an edge list or an adjacency matrix. The other formats are GraphML,
    GEXF, GML, node-link JSON, Pajek, METIS, DIMACS, SIF, KONECT, NetworkX's lists, a TU folder, .mtx, .mat, .npy and
    .npz.

    `graph.nodes`, `(n_nodes,)`, has the ids in natural order whatever the order of the rows. They are integers if all
    are written as such, and otherwise text. The nodes of a matrix without ids are 0, 1, 2, ... A file that could mean
    two things raises a `ValueError` that shows the option which settles it. `graph.changes` says how it was read.

    Parameters
    ----------
    nodes : path of a table, or DataFrame, optional
        Its `id` column, or else its first, lists nodes to keep even without edges, or names a matrix's rows.
    columns : source, target and optionally weight, by name or by number from 1
    header : whether the first row names the columns
    separator : ",", ";", "|", "tab" or "space"
    comments : whether every line that starts with # or % is a comment, or none is
    decimal : "." or ",", the mark before a fraction. The other one then marks thousands.
    variable : the matrix to take from a .mat or .npz file that has several, or the edge attribute that holds
        the weights in a format such as GraphML
    bipartite : whether sources and targets are two kinds of node. Each id then starts with its column's name.
    combine : as for `Graph`

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "edges.csv"
    >>> _ = path.write_text("user,item\\n10,2\\n2,2\\n")
    >>> fd.read_graph(path, bipartite=True).nodes.tolist()
    ['item:2', 'user:2', 'user:10']
    """
    dialect = Dialect(header, separator, comments, decimal)
    edges = _read(as_source(path), dialect, columns, variable, bipartite, keeps_columns=False)
    if nodes is not None:
        keyed = edges.add_table(KeyedTable.read(as_source(nodes), edges.ids, decimal), [])
        if len(absent := edges.ids.filter(positions_in(edges.ids, keyed.ids) < 0)) and edges.has_ids:
            message = (
                f"{keyed.table.path} lacks {len(absent):,} of the ids in {edges.path}, such as {absent[0].as_py()!r}"
            )
            warnings.warn(f"{message}. They are kept as nodes.", stacklevel=2)
    return edges.graph(combine)


def read_edges(
    path: GivenSource,
    *,
    columns: Sequence[Choice] | None = None,
    variable: str | None = None,
    bipartite: bool | None = None,
    keeps_columns: bool = True,
    **dialect: Any,
) -> EdgeList:
    """The edges as the file lists them, with their direction, signs and other columns. It takes `read_graph`'s options.

    Examples
    --------
    >>> import pandas as pd
    >>> edges = read_edges(pd.DataFrame({"from": [2], "to": [1], "weight": [-3], "date": ["2024-01-31"]}))
    >>> edges.nodes, edges.listed(), edges.time
    (array([1, 2]), (array([1], dtype=int32), array([0], dtype=int32), array([-3.])), 'date')
    """
    return _read(as_source(path), Dialect(**dialect), columns, variable, bipartite, keeps_columns)


def check_columns(columns: Sequence[Choice] | None) -> None:
    if columns is not None and (isinstance(columns, str) or len(columns) not in (2, 3)):
        raise ValueError(f"columns must list the source, the target and optionally the weight, unlike {columns!r}.")


def _read(
    source: Source,
    dialect: Dialect,
    columns: Sequence[Choice] | None,
    variable: str | None,
    bipartite: bool | None,
    keeps_columns: bool,
) -> EdgeList:
    check_columns(columns)
    if isinstance(source, Path) and source.is_dir() and not parquet_parts(source):
        source = tu.edge_file(source)
    path = name_of(source)
    form, kind = _format_of(path) if source is path and not path.is_dir() else ("table", None)
    if form in MATRIX_SUFFIXES or form in _NETWORKS:
        if columns is not None or dialect != Dialect(decimal=dialect.decimal) or (bipartite and form not in _NETWORKS):
            raise ValueError(f"{path} is not a table, but columns, header, separator and the like are for edge lists.")
        if form in MATRIX_SUFFIXES:
            return read_matrix(path, variable)
        return networks.network_edges(path, _NETWORKS[form](path), variable, bipartite)
    if variable is not None:
        raise ValueError(f"{path} is a table, but variable is for .mat and .npz files, and formats such as GraphML.")
    if indicator := tu.beside(path, tu.INDICATOR):
        return tu.read_edges(path, indicator)

    def has_header(top: Table) -> bool:
        if columns is None and (has_ids := matrix_has_header(top)) is not None:
            return has_ids
        check_no_lower_header(top)
        return top.width > 1 and edges_have_header(top, columns)

    if kind:
        dialect, bipartite = replace(dialect, header=False, comments=True), kind == "bip" and bipartite is not False
    blocks = table_blocks(source, dialect, Expected(has_header, names_among(columns or ()), sheet="edges"))
    head = whole(islice(blocks, 2))
    if kind:
        columns = columns or range(1, min(head.width, 3) + 1)
    if columns is None and may_be_matrix(head):
        head = whole(chain([head], blocks))
        if not bipartite and (matrix := read_matrix_table(head, dialect.header)):
            return matrix
    options: dict[str, Any] = {"header": dialect.header, "bipartite": bipartite, "keeps_columns": keeps_columns}
    edges = read_edge_table(head, columns, blocks, **options)
    if kind:
        edges.directed, edges.time = kind == "asym", "4" if head.width == 4 else None
    return edges


def _format_of(path: Path) -> tuple[str, str | None]:
    """A key of `_NETWORKS`, a matrix's suffix, or "table". For KONECT's tables, also their kind."""
    check_is_read(path)
    if (suffix := suffix_of(path)) in MATRIX_SUFFIXES + PARQUET_SUFFIXES + WORKBOOK_SUFFIXES or suffix in _NETWORKS:
        return suffix, None
    with streaming(path) as file:
        start = file.read(2**16).decode("utf-8-sig", "replace").lstrip()
    for form, pattern in _BEGINNINGS.items():
        if found := re.match(pattern, start):
            if form in ("Graphviz", "UCINET"):
                raise ValueError(f"{path}: this is a {form} file, and is not read. Export it as CSV or GraphML.")
            return form, found.groupdict().get("kind")
    return "table", None
