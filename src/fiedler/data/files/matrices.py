"""Adjacency matrices in the formats of Matrix Market, MATLAB, NumPy and SciPy. Nothing is unpickled."""

import gzip
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.io
import scipy.sparse

from .text import is_gzip, suffix_of

MAX_NODES = 2**31 - 1
_CURES = {
    ".mtx": "scipy.io.mmwrite",
    ".mat": "MATLAB's save -v7",
    ".npy": "numpy.save, as an array of numbers",
    ".npz": "scipy.sparse.save_npz",
}


def read_matrix(path: Path, variable: str | None) -> Any:
    """The square matrix in a file. `variable` chooses one of several."""
    suffix = suffix_of(path)
    with (gzip.open if is_gzip(path) else open)(path, "rb") as file:
        try:
            variables = _read_variables(file, suffix)
        except Exception as error:  # What these readers raise for a damaged file is not documented, and varies.
            cause = "it holds Python objects" if "pickle" in str(error) else str(error) or type(error).__name__
            raise ValueError(f"{path}: cannot read it ({cause}). Save it again with {_CURES[suffix]}.") from error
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
    if (n_nodes := arrays[square[0]].shape[0]) > MAX_NODES:
        raise ValueError(f"{path}: the matrix claims {n_nodes:,} nodes, and the limit is {MAX_NODES:,}.")
    return arrays[square[0]]


def _read_variables(file: IO[bytes] | gzip.GzipFile, suffix: str) -> dict[str, Any]:
    if suffix == ".mtx":
        return {"matrix": scipy.io.mmread(file, spmatrix=False)}
    if suffix == ".mat":
        variables = scipy.io.loadmat(file, spmatrix=False)
        problem = variables.get("Problem")  # How SuiteSparse wraps its matrices.
        return variables if problem is None else {name: problem[name][0, 0] for name in problem.dtype.names}
    content = np.load(file, allow_pickle=False)
    if isinstance(content, np.ndarray):
        return {"array": content}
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
