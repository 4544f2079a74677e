"""From files to a `Graph`."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse

from ...graph import Graph
from ...graph.cleaning import Combine
from . import tu
from .adjacency import is_matrix, read_adjacency
from .edge_header import Columns
from .edges import EdgeList, read_edges, read_graph_table
from .frames import GivenSource, Source, as_source, name_of
from .ids import as_nodes, as_text, merge_spellings, positions_in, warn_of_damage
from .keyed import read_keyed_table
from .matrices import read_matrix
from .networks import read_network
from .text import MATRIX_SUFFIXES, NETWORK_SUFFIXES, decode, suffix_of

# The options that say what a file means, and which a fitted model keeps so as to read other files alike.
GRAPH_OPTIONS = "columns", "combine", "variable"


def read_graph(
    path: GivenSource,
    nodes: GivenSource | None = None,
    *,
    columns: Columns | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    variable: str | None = None,
    combine: Combine = "max",
) -> Graph:
    """Read a graph from a file, which may be gzipped, from a TU folder or from a pandas DataFrame.

    A table (text, Parquet, xlsx or a DataFrame) is an edge list or an adjacency matrix. The other formats are
    .graphml, .gml, .mtx, .mat, .npy and .npz.

    Ids stay text, and `graph.nodes`, `(n_nodes,)`, has them in natural order whatever the order of the rows.
    The nodes of a matrix without ids are 0, 1, 2, ... A file that could mean two things raises a `ValueError`
    that names the option which settles it.

    Parameters
    ----------
    nodes : path of a table, or DataFrame, optional
        Its `id` column, or else its first, lists nodes to keep even without edges, or names a matrix's rows.
    columns : source, target and optionally weight, by name or by number from 1
    header : whether the first row names the columns
    separator : ",", ";", "|", "tab" or "space"
    comments : whether every line that starts with # or % is a comment, or none is
    variable : the matrix to take from a .mat or .npz file that has several, or the edge attribute that holds
        the weights in GraphML or GML
    combine : as for `Graph`

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "edges.csv"
    >>> _ = path.write_text("source,target\\n10,007\\n007,NA\\n")
    >>> fd.read_graph(path).nodes.tolist()
    ['007', '10', 'NA']
    """
    source, node_table = as_source(path), None if nodes is None else as_source(nodes)
    if isinstance(source, Path) and source.is_dir():
        source = tu.edge_file(source)
    file = name_of(source)
    if (suffix := suffix_of(file)) in MATRIX_SUFFIXES + NETWORK_SUFFIXES:
        if any(option is not None for option in (columns, header, separator, comments)):
            raise ValueError(f"{file} is not a table, but columns, header, separator and comments are for edge lists.")
        if suffix in MATRIX_SUFFIXES:
            return _from_matrix(file, read_matrix(file, variable), node_table, combine)
        return _from_edges(file, read_network(file, variable), node_table, combine)
    if variable is not None:
        raise ValueError(f"{file} is a table, but variable is for .mat, .npz, .graphml and .gml files.")
    indicator = tu.beside(file, tu.INDICATOR)
    if indicator and not decode(file).strip():
        return _from_edges(file, tu.with_all_nodes(file, tu.no_edges(), indicator), node_table, combine)
    table = read_graph_table(source, columns, header, separator, comments)
    if columns is None and not indicator and is_matrix(table):
        matrix, ids = read_adjacency(table)
        if ids is None:
            return _from_matrix(file, matrix, node_table, combine)
        ids, rows = all_ids(file, ids, node_table)
        matrix = scipy.sparse.coo_array((matrix.data, (rows[matrix.row], rows[matrix.col])), (len(ids), len(ids)))
        return Graph(matrix, as_nodes(ids), combine=combine)
    edges = read_edges(table, columns, header)
    del table
    if indicator:
        edges = tu.with_all_nodes(file, edges, indicator)
    return _from_edges(file, edges, node_table, combine)


def _from_edges(path: Path, edges: EdgeList, node_table: Source | None, combine: Combine) -> Graph:
    ids, rows = all_ids(path, edges.ids, node_table)
    try:
        return Graph._from_rows(rows[edges.source], rows[edges.target], edges.weight, as_nodes(ids), combine)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def all_ids(path: Path, ids: pa.Array, node_table: Source | None) -> tuple[pa.Array, np.ndarray]:
    """These ids and the table's in natural order, and where each given one is among them."""
    if node_table is not None:
        listed, node_file = read_keyed_table(node_table, ids).ids, name_of(node_table)
        absent = ids.filter(positions_in(ids, listed) < 0)
        if len(absent) == len(ids) > 0:
            raise ValueError(
                f"{node_file} has none of the ids in {path}, such as {ids[0].as_py()!r}. "
                "Call the column that holds them 'id', and spell them alike in both files."
            )
        if len(absent):
            message = f"{node_file} lacks {len(absent):,} of the ids in {path}, such as {absent[0].as_py()!r}"
            warnings.warn(f"{message}. They are kept as nodes.", stacklevel=4)
        ids = pa.concat_arrays([ids, listed])
    if len(ids) == 0:
        raise ValueError(f"{path}: there is a header, but no edge below it.")
    ids, rows = merge_spellings(ids)
    warn_of_damage(path, ids)
    return ids, rows


def _from_matrix(path: Path, matrix: Any, node_table: Source | None, combine: Combine) -> Graph:
    names = None if node_table is None else _row_names(node_table, matrix.shape[0])
    try:
        return Graph(matrix, names, combine=combine)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _row_names(table: Source, n_rows: int) -> np.ndarray:
    """The table's ids in its own order, unless they are the row numbers, from 0 or from 1."""
    ids, path = read_keyed_table(table, as_text(np.arange(0))).ids, name_of(table)
    if len(ids) != n_rows:
        raise ValueError(f"{path} lists {len(ids):,} nodes, but the matrix has {n_rows:,} rows. List one for each.")
    for first in (0, 1):
        numbers = as_text(np.arange(first, first + n_rows))
        if (positions_in(ids, numbers) >= 0).all():
            return as_nodes(numbers)
    return as_nodes(ids)
