"""Features, labels and splits in NumPy's files. Nothing is unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ...graph.matrices import float_type, to_csr
from ...kernels.blocks import converted, disk_folder, stretches
from ..scaling import Features
from ..splits import SPLITS
from ..tables.limits import check_arrays, explaining
from ..tables.numbers import MAX_MAGNITUDE
from ..tables.opening import open_bytes, suffix_of

MAX_EMPTY_SIDE = 10**7


@dataclass(frozen=True)
class Benchmark:
    """What a file of Shchur et al. or of Platonov et al. holds beside its graph."""

    features: Features | None
    labels: np.ndarray | None
    class_names: list[str] | None
    masks: dict[str, np.ndarray]  # Each is (n_published_splits, n_nodes).


def read_benchmark(path: Path, n_nodes: int) -> Benchmark | None:
    """None for a file in neither layout."""
    if suffix_of(path) != ".npz":
        return None
    with opened_arrays(path) as (_, content):
        if isinstance(content, np.ndarray) or not ("adj_indptr" in content or {"edges", "node_labels"} <= {*content}):
            return None
        features, labels = _benchmark_features(content), content.get("node_labels", content.get("labels"))
        masks = {name: np.atleast_2d(content[f"{name}_masks"]) != 0 for name in SPLITS if f"{name}_masks" in content}
        if any(array is not None and array.shape[:1] != (n_nodes,) for array in (features, labels)):
            raise ValueError(f"its features or labels do not have a row for each of the {n_nodes:,} nodes")
        if {mask.shape for mask in masks.values()} - {(len(mask), n_nodes) for mask in list(masks.values())[:1]}:
            raise ValueError(f"its masks do not all have a column for each of the {n_nodes:,} nodes")
        try:
            names = content["class_names"].astype(str).tolist()
        except (KeyError, ValueError):  # Some files pickle the names, and the numbers serve as well.
            names = None
        return Benchmark(features, labels, names, masks)


def read_feature_matrix(path: Path) -> Features:
    """The one matrix in an .npy or .npz file. Inside `on_disk`, an .npy file is mapped."""
    if disk_folder() is not None and path.suffix.lower() == ".npy":
        path.stat()
        with explaining(path, "Save numbers with numpy.save."):
            return _checked(np.asarray(np.lib.format.open_memmap(path, "r")))
    with opened_arrays(path) as (file, content):
        if isinstance(content, np.ndarray):
            return _checked(content)
        if "format" in content:
            file.seek(0)
            return _checked(scipy.sparse.load_npz(file))
        if (features := _benchmark_features(content)) is not None:
            return features
        if len(content) != 1:
            raise ValueError(f"expected one array, found {', '.join(content) or 'none'}")
        return _checked(*content.values())


@contextmanager
def opened_arrays(path: Path) -> Iterator[tuple[Any, Any]]:
    with open_bytes(path) as file, explaining(path, "Save numbers with numpy.save or scipy.sparse.save_npz."):
        check_arrays(path, file)
        yield file, np.load(file, allow_pickle=False)


def _benchmark_features(content: Any) -> Features | None:
    if "attr_indptr" in content:
        parts = content["attr_data"], content["attr_indices"], content["attr_indptr"]
        return _checked(scipy.sparse.csr_array(parts, shape=tuple(content["attr_shape"])))
    return next((_checked(content[name]) for name in ("node_features", "attr_matrix") if name in content), None)


def _checked(matrix: Any) -> Features:
    if not isinstance(matrix, np.ndarray):
        # A few bytes can claim any shape, and each row and column costs memory.
        if max(matrix.shape) > max(MAX_EMPTY_SIDE, 10 * matrix.nnz):
            raise ValueError(f"it claims the shape {matrix.shape} for only {matrix.nnz:,} values")
        matrix = to_csr(matrix, "features")
        if (bad := ~(abs(matrix.data) <= np.float64(MAX_MAGNITUDE))).any():
            raise ValueError(f"column {matrix.indices[bad][0] + 1} has the value {matrix.data[bad][0]:g}")
        return matrix
    if matrix.ndim not in (1, 2):
        raise ValueError(f"its shape is {matrix.shape}, not a row for each node")
    matrix, dtype = matrix[:, None] if matrix.ndim == 1 else matrix, float_type(matrix.dtype, "features")
    matrix = matrix if matrix.dtype == dtype else converted(matrix, dtype)
    for rows in stretches(len(matrix), matrix[:1].nbytes):
        for row, column in np.argwhere(abs(matrix[rows]) > np.float64(MAX_MAGNITUDE))[:1]:
            raise ValueError(f"row {rows.start + row + 1}, column {column + 1} is infinite or too large")
    return matrix
