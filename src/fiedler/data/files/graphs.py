"""From files to a `Graph`."""

import os
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...graph import Graph
from ...graph.cleaning import Combine
from .edge_header import Columns
from .edges import EdgeList, read_edges
from .ids import as_nodes, as_text, merge_spellings, positions_in, warn_of_damage
from .keyed import read_keyed_table
from .matrices import read_matrix
from .text import MATRIX_SUFFIXES, suffix_of


def read_graph(
    path: str | os.PathLike[str],
    nodes: str | os.PathLike[str] | None = None,
    *,
    columns: Columns | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    variable: str | None = None,
    combine: Combine = "max",
) -> Graph:
    """Read an edge list, or an adjacency matrix from a .mtx, .mat, .npy or .npz file. Any may be gzipped.

    An edge list's ids stay text, and `graph.nodes`, `(n_nodes,)`, has them in natural order whatever the order
    of the rows. A matrix's nodes are 0, 1, 2, ... A file that could mean two things raises a `ValueError`
    that names the option which settles it.

    Parameters
    ----------
    nodes : path of a table, optional
        Its `id` column, or else its first, lists nodes to keep even without edges, or names a matrix's rows.
    columns : source, target and optionally weight, by name or by number from 1
    header : whether the first row names the columns
    separator : ",", ";", "|", "tab" or "space"
    comments : whether every line that starts with # or % is a comment, or none is
    variable : the matrix to take from a .mat or .npz file that has several
    combine : as for `Graph`

    Examples
    --------
    >>> import fiedler as fd
    >>> path = getfixture("tmp_path") / "edges.csv"
    >>> _ = path.write_text("source,target\\n10,007\\n007,NA\\n")
    >>> fd.read_graph(path).nodes.tolist()
    ['007', '10', 'NA']
    """
    file, node_file = Path(path).expanduser(), None if nodes is None else Path(nodes).expanduser()
    if suffix_of(file) in MATRIX_SUFFIXES:
        if any(option is not None for option in (columns, header, separator, comments)):
            raise ValueError(f"{file} is a matrix, but columns, header, separator and comments are for edge lists.")
        return _from_matrix(file, node_file, variable, combine)
    if variable is not None:
        raise ValueError(f"{file} is an edge list, but variable is for .mat and .npz files.")
    return _from_edges(file, read_edges(file, columns, header, separator, comments), node_file, combine)


def _from_edges(path: Path, edges: EdgeList, node_file: Path | None, combine: Combine) -> Graph:
    ids = edges.ids
    if node_file is not None:
        listed = read_keyed_table(node_file, ids).ids
        absent = ids.filter(positions_in(ids, listed) < 0)
        if len(absent) == len(ids) > 0:
            raise ValueError(
                f"{node_file} has none of the ids in {path}, such as {ids[0].as_py()!r}. "
                "Call the column that holds them 'id', and spell them alike in both files."
            )
        if len(absent):
            message = f"{node_file} lacks {len(absent):,} of the ids in {path}, such as {absent[0].as_py()!r}"
            warnings.warn(f"{message}. They are kept as nodes.", stacklevel=3)
        ids = pa.concat_arrays([ids, listed])
    if len(ids) == 0:
        raise ValueError(f"{path}: there is a header, but no edge below it.")
    ids, rows = merge_spellings(ids)
    warn_of_damage(path, ids)
    return Graph._from_rows(rows[edges.source], rows[edges.target], edges.weight, as_nodes(ids), combine)


def _from_matrix(path: Path, node_file: Path | None, variable: str | None, combine: Combine) -> Graph:
    matrix = read_matrix(path, variable)
    names = None if node_file is None else _row_names(node_file, matrix.shape[0])
    try:
        return Graph(matrix, names, combine=combine)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _row_names(path: Path, n_rows: int) -> np.ndarray:
    """The table's ids in its own order, unless they are the row numbers, from 0 or from 1."""
    ids = read_keyed_table(path, as_text(np.arange(0))).ids
    if len(ids) != n_rows:
        raise ValueError(f"{path} lists {len(ids):,} nodes, but the matrix has {n_rows:,} rows. List one for each.")
    for first in (0, 1):
        numbers = as_text(np.arange(first, first + n_rows))
        if (positions_in(ids, numbers) >= 0).all():
            return as_nodes(numbers)
    return as_nodes(ids)
