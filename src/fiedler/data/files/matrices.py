"""Adjacency matrices in the formats of Matrix Market, MATLAB, NumPy and SciPy. Nothing is unpickled."""

import contextlib
import math
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.io
import scipy.sparse

from .limits import check_arrays, check_items, check_nodes, explaining, open_bytes
from .text import suffix_of

_CURES = {
    ".mtx": "scipy.io.mmwrite",
    ".mat": "MATLAB's save -v7",
    ".npy": "numpy.save, as an array of numbers",
    ".npz": "scipy.sparse.save_npz",
}


def read_matrix(path: Path, variable: str | None) -> Any:
    """The square matrix in a file. `variable` chooses one of several."""
    suffix = suffix_of(path)
    with open_bytes(path) as file, explaining(path, f"Save it again with {_CURES[suffix]}."):
        variables = _read_variables(path, file, suffix)
    arrays = {name: value for name, value in variables.items() if hasattr(value, "shape")}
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
    return arrays[square[0]]


def _check_matrix_market(path: Path, file: IO[bytes]) -> None:
    """The first line after the comments has the rows, the columns and, unless it is dense, the entries."""
    line = next((line for line in file if line.strip() and not line.lstrip().startswith(b"%")), b"")
    file.seek(0)
    if sizes := [int(word) for word in line.split() if word.isdigit()]:
        check_nodes(path, max(sizes[:2]))
        check_items(path, math.prod(sizes[2:] or sizes), "entries", 8)


def _check_matlab(path: Path, file: IO[bytes]) -> None:
    with contextlib.suppress(TypeError):  # Raised for MATLAB's own objects, which have no shape.
        for _, shape, kind in scipy.io.whosmat(file):
            if kind in ("sparse", "logical"):  # A sparse matrix of truth values is listed as logical.
                check_nodes(path, int(max(shape)))
            else:
                check_items(path, math.prod(map(int, shape)), "values", 8)
    file.seek(0)


def _read_variables(path: Path, file: IO[bytes], suffix: str) -> dict[str, Any]:
    if suffix == ".mtx":
        _check_matrix_market(path, file)
        return {"matrix": scipy.io.mmread(file, spmatrix=False)}
    if suffix == ".mat":
        _check_matlab(path, file)
        variables = scipy.io.loadmat(file, spmatrix=False)
        problem = variables.get("Problem")  # How SuiteSparse wraps its matrices.
        return variables if problem is None else {name: problem[name][0, 0] for name in problem.dtype.names}
    check_arrays(path, file)
    content = np.load(file, allow_pickle=False)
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
    return dict(content)
