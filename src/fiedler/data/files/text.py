"""A file's kind and its text."""

import gzip
import zlib
from pathlib import Path

MATRIX_SUFFIXES = (".mtx", ".mat", ".npy", ".npz")
# Formats that would be misread as delimited text.
FOREIGN_SUFFIXES = (".gexf", ".gml", ".graphml", ".json", ".parquet", ".pickle", ".pkl", ".xls", ".xlsx", ".zip")


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def suffix_of(path: Path) -> str:
    """The suffix in lower case, before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """UTF-8 text with plain line ends."""
    if suffix_of(path) in FOREIGN_SUFFIXES + MATRIX_SUFFIXES:
        raise ValueError(f"{path}: a {suffix_of(path)} file cannot be read as a table. Save it as CSV.")
    try:
        with (gzip.open if is_gzip(path) else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path}: this is not a whole gzip file ({error}). Get it again.") from None
    # NumPy drops a NUL from the end of a string, which would merge two ids.
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"{path}, line {line}: there is a NUL character. Remove it, and save as 'CSV UTF-8'.")
    if text.startswith("%%MatrixMarket"):
        raise ValueError(f"{path}: this is a Matrix Market file. Give it the suffix .mtx.")
    return text
