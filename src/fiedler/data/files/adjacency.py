"""Adjacency matrices that are laid out as tables, and how to tell them from edge lists."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ...graph.ids import TEXT, as_text, matches, positions_in
from ..tables import Table
from ..tables.columns import distinct_cells, names_the_ends
from ..tables.numbers import ANY_NUMBER, MISSING, looks_numeric
from .edge_list import EdgeList

WIDEST_EDGE_LIST = 4  # Without a header: source, target, weight and time.
Verdict = Literal["matrix", "doubt", "edges"]


def may_be_matrix(head: Table) -> bool:
    """The first rows of a matrix are no more than its columns."""
    return 2 <= len(head) <= 2 * head.width and head.width > 2 - (head.index is not None)


def matrix_has_header(head: Table) -> bool | None:
    """Whether a matrix's first row has ids. None if the table is no matrix either way."""
    if not may_be_matrix(head) or names_the_ends(first := head.row(0)):
        return None
    if head.width > WIDEST_EDGE_LIST and _are_numbers(_without_first(head.part(1, len(head)))):
        has_corner = not first[0] or list(looks_numeric(head[0].cells[:2])) == [False, True]
        return has_corner or not _are_numbers(_without_first(head.part(0, 1)))
    return True if _judge(head.below_header()) != "edges" else None if _judge(head) == "edges" else False


def read_matrix_table(table: Table, header: bool | None) -> EdgeList | None:
    """None for an edge list. Doubt is an error. A blank is no edge."""
    table = _tidied(table)
    if (verdict := _judge(table)) == "edges":
        return None
    if verdict == "doubt":
        raise ValueError(
            f"{table.path}: it is not clear whether this is an adjacency matrix or an edge list. For a matrix, put "
            "the same ids, spelled alike, in the first row and the first column, and leave the corner blank. For an "
            "edge list, name the source, the target and any weight, as with --columns 1,2 (columns=[1, 2])."
        )
    top = table.row(0)
    may_be_ids = header is None and not table.names and len(set(top)) == len(top) and all(map(str.isdecimal, top))
    if may_be_ids and _has_row_ids(table.below_header()):
        raise ValueError(f"{table.path}: the first row may be ids or weights. Add --header or --no-header (header=).")
    first = int(table.width > len(table) or _has_row_ids(table))
    ids, rows = distinct_cells(table[0]) if first else None, np.arange(len(table))
    if table.names is not None:
        ids = pa.array(table.names, TEXT) if ids is None else ids
        rows = _rows_of_columns(table, pa.array(table.names[first:], TEXT), ids)
    sources, weights = [], []
    for column in map(table.__getitem__, range(first, table.width)):
        values = np.nan_to_num(column.numbers())
        if (negative := values < 0).any():
            message = f"the weight is {values[negative][0]:g}, but must be from 0 up. Write 0 for no edge."
            raise column.error(int(negative.argmax()), message)
        sources.append(np.flatnonzero(values))
        weights.append(values[sources[-1]])
    ends = np.concatenate(sources), np.repeat(rows, list(map(len, sources)))
    matrix = scipy.sparse.coo_array((np.concatenate(weights), ends), shape=(len(table), len(table)))
    return replace(EdgeList.of_matrix(table.path, matrix, ids), id_type=table[0].type if first else None)


def _tidied(table: Table) -> Table:
    """With pandas' index as a column if it names the rows, R's V1 as 1, and no column that is wholly blank."""
    numbers = list(map(str, range(table.width)))
    if table.index is not None and len(table) == table.width:
        ids, names = as_text(table.index).to_pylist(), table.names or numbers
        # A matrix has its ids on both sides. But so has a short, shuffled edge list without names.
        if set(ids) == set(names) and not (names == numbers and (ids == numbers or len(ids) <= WIDEST_EDGE_LIST)):
            types = [table.index.type, *(table.types or [])]
            table = replace(table, names=["", *names], arrays=[table.index, *table.arrays], types=types)
    if table.names is None:
        is_labelled = len(table) == table.width + 1 > WIDEST_EDGE_LIST + 1 and len(set(table.row(0))) == table.width
        return table.below_header() if is_labelled and not table.types else table
    if [name[1:] for name in table.names[1:] if name[:1] in ("V", "X")] == table[0].cells.to_pylist():
        table = replace(table, names=["", *(name[1:] for name in table.names[1:])])
    named = enumerate(table.names or [])
    return table.select([at for at, name in named if name or pc.any(pc.not_equal(table[at].cells, "")).as_py()])


def _rows_of_columns(table: Table, names: pa.Array, ids: pa.Array) -> np.ndarray:
    rows, cure = positions_in(names, ids), "A matrix needs one row and one column for each node, spelled alike."
    if (lone := np.flatnonzero(positions_in(ids, names) < 0)).size:
        raise table[0].error(lone[0], f"there is no column for {ids[lone[0]].as_py()!r}. {cure}")
    if (extra := (rows < 0) | (positions_in(names, names) != np.arange(len(names)))).any():
        raise ValueError(f"{table.path}: the column {names[int(extra.argmax())].as_py()!r} has no row. {cure}")
    return rows


def _judge(table: Table) -> Verdict:
    """A few edges can look like a small matrix, but a wide square of numbers is no edge list."""
    if not may_be_matrix(table) or table.width < 3 or names_the_ends(table.names or []):
        return "edges"
    has_row_ids, is_wide = _has_row_ids(table), table.width > WIDEST_EDGE_LIST
    has_row_words = not looks_numeric(table[0].cells).any()
    has_words = has_row_words or not looks_numeric(pa.array((table.names or ["", "0"])[1:], TEXT)).any()
    # pandas writes a blank corner and the names 0, 1, 2 around a few edges too.
    has_corner = has_row_ids and not looks_numeric(pa.array(table.names[:1], TEXT)).any()  # type: ignore[index]
    is_numbered = has_row_ids and table.names[1:] == list(map(str, range(table.width - 1)))  # type: ignore[index]
    if has_row_ids and (has_words or is_wide or (has_corner and not is_numbered)):
        return "matrix"
    square = _without_first(table) if has_row_ids or has_row_words else table
    if not (len(square) == square.width > 2 - has_row_ids and _are_numbers(square)):
        return "edges"
    values = np.nan_to_num([square[at].numbers() for at in range(square.width)])
    signs = not values.diagonal().any(), np.allclose(values, values.T, atol=0), np.isin(values, (0, 1)).all()
    is_framed = (any(signs[:2]) and has_corner) or (all(signs[:2]) and has_words)
    if is_framed or table.width > 20 or (any(signs) and is_wide):
        return "matrix"
    return "doubt" if any(signs) else "edges"


def _without_first(table: Table) -> Table:
    return table.select(list(range(1, table.width)))


def _has_row_ids(table: Table) -> bool:
    """Whether most of the columns' names are also in the first column, which a slip in one does not hide."""
    if table.names is None:
        return False
    names = pa.array(table.names[1:], TEXT).unique()
    found = (positions_in(names, table[0].cells) >= 0).sum()
    if looks_numeric(names).any():  # Weights may equal numeric ids by chance, so nearly all must be found.
        return bool(found >= max(2, 0.9 * (table.width - 1), 0.9 * len(table)))
    return bool(found >= max(2, len(names) / 2))


def _are_numbers(table: Table) -> bool:
    cells = pa.concat_arrays([table[at].sample() for at in range(min(table.width, 100))])
    return bool(matches(cells, f"{ANY_NUMBER}|{MISSING}").all())
