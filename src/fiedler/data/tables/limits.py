"""How large an input may be. Each check comes before the memory is asked for."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ...spectral.memory import USE_A_STORE, check_memory, gib, memory
from ...spectral.memory import LimitError as LimitError

MAX_NODES = 2**31 - 1
# Real tables shrink about tenfold. Mostly empty ones shrink far more, so anything may expand to the allowance.
MAX_RATIO = 100
ALLOWANCE = 2**30
# A low estimate for a node, a line or a cell, so that nothing which would fit is refused.
BYTES_PER_ITEM = 48


def check_items(path: Path, count: int, what: str, bytes_each: int = BYTES_PER_ITEM) -> None:
    check_memory(count * bytes_each, f"{path}: {count:,} {what}", USE_A_STORE)


def check_nodes(path: Path, n_nodes: int) -> None:
    if n_nodes > MAX_NODES:
        raise LimitError(
            f"{path}: the matrix claims {n_nodes:,} nodes, and the limit is {MAX_NODES:,}. "
            "Correct its header, or save a list of edges as CSV."
        )
    check_items(path, n_nodes, "nodes")


def check_expansion(path: Path, n_bytes: int, cure: str) -> None:
    limit = min(max(ALLOWANCE, MAX_RATIO * path.stat().st_size), memory())
    if n_bytes > limit:
        raise LimitError(f"{path}: it expands past the limit for a compressed file of its size, {gib(limit)}. {cure}")


def check_zip(path: Path, archive: zipfile.ZipFile, cure: str) -> None:
    """The listed sizes can be trusted, since `zipfile` inflates no more than is listed."""
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise LimitError(f"{path}: its kind of compression allows no limit on the size. {cure}")
    check_expansion(path, sum(member.file_size for member in archive.infolist()), cure)


def check_arrays(path: Path, file: IO[bytes]) -> None:
    """Check what the headers of a .npy or .npz file claim, and rewind it."""
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    if is_zip:
        with zipfile.ZipFile(file) as archive:
            check_zip(path, archive, "If it is sound, save it with numpy.savez or scipy.sparse.save_npz.")
            for name in archive.namelist():
                if name.endswith(".npy"):
                    with archive.open(name) as member:
                        _check_array(path, member)
    else:
        _check_array(path, file)
    file.seek(0)


def _check_array(path: Path, file: IO[bytes]) -> None:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if len(shape) == 2 and shape[0] == shape[1]:
        check_nodes(path, shape[0])
    check_items(path, math.prod(shape), "values", dtype.itemsize)


@contextmanager
def explaining(path: Path, cure: str) -> Iterator[None]:
    """Name the file in what another library raises for a damaged one, which is not documented, and varies."""
    try:
        yield
    except LimitError:
        raise
    except Exception as error:
        cause = "it holds Python objects" if "pickle" in str(error) else str(error) or type(error).__name__
        raise ValueError(f"{path}: cannot read it ({cause[:200]}). {cure}") from error
