"""A separate file of features: a wide table, long triples, JSON lists, or a matrix."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ..encoding.raw import RawFeatures
from ..files.frames import Source, name_of
from ..files.ids import merge_spellings, positions_in, read_ids, unescape_formulas
from ..files.keyed import read_keyed_table
from ..files.numbers import looks_numeric, read_numbers
from ..files.rows import TEXT
from ..files.table import Table, read_table, simplified
from ..files.text import decode, suffix_of
from .arrays import read_feature_matrix
from .joining import row_numbers
from .node_table import columns_of

_FEATURE_NAMES = {"feature", "featureid", "variable", "attribute", "key", "term", "token", "word", "tag", "col"}
_VALUE_NAMES = {"value", "count", "weight"}
# With fewer rows for each id, and no telling header, a repeated id is more likely a mistake in a wide table.
MIN_ROWS_PER_ID = 1.5


def read_features(source: Source, known: pa.Array, in_table: pa.Array | None) -> tuple[pa.Array, RawFeatures]:
    """The ids of the file's rows, and the rows. `known` are the graph's ids, and `in_table` the node table's."""
    path = name_of(source)
    if suffix_of(path) in (".npy", ".npz"):
        matrix = read_feature_matrix(path)
        return _ids_of_rows(path, matrix.shape[0], known, in_table), RawFeatures(matrix.shape[0], matrix=matrix)
    if suffix_of(path) == ".json":
        return _read_lists(path)
    known = known if in_table is None else pa.concat_arrays([known, in_table])

    def has_header(table: Table) -> bool:
        first = unescape_formulas(table.columns[0][:1])
        return positions_in(first, known)[0] < 0 and not looks_numeric(pa.array(table.row(0)[:3:2], TEXT)).any()

    if _is_long(table := read_table(source, has_header, sheet="features")):
        return _read_long(table)
    keyed = read_keyed_table(source, known)
    columns = columns_of(keyed.table, "feature ")
    del columns[keyed.id_column]
    # Unnamed and before the ids, it is the row numbers that pandas and R write.
    if keyed.id_column > 0 and keyed.table.names and not keyed.table.names[0]:
        del columns[0]
    return keyed.ids, RawFeatures(len(keyed.ids), columns)


def _ids_of_rows(path: Path, n_rows: int, known: pa.Array, in_table: pa.Array | None) -> pa.Array:
    """As for an adjacency matrix: the node table's order, unless the ids are the row numbers."""
    if in_table is not None and len(in_table) == n_rows:
        numbers = row_numbers(in_table, n_rows)
        return in_table if numbers is None else numbers
    ids = known if in_table is None else pa.concat_arrays([known, in_table])
    if (numbers := row_numbers(ids, n_rows)) is None:
        raise ValueError(
            f"{path}: cannot tell which node each of its {n_rows:,} rows belongs to. Give a node table "
            "(nodes=, --nodes) with one id for each row, in the same order."
        )
    return numbers


def _is_long(table: Table) -> bool:
    if len(table.columns) not in (2, 3) or not len(table):
        return False
    names = [simplified(name) for name in table.names or ["", ""]]
    rows_per_id = len(table) / len(pc.unique(table.columns[0]))
    if "id" in names[1:]:
        return False
    return rows_per_id >= MIN_ROWS_PER_ID or (
        names[1] in _FEATURE_NAMES and (rows_per_id > 1 or names[-1] in _VALUE_NAMES)
    )


def _read_long(table: Table) -> tuple[pa.Array, RawFeatures]:
    (ids, rows), (names, columns) = _numbered(read_ids(table, 0)), _numbered(read_ids(table, 1))
    values = read_numbers(table, 2) if len(table.columns) == 3 else np.ones(len(table))
    if (blank := np.isnan(values)).any():
        raise table.error(int(blank.argmax()), 2, "the value is missing. Fill it in, or remove the row.")
    _, firsts, pairs = np.unique(rows * len(names) + columns, return_index=True, return_inverse=True)
    if (clashes := np.flatnonzero(values != values[firsts[pairs]])).size:
        line = table.lines[firsts[pairs[clashes[0]]]]
        raise table.error(
            int(clashes[0]), 2, f"{table.unit} {line} gives this node and feature another value. Keep one."
        )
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
    names, columns = _numbered(pa.array([str(item) for _, items in pairs for item in items], TEXT))
    entries = np.repeat(np.arange(len(ids)), lengths), columns
    matrix = scipy.sparse.csr_array((np.ones(len(columns)), entries), (len(ids), len(names)))
    if matrix.nnz < len(columns) / 2 and len(set(lengths)) == 1:
        raise ValueError(f"{path}: the lists look like vectors of values. Save those as a table or as .npy. {cure}")
    matrix.data[:] = 1
    return ids, RawFeatures(len(ids), matrix=matrix, matrix_names=names.to_pylist())


def _numbered(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts in natural order, and each cell's place among them."""
    if not len(cells):
        return cells, np.empty(0, np.int64)
    encoded = cells.dictionary_encode()
    names, places = merge_spellings(encoded.dictionary)
    return names, places[encoded.indices.to_numpy()].astype(np.int64)
