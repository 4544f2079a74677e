"""A file's format, its bytes and its text."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from ...spectral.memory import USE_A_STORE
from .limits import check_expansion, check_items

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MATRIX_SUFFIXES = (".mtx", ".mat", ".npy", ".npz")
NETWORK_SUFFIXES = (".graphml", ".gexf", ".gml", ".json", ".sif", ".adjlist", ".graph", ".metis")
PARQUET_SUFFIXES, WORKBOOK_SUFFIXES = (".parquet", ".pq"), (".xlsx", ".xlsm")
_UNREAD = {
    "a Graphviz file": ".dot .gv",
    "a Trivial Graph Format file": ".tgf",
    "an LGL file": ".lgl",
    "a UCINET file": ".dl .vna",
    "a Tulip file": ".tlp",
    "a GUESS file": ".gdf",
    "a LEDA file": ".gw .lgr",
    "a graph6 or sparse6 file": ".g6 .s6",
    "a file of NetworkX's or graph-tool's own": ".gpickle .multiline_adjlist .gt",
    "a Cytoscape or Gephi project": ".cys .cx .cx2 .cyjs .xgmml .gephi",
    "an RDF file": ".rdf .ttl .nt .owl",
    "a JSON Lines file": ".jsonl .ndjson",
    "a pickle, which could run code": ".pickle .pkl .pt .pth .joblib",
    "a workbook of an older or another kind": ".xls .xlsb .ods .numbers",
    "a file of R, Stata, SPSS or SAS": ".rds .rda .rdata .dta .sav .sas7bdat",
    "an HDF5, Feather, ORC or Avro file": ".h5 .hdf5 .h5ad .feather .arrow .orc .avro",
    "a database": ".db .sqlite .sqlite3 .duckdb",
    "an archive other than zip, gzip, bzip2 or xz": ".tar .tgz .7z .rar .zst",
}
UNREAD_FORMATS = {suffix: name for name, suffixes in _UNREAD.items() for suffix in suffixes.split()}


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (*_OPENERS, ".zip")


def suffix_of(path: Path) -> str:
    """The suffix of the content, in lower case."""
    if path.suffix.lower() == ".zip" and path.is_file():
        with _unpacking(path), zipfile.ZipFile(path) as archive:
            return Path(_only_member(path, archive)).suffix.lower()
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


def check_is_read(path: Path) -> None:
    if name := UNREAD_FORMATS.get(suffix_of(path)):
        raise ValueError(f"{path}: this is {name}, and is not read. Export it as CSV, or a graph as GraphML.")


def _only_member(path: Path, archive: zipfile.ZipFile) -> str:
    """macOS adds hidden files of its own."""
    names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(names) != 1:
        raise ValueError(f"{path}: it holds {len(names)} files {names[:6]}, not one. Unpack it first.")
    return names[0]


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if not is_packed(path) or getattr(error, "filename", None):
            raise
        raise ValueError(f"{path}: this is not a whole, plain {path.suffix} file ({error}). Get it again.") from None


@contextmanager
def streaming(path: Path) -> Iterator[IO[bytes]]:
    """A file's content, unpacked as it is read."""
    with _unpacking(path), ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            yield stack.enter_context(archive.open(_only_member(path, archive)))
        else:
            yield stack.enter_context(_OPENERS.get(path.suffix.lower(), open)(path, "rb"))


def open_bytes(path: Path) -> IO[bytes]:
    """A file's content, to seek in. A packed file's own record of its size proves nothing, so it is counted."""
    if not is_packed(path):
        return path.open("rb")
    content = io.BytesIO()
    with streaming(path) as file:
        while chunk := file.read(2**24):
            check_expansion(path, content.tell() + len(chunk), f"If it is sound, unpack it first. {USE_A_STORE}")
            content.write(chunk)
    content.seek(0)
    return content


def as_text_file(file: IO[bytes]) -> IO[str]:
    """UTF-8 with plain line ends. Bad bytes become surrogates, so that `encoded` can tell their line."""
    return io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")


def decode(path: Path) -> str:
    check_items(path, path.stat().st_size, "bytes of text", 2)
    with as_text_file(open_bytes(path)) as file:
        encoded(path, text := file.read(), 1)
    return text


def encoded(path: Path, text: str, first_line: int) -> bytes:
    """The text as bytes again, if it is sound."""
    try:
        content, position = text.encode(), text.find("\0")  # NumPy drops a last NUL, which would merge two ids.
    except UnicodeEncodeError as error:
        position = error.start
    if position >= 0:
        line = first_line + text.count("\n", 0, position)
        raise ValueError(f"{path}, line {line}: this is not plain UTF-8 text. Save it as UTF-8, such as 'CSV UTF-8'.")
    return content
