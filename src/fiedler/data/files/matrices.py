"""Adjacency matrices in the formats of Matrix Market, MATLAB, NumPy and SciPy. Nothing is unpickled."""

import io
import json
import math
import subprocess
import sys
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ...graph.matrices import to_csr
from ...spectral.memory import memory
from ..tables import Column, Dialect, Expected, whole
from ..tables.limits import check_items, check_nodes, explaining
from ..tables.opening import as_text_file, open_bytes, suffix_of
from ..tables.text import text_blocks
from .arrays import opened_arrays
from .edge_list import EdgeList


def read_matrix(path: Path, variable: str | None) -> EdgeList:
    """The square matrix in a file. `variable` chooses one of several."""
    readers = {".mat": _read_matlab, ".npy": _read_numpy, ".npz": _read_numpy}
    arrays = readers.get(suffix_of(path), _read_matrix_market)(path)
    square = [name for name, value in arrays.items() if value.ndim == 2 and value.shape[0] == value.shape[1]]
    if variable is None:
        square = [name for name in square if arrays[name].shape[0] > 1] or square  # To MATLAB a number is 1 by 1.
    else:
        square = [name for name in square if name == variable]
    if len(square) != 1:
        found = ", ".join(f"{name} {value.shape}" for name, value in arrays.items()) or "no array"
        cure = "Choose one with variable= (--variable)." if len(arrays) > 1 else "Save a list of edges as CSV."
        raise ValueError(
            f"{path}: expected one square matrix{f' named {variable}' * bool(variable)}, found {found}. {cure}"
        )
    check_nodes(path, arrays[square[0]].shape[0])
    try:
        return EdgeList.of_matrix(path, to_csr(arrays[square[0]], "adjacency matrix").tocoo(copy=False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_matrix_market(path: Path) -> dict[str, Any]:
    """As a table. SciPy's reader ends the process on some files, and reads 1.5D+01 as 1.5 without a word."""
    banner, sizes, n_lines = list[str](), list[str](), 0
    with as_text_file(open_bytes(path)) as file:
        for n_lines, line in enumerate(islice(file, 10**6), 1):  # noqa: B007
            banner = line.lower().split() if line.lower().lstrip("%").startswith("matrixmarket") else banner
            if (sizes := line.split()) and not line.lstrip().startswith("%"):
                break
    is_dense = "array" in banner
    if {"complex", "hermitian", "skew-symmetric", "vector"} & set(banner):
        raise ValueError(
            f"{path}: its banner says {' '.join(banner[1:])!r}, but weights must be real and not negative."
        )
    if len(sizes) != 3 - is_dense or not all(size.isascii() and size.isdecimal() and len(size) < 20 for size in sizes):
        raise ValueError(
            f"{path}, line {n_lines}: a Matrix Market file needs the numbers of its rows, columns and entries here. "
            "If it is only a list of edges, give it the suffix .txt."
        )
    shape, is_symmetric = (int(sizes[0]), int(sizes[1])), "symmetric" in banner
    count = shape[0] * (shape[1] + 1) // 2 if is_dense and is_symmetric else math.prod(map(int, sizes[2:] or sizes))
    check_nodes(path, max(shape))
    check_items(path, count, "entries", 8)
    if not count:
        return {"matrix": scipy.sparse.coo_array(shape)}
    table = whole(text_blocks(path, Dialect(False, "space", True, "."), Expected(bool, skipped_lines=n_lines)))
    if len(table) != count or table.width not in ([1] if is_dense else [2, 3]):
        raise ValueError(
            f"{path}: line {n_lines} promises {count:,} entries, but there are {len(table):,} rows of {table.width} "
            "cells. Get the file again. If it is only a list of edges, give it the suffix .txt."
        )
    if is_dense:  # Column by column.
        columns, rows = np.triu_indices(shape[0]) if is_symmetric else np.divmod(np.arange(count), shape[0])
    else:
        rows, columns = (_positions(table[at], shape[at]) for at in (0, 1))
    values = np.ones(count) if table.width == 2 else table[table.width - 1].numbers()
    with explaining(path, "Get it again."):
        matrix = scipy.sparse.coo_array((values, (rows, columns)), shape)
        if is_symmetric:
            matrix = matrix + scipy.sparse.triu(matrix.T, 1) + scipy.sparse.tril(matrix.T, -1)
    return {"matrix": matrix}


def _positions(column: Column, size: int) -> np.ndarray:
    numbers = column.numbers()
    if (bad := np.flatnonzero(~((numbers >= 1) & (numbers <= size)) | (numbers % 1 != 0))).size:
        raise column.error(bad[0], f"{column.cells[bad[0]].as_py()!r} is not a whole number from 1 to {size:,}.")
    return numbers.astype(np.int32) - 1


def _read_matlab(path: Path) -> dict[str, Any]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("matlab.py")), str(memory() // 8)]
    with open_bytes(path) as file, explaining(path, "Save it again with MATLAB's save -v7."):
        child = subprocess.run(command, input=file.read(), capture_output=True, check=False)
        if child.returncode:
            raise ValueError((child.stderr.decode(errors="replace").splitlines() or ["it is damaged"])[-1])
        arrays = dict(np.load(io.BytesIO(child.stdout), allow_pickle=False))
        for shape, is_sparse in json.loads(arrays.pop("claims").item()):
            check_nodes(path, max(shape)) if is_sparse else check_items(path, math.prod(shape), "values", 8)
        parts = {
            name[:-5]: (arrays[name], tuple(arrays[f"{name[:-5]} coords"])) for name in arrays if name.endswith(" data")
        }
        return {name: scipy.sparse.coo_array(part, tuple(arrays[f"{name} shape"])) for name, part in parts.items()}


def _read_numpy(path: Path) -> dict[str, Any]:
    with opened_arrays(path) as (file, content):
        if isinstance(content, np.ndarray):
            return {"array": content}
        for name in {"shape", "adj_shape"}.intersection(content):
            check_nodes(path, int(content[name].max()))
        if "format" in content:
            file.seek(0)
            return {"matrix": scipy.sparse.load_npz(file)}
        if "adj_indptr" in content:  # The layout of Shchur et al.'s benchmark.
            parts = content["adj_data"], content["adj_indices"], content["adj_indptr"]
            return {"adj": scipy.sparse.csr_array(parts, shape=tuple(content["adj_shape"]))}
        if "edges" in content and "node_labels" in content:  # The layout of Platonov et al.'s.
            (source, target), n_nodes = content["edges"].T, len(content["node_labels"])
            return {"edges": scipy.sparse.coo_array((np.ones(len(source), bool), (source, target)), (n_nodes, n_nodes))}
        return {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
