"""A separate file of features: a wide table, long triples, JSON lists, or a matrix."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ...graph.frames import simplified
from ...graph.ids import TEXT, distinct_in_order, positions_in
from ..encoding import RawFeatures
from ..files.arrays import read_feature_matrix
from ..files.edge_list import KeyedTable, row_numbers
from ..tables import Dialect, Expected, Source, Table, name_of, read_table
from ..tables.columns import keyed_table_has_header
from ..tables.opening import decode, suffix_of
from .choices import RowOrder

_FEATURE_NAMES = {"feature", "featureid", "variable", "attribute", "key", "term", "token", "word", "tag", "col"}
_VALUE_NAMES = {"value", "count", "weight"}
# With fewer rows for each id, and no telling header, a repeated id is more likely a mistake in a wide table.
MIN_ROWS_PER_ID = 1.5


def read_features(
    source: Source,
    known: pa.Array,
    in_table: pa.Array | None,
    order: RowOrder | None,
    decimal: str | None,
    notes: list[str],
) -> tuple[pa.Array, RawFeatures | KeyedTable]:
    """The ids of the file's rows, and the rows. `known` are the graph's ids, and `in_table` the node table's."""
    path = name_of(source)
    if suffix_of(path) in (".npy", ".npz"):
        matrix = read_feature_matrix(path)
        ids = _ids_of_rows(path, matrix.shape[0], known, in_table, order, notes)
        return ids, RawFeatures(len(ids), matrix=matrix)
    if suffix_of(path) == ".json":
        return _read_lists(path)
    expected = Expected(lambda top: keyed_table_has_header(top, known), sheet="features")
    if _is_long(table := read_table(source, Dialect(decimal=decimal), expected)):
        return _read_long(table)
    keyed = KeyedTable.of(table, known)
    names = [name or f"feature {at + 1}" for at, name in enumerate(table.names or [""] * table.width)]
    # Unnamed and before the ids, it is the row numbers that pandas and R write.
    first = int(bool(keyed.key and table.names and not table.names[0]))
    named = replace(table, names=names).select(list(range(first, table.width)))
    return keyed.ids, KeyedTable(named, keyed.key and keyed.key - first, keyed.ids)


def _ids_of_rows(
    path: Path, n_rows: int, known: pa.Array, in_table: pa.Array | None, order: RowOrder | None, notes: list[str]
) -> pa.Array:
    """A matrix has no ids. Its rows follow the node table, or the ids if those are the row numbers."""
    if order not in ("table", "ids", None):
        raise ValueError(f"Unknown row_order={order!r}. Choose table or ids.")
    by_table = in_table if in_table is not None and len(in_table) == n_rows and order != "ids" else None
    by_ids = None if order == "table" else row_numbers(known, n_rows)
    by_ids = known if order == "ids" and len(known) == n_rows else by_ids
    if by_table is None and by_ids is None:
        raise ValueError(
            f"{path}: cannot tell which node each of its {n_rows:,} rows belongs to. Give a node table "
            "(nodes=, --nodes) with one id for each row, in the same order."
        )
    if by_table is not None and by_ids is not None and not by_table.equals(by_ids):
        raise ValueError(
            f"{path}: its rows may follow the node table, which starts with {by_table[0]}, or the order of the ids, "
            f"which starts with {by_ids[0]}. Add --row-order table or --row-order ids (row_order=)."
        )
    notes.append(f"The rows of {path.name} follow {'the ids' if by_table is None else 'the node table'}.")
    return by_ids if by_table is None else by_table


def _is_long(table: Table) -> bool:
    if table.width not in (2, 3) or not len(table):
        return False
    names = [simplified(name) for name in table.names or ["", ""]]
    rows_per_id = len(table) / len(pc.unique(table[0].cells))
    if "id" in names[1:]:
        return False
    return rows_per_id >= MIN_ROWS_PER_ID or (
        names[1] in _FEATURE_NAMES and (rows_per_id > 1 or names[-1] in _VALUE_NAMES)
    )


def _read_long(table: Table) -> tuple[pa.Array, RawFeatures]:
    (ids, rows), (names, columns) = (distinct_in_order(table[at].ids()) for at in (0, 1))
    values = table[2].numbers() if table.width == 3 else np.ones(len(table))
    if (blank := np.isnan(values)).any():
        raise table[2].error(int(blank.argmax()), "the value is missing. Fill it in, or remove the row.")
    _, firsts, pairs = np.unique(rows.astype(np.int64) * len(names) + columns, return_index=True, return_inverse=True)
    if (clashes := np.flatnonzero(values != values[firsts[pairs]])).size:
        earlier = f"{table.origin.unit} {table.origin.lines[firsts[pairs[clashes[0]]]]}"
        raise table[2].error(clashes[0], f"{earlier} gives this node and feature another value. Keep one.")
    matrix = scipy.sparse.csr_array((values[firsts], (rows[firsts], columns[firsts])), (len(ids), len(names)))
    return ids, RawFeatures(len(ids), matrix=matrix, matrix_names=names.to_pylist())


def _read_lists(path: Path) -> tuple[pa.Array, RawFeatures]:
    cure = 'Write an object that lists the features which each node has, like {"ann": [3, 17], "bob": []}.'
    text = decode(path)
    try:
        pairs = json.loads(text, object_pairs_hook=tuple)  # A dict would hide a repeated id.
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: this is not JSON ({error}). {cure}") from None
    if not isinstance(pairs, tuple) or not pairs:
        raise ValueError(f"{path}: there are no nodes in it. {cure}")
    for node, items in pairs:
        if not node.strip() or not isinstance(items, list) or not {*map(type, items)} <= {int, str}:
            raise ValueError(f"{path}: {node!r} is not a node with a list of whole numbers or words. {cure}")
    ids = pa.array([node.strip() for node, _ in pairs], TEXT)
    if (repeats := np.flatnonzero(positions_in(ids, ids) != np.arange(len(ids)))).size:
        raise ValueError(f"{path}: the id {ids[repeats[0]].as_py()!r} is there twice. Keep one list for it.")
    lengths = [len(items) for _, items in pairs]
    names, columns = distinct_in_order(pa.array([str(item) for _, items in pairs for item in items], TEXT))
    entries = np.repeat(np.arange(len(ids)), lengths), columns
    matrix = scipy.sparse.csr_array((np.ones(len(columns)), entries), (len(ids), len(names)))
    if matrix.nnz < len(columns) / 2 and len(set(lengths)) == 1:
        raise ValueError(f"{path}: the lists look like vectors of values. Save those as a table or as .npy. {cure}")
    matrix.data[:] = 1
    return ids, RawFeatures(len(ids), matrix=matrix, matrix_names=names.to_pylist())
