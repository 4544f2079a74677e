"""A store's folder: a manifest that names a subfolder of .npy files. Replacing the manifest commits a store."""

import contextlib
import json
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...data.tables.limits import explaining

FORMAT = 1
MANIFEST = "fiedler-store.json"
_ARRAYS = re.compile(r"arrays-[0-9a-f]{16}")


def is_store(path: Path) -> bool:
    """Whether a conversion wrote to this folder, even if it did not finish."""
    return path.is_dir() and ((path / MANIFEST).exists() or bool(_array_folders(path)))


class Draft:
    """The arrays of a store that is being written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def appending(self, name: str, dtype: DTypeLike, *row: int) -> Iterator[Callable[[np.ndarray], None]]:
        """Yields a function that adds rows of the shape `row` to an array."""
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (0, *row)}
        n_rows = 0
        with (self.folder / f"{name}.npy").open("wb") as file:

            def append(block: np.ndarray) -> None:
                nonlocal n_rows
                file.write(np.ascontiguousarray(block, dtype).data)
                n_rows += len(block)

            np.lib.format.write_array_header_1_0(file, header)
            yield append
            file.seek(0)  # NumPy pads a header so that the first axis can grow.
            np.lib.format.write_array_header_1_0(file, header | {"shape": (n_rows, *row)})
            file.flush()
            os.fsync(file.fileno())

    def write(self, name: str, dtype: DTypeLike, blocks: Iterable[np.ndarray], *row: int) -> None:
        with self.appending(name, dtype, *row) as append:
            for block in blocks:
                append(block)

    def discard(self, name: str) -> None:
        (self.folder / f"{name}.npy").unlink()

    def commit(self, facts: dict[str, Any]) -> None:
        files = {
            file.name: {"bytes": file.stat().st_size, "crc32": _crc32(file)} for file in sorted(self.folder.iterdir())
        }
        manifest = {"format": FORMAT, "folder": self.folder.name, "files": files, **facts}
        with (self.folder / MANIFEST).open("w", encoding="ascii") as file:
            json.dump(manifest | {"crc32": manifest_crc32(manifest)}, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        _sync(self.folder)
        os.replace(self.folder / MANIFEST, self.folder.parent / MANIFEST)
        _sync(self.folder.parent)


@contextlib.contextmanager
def drafting(out: Path) -> Iterator[Draft]:
    """Until the draft is committed, any earlier store at `out` stays as it is."""
    import fcntl

    if out.exists() and not is_store(out) and (not out.is_dir() or any(out.iterdir())):
        raise ValueError(f"{out} exists, and is not a store or an empty folder. Give the output another name.")
    is_new = not out.exists()
    out.mkdir(exist_ok=True)
    with _opened(out) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"{out}: another conversion is writing to it. Wait for it to end.") from None
        _remove_leftovers(out)
        draft = Draft(out / f"arrays-{secrets.token_hex(8)}")
        try:
            draft.folder.mkdir()
            yield draft
        except BaseException as error:
            if _current_folder(out) != draft.folder.name:
                shutil.rmtree(draft.folder, ignore_errors=True)
            if is_new and not any(out.iterdir()):
                out.rmdir()
            if isinstance(error, OSError) and error.errno and not error.filename:
                error.filename = str(out)
            raise
        _remove_leftovers(out)


class Contents:
    """A store's checked manifest, and its arrays. A `ValueError` from here says what is damaged."""

    def __init__(self, path: Path, checksums: bool) -> None:
        self.facts: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
        if self.fact("format", int) != FORMAT:
            raise ValueError(f"it is in format {self.facts['format']}, and this release reads format {FORMAT}")
        if self.facts.pop("crc32", None) != manifest_crc32(self.facts):
            raise ValueError(f"{MANIFEST} does not match its checksum")
        if not _ARRAYS.fullmatch(self.fact("folder", str)):
            raise ValueError(f"{MANIFEST} names a folder that is not its own")
        self.folder, self.checksums = path / self.facts["folder"], checksums

    def fact(self, name: str, *types: type) -> Any:
        if type(value := self.facts[name]) not in types:
            raise ValueError(f"{name!r} in {MANIFEST} is of the wrong type")
        return value

    def has(self, name: str) -> bool:
        return f"{name}.npy" in self.fact("files", dict)

    def array(self, name: str, dtype: DTypeLike, *shape: int) -> np.ndarray:
        """Mapped and read-only."""
        file = self.folder / f"{name}.npy"
        listed = self.fact("files", dict)[file.name]
        if not file.is_file() or file.stat().st_size != listed["bytes"]:
            raise ValueError(f"{file.name} is missing, or is not of its listed size")
        if self.checksums and _crc32(file) != listed["crc32"]:
            raise ValueError(f"{file.name} does not match its checksum")
        with explaining(Path(file.name), ""):
            array = np.asarray(np.lib.format.open_memmap(file, "r"))
        if (array.dtype, array.shape) != (dtype, shape) or not (array.flags.c_contiguous and array.flags.aligned):
            raise ValueError(f"{file.name} is not {np.dtype(dtype)} of shape {shape}")
        return array


def manifest_crc32(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _array_folders(path: Path) -> list[Path]:
    return [entry for entry in path.iterdir() if _ARRAYS.fullmatch(entry.name)]


def _current_folder(out: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        return json.loads((out / MANIFEST).read_bytes())["folder"]
    return None


def _remove_leftovers(out: Path) -> None:
    current = _current_folder(out)
    if current is None and (out / MANIFEST).exists():  # Its arrays may yet be saved, so they wait for new ones.
        return
    for folder in _array_folders(out):
        if folder.name != current:
            shutil.rmtree(folder)


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)
