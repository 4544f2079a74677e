"""A file's kind and its text."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .limits import check_items, open_bytes, unpacking
from .limits import is_gzip as is_gzip

MAX_LINE = 2**26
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
    return "".join(text_blocks(path, -1))


def text_blocks(path: Path, size: int) -> Iterator[str]:
    """The text of a delimited table, as whole lines of about `size` characters in all, or at once for -1."""
    if (suffix := suffix_of(path)) in FOREIGN_SUFFIXES + MATRIX_SUFFIXES:
        cure = "Unpack it first." if suffix == ".zip" else "Save it as CSV."
        raise ValueError(f"{path}: a {suffix} file cannot be read as a table. {cure}")
    cure = "Save it as 'CSV UTF-8'."
    for number, text in enumerate([decode(path, cure)] if size < 0 else _decode_blocks(path, size, cure)):
        if number == 0 and text.startswith("%%MatrixMarket"):
            raise ValueError(f"{path}: this is a Matrix Market file. Give it the suffix .mtx.")
        yield text


def decode(path: Path, cure: str = "Save it as UTF-8.") -> str:
    """UTF-8 text with plain line ends."""
    check_items(path, path.stat().st_size, "bytes of text", 2)
    with _as_text(open_bytes(path)) as file:
        return _checked(path, file.read(), 1, cure)


def _decode_blocks(path: Path, size: int, cure: str) -> Iterator[str]:
    line = 1
    with unpacking(path), _as_text((gzip.open if is_gzip(path) else open)(path, "rb")) as file:
        while text := file.read(size):
            text += (rest := file.readline(MAX_LINE))
            _checked(path, text, line, cure)
            line += text.count("\n")
            if len(rest) == MAX_LINE:
                raise ValueError(f"{path}, line {line}: it has over {MAX_LINE:,} characters. Put each row on a line.")
            yield text


def _as_text(file: Any) -> io.TextIOWrapper:
    """Bad bytes become surrogates, so that `_checked` can tell their line."""
    return io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")


def _checked(path: Path, text: str, first_line: int, cure: str) -> str:
    def error(position: int, problem: str) -> ValueError:
        line = first_line + text.count("\n", 0, position)
        return ValueError(f"{path}, line {line}: {problem} {cure}")

    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError as bad:
        raise error(bad.start, "this is not UTF-8 text.") from None
    # NumPy drops a NUL from the end of a string, which would merge two ids.
    if (position := text.find("\0")) >= 0:
        raise error(position, "there is a NUL character. Remove it.")
    return text
