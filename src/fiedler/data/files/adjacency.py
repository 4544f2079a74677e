"""Adjacency matrices that are laid out as tables, and how to tell them from edge lists."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from .edge_header import WEIGHT_NAMES, named_ends
from .ids import comparable, positions_in, read_ids, unescape_formulas
from .keyed import FIRST_COLUMN_NAMES
from .numbers import MISSING, NUMBER_IN_ANY_STYLE, is_numeric, looks_numeric, read_numbers
from .rows import SAMPLE, TEXT, matches
from .table import Table, simplified

WIDEST_EDGE_LIST = 4  # Without a header: source, target, weight and time.
_ONE = r"^1([.,]0*)?([eE][+-]?0+)?$"
Verdict = Literal["matrix", "doubt", "edges"]


def is_matrix(table: Table) -> bool:
    """Whether the table is an adjacency matrix. Doubt is an error."""
    verdict = _judge(table)
    if verdict == "doubt" or (verdict == "edges" and _is_cross_table(table)):
        raise ValueError(
            f"{table.path}: it is not clear whether this is an adjacency matrix or an edge list. For a matrix, put "
            "the same ids, spelled alike, in the first row and the first column, and leave the corner blank. For an "
            "edge list, choose the source, the target and any weight with columns= (--columns)."
        )
    return verdict == "matrix"


def matrix_has_header(table: Table) -> bool | None:
    """Whether a matrix's first row has ids. None if the table is no matrix either way."""
    without = _judge(table) != "edges"
    if _judge(table.below_header()) == "edges":
        return False if without else None
    if without and len(table.columns) > WIDEST_EDGE_LIST and table.row(0)[0]:
        raise table.error(
            0, None, "these may be a matrix's ids or its weights. Pass header=True (--header) or False (--no-header)."
        )
    return True


def read_adjacency(table: Table) -> tuple[scipy.sparse.coo_array, pa.Array | None]:
    """The weights, and the ids of the rows if the table has any. A blank is no edge."""
    table, n_nodes = _without_spacers(table), len(table)
    first = 1 if len(table.columns) > n_nodes or _has_row_ids(table) else 0
    ids = read_ids(table, 0) if first else None
    rows = np.arange(n_nodes)
    if ids is not None and (repeated := positions_in(ids, ids) != rows).any():
        row = int(repeated.argmax())
        raise table.error(row, 0, f"the id {ids[row].as_py()!r} has a second row. Keep one row for it.")
    if table.names is not None:
        names = unescape_formulas(pa.array(table.names[first:], TEXT))
        ids = names if ids is None else ids
        rows = _rows_of_columns(table, names, ids)
    sources, weights = [], []
    for column in range(first, len(table.columns)):
        values = np.nan_to_num(read_numbers(table, column))
        if (negative := values < 0).any():
            message = f"the weight is {values[negative][0]:g}, but must be from 0 up. Write 0 for no edge."
            raise table.error(int(negative.argmax()), column, message)
        sources.append(np.flatnonzero(values))
        weights.append(values[sources[-1]])
    ends = np.concatenate(sources), np.repeat(rows, list(map(len, sources)))
    return scipy.sparse.coo_array((np.concatenate(weights), ends), shape=(n_nodes, n_nodes)), ids


def _rows_of_columns(table: Table, names: pa.Array, ids: pa.Array) -> np.ndarray:
    rows, cure = positions_in(names, ids), "A matrix needs one row and one column for each node, spelled alike."
    if (lone := positions_in(ids, names) < 0).any():
        row = int(lone.argmax())
        raise table.error(row, 0, f"there is no column for {ids[row].as_py()!r}. {cure}")
    if (extra := (rows < 0) | (positions_in(names, names) != np.arange(len(names)))).any():
        raise ValueError(f"{table.path}: the column {names[int(extra.argmax())].as_py()!r} has no row. {cure}")
    return rows


def _judge(table: Table) -> Verdict:
    if len(table) < 2 or len(table.columns) < 3 or named_ends(table.names or []):
        return "edges"
    table = _without_spacers(table)
    return _judge_square(table) if len(table) <= 2 * len(table.columns) > 4 else "edges"


def _without_spacers(table: Table) -> Table:
    """Without the columns that have neither a name nor a value."""
    if table.names is None:
        return table
    kept = [
        index
        for index, name in enumerate(table.names)
        if name or pc.any(pc.not_equal(table.columns[index], "")).as_py()
    ]
    return replace(
        table, names=[table.names[index] for index in kept], columns=[table.columns[index] for index in kept]
    )


def _is_cross_table(table: Table) -> bool:
    """Words beside a block of numbers, whose first column would otherwise be taken for the targets."""
    if table.names is None or len(table.columns) < WIDEST_EDGE_LIST:
        return False
    if named_ends(table.names) or any(simplified(name) in WEIGHT_NAMES for name in table.names):
        return False
    return not looks_numeric(table.columns[0][:SAMPLE]).any() and all(map(is_numeric, table.columns[1:]))


def _judge_square(table: Table) -> Verdict:
    height, width, names = len(table), len(table.columns), table.names
    if names is not None and _has_row_ids(table):
        has_words = not looks_numeric(pa.array(names[1:], TEXT)).any()
        # pandas writes these same names around a few edges whose columns have none.
        if width == height + 1 <= WIDEST_EDGE_LIST and names[1:] == list(map(str, range(height))):
            return "matrix" if any(_signs_of_a_matrix(table.columns[1:])[:2]) else "doubt"
        if has_words or simplified(names[0]) in {"id", *FIRST_COLUMN_NAMES}:
            return "matrix"
        if width != height + 1:
            return "edges"
        if width > WIDEST_EDGE_LIST:
            return "matrix"
        # Three edges among the nodes 0, 1 and 2 can have this shape by chance.
        return "doubt" if _signs_of_a_matrix(table.columns[1:])[0] else "edges"
    if width == height:
        has_words = names is not None and not looks_numeric(pa.array(names, TEXT)).any()
        if names is not None and (not all(names) or len(set(names)) < width):
            return "edges"
        signs = _signs_of_a_matrix(table.columns)
    elif width == height + 1 > 3 and names is None and not looks_numeric(table.columns[0]).any():
        has_words, signs = True, _signs_of_a_matrix(table.columns[1:])
    else:
        return "edges"
    no_loops, is_symmetric, is_binary = signs
    if (width > WIDEST_EDGE_LIST and any(signs)) or (has_words and no_loops and is_symmetric):
        return "matrix"
    return "doubt" if no_loops or is_symmetric or is_binary else "edges"


def _has_row_ids(table: Table) -> bool:
    """Whether most of the columns' names are also in the first column, which a slip in one does not hide."""
    if table.names is None:
        return False
    names = comparable(pa.array(table.names[1:], TEXT)).unique()
    found = (positions_in(names, table.columns[0]) >= 0).sum()
    if looks_numeric(names).any():  # Weights may equal numeric ids by chance, so nearly all must be found.
        return bool(found >= max(2, 0.9 * (len(table.names) - 1), 0.9 * len(table)))
    return bool(found >= max(2, len(names) / 2))


def _signs_of_a_matrix(columns: list[pa.Array]) -> tuple[bool, bool, bool]:
    """Whether a square of numbers has a zero diagonal, is symmetric, and has only 0 and 1."""
    cells = pa.concat_arrays(columns).dictionary_encode()
    if not matches(cells.dictionary, f"{NUMBER_IN_ANY_STYLE}|{MISSING}").all():
        return False, False, False
    zero, one = matches(cells.dictionary, rf"^0+([.,]0*)?([eE].*)?$|{MISSING}"), matches(cells.dictionary, _ONE)
    codes = cells.indices.to_numpy().reshape(len(columns), -1)
    return bool(zero[codes.diagonal()].all()), bool((codes == codes.T).all()), bool((zero | one).all())
