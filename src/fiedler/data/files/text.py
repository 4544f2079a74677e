"""A file's kind and its text."""

import io
from pathlib import Path

from .limits import check_memory, open_bytes
from .limits import is_gzip as is_gzip

MATRIX_SUFFIXES = (".mtx", ".mat", ".npy", ".npz")
NETWORK_SUFFIXES = (".gml", ".graphml")
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# Formats that would be misread as delimited text.
FOREIGN_SUFFIXES = (
    *NETWORK_SUFFIXES,
    *PARQUET_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    *(".gexf", ".json", ".ods", ".pickle", ".pkl", ".xls", ".zip"),
)


def suffix_of(path: Path) -> str:
    """The suffix in lower case, before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """The text of a delimited table."""
    if (suffix := suffix_of(path)) in FOREIGN_SUFFIXES + MATRIX_SUFFIXES:
        cure = "Unpack it first." if suffix == ".zip" else "Save it as CSV."
        raise ValueError(f"{path}: a {suffix} file cannot be read as a table. {cure}")
    text = decode(path, "Save it as 'CSV UTF-8'.")
    if text.startswith("%%MatrixMarket"):
        raise ValueError(f"{path}: this is a Matrix Market file. Give it the suffix .mtx.")
    return text


def decode(path: Path, cure: str = "Save it as UTF-8.") -> str:
    """UTF-8 text with plain line ends."""
    check_memory(path, path.stat().st_size, "bytes of text", 2)
    try:
        with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text. {cure}") from None
    # NumPy drops a NUL from the end of a string, which would merge two ids.
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"{path}, line {line}: there is a NUL character. Remove it. {cure}")
    return text
