"""Ids as text: how they are read, compared, ordered and written."""

import unicodedata
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .numbers import NUMBER
from .rows import TEXT, matches
from .table import Table

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = r"'*[=+\-@\t\r]"
# From this many ids on, a table of whole numbers is worth building.
MANY = 10_000


def as_text(ids: "np.ndarray | Ids") -> pa.Array:
    """A graph's ids, of any type, as a table would spell them."""
    return ids.text if isinstance(ids, Ids) else pa.array(ids).cast(TEXT)


def as_nodes(ids: pa.Array) -> np.ndarray:
    return np.array(ids.to_pylist(), str)


class Ids:
    """Ids that stay packed. A slice, or an array of rows, gives what `graph.nodes` would. `text` has all, for Arrow."""

    def __init__(self, text: pa.Array, are_numbers: bool = False) -> None:
        self.text, self.are_numbers = text, are_numbers

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        chosen = self.text[rows] if isinstance(rows, slice) else self.text.take(rows)
        return chosen.cast(pa.int64()).to_numpy() if self.are_numbers else as_nodes(chosen)


def whole_numbers(ids: pa.Array) -> np.ndarray | None:
    """The ids as int64, if that loses nothing: each is digits alone, without a leading zero."""
    if not pc.all(pc.ascii_is_decimal(ids), skip_nulls=False).as_py():
        return None
    lengths = pc.binary_length(ids).to_numpy()
    if lengths.max() > 18 or (lengths[np.array(pc.starts_with(ids, "0"))] > 1).any():
        return None
    return ids.cast(pa.int64()).to_numpy()


def escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever a spreadsheet would run. A signed number is harmless."""
    if pc.all(pc.ascii_is_alnum(cells)).as_py():
        return cells
    escaped = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1")
    return pc.if_else(matches(cells, NUMBER), cells, escaped)


def unescape_formulas(cells: pa.Array) -> pa.Array:
    escaped = np.array(pc.starts_with(cells, "'"))
    if not escaped.any():
        return cells
    rest = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(escaped & matches(rest, f"^{_FORMULA}") & ~matches(rest, NUMBER), rest, cells)


def read_ids(table: Table, column: int) -> pa.Array:
    """A column of ids, none of them blank."""
    cells = table.columns[column]
    if (row := pc.index(cells, "").as_py()) >= 0:
        raise table.error(row, column, "the id is blank. Fill it in, or start the line with '# ' if it is a note.")
    # Two stray quotes would swallow the rows between them.
    if (row := pc.index(pc.match_substring(cells, "\n"), True).as_py()) >= 0:
        raise table.error(row, column, "the id runs over several lines. Remove the line break or the stray quote.")
    if (
        len(cells)
        and (last := cells[-1].as_py()).lower() == "total"
        and pc.index(cells, last).as_py() == len(cells) - 1
    ):
        warnings.warn(str(table.error(-1, column, f"{last!r} is read as a node. Remove a row of sums.")), stacklevel=2)
    return unescape_formulas(cells)


def comparable(ids: pa.Array) -> pa.Array:
    """Ids in a form in which an accent is the same whether it was typed with its letter or after it."""
    if _is_ascii(ids):
        return ids
    return pa.array([unicodedata.normalize("NFC", name) for name in ids.to_pylist()], TEXT)


def positions_in(ids: pa.Array, known: pa.Array) -> np.ndarray:
    """Where each id is among the known ones, or -1."""
    if len(known) >= MANY and (numbers := whole_numbers(known)) is not None:
        wanted = whole_numbers(ids) if len(ids) >= MANY else None
        if wanted is not None and (size := max(numbers.max(), wanted.max()) + 1) < 4 * len(known):
            places = np.full(size, -1, np.int32)
            np.maximum.at(places, numbers, np.arange(len(known), 0, -1, dtype=np.int32))  # The first one wins.
            return np.where((found := places[wanted]) < 0, found, len(known) - found)
    if len(ids) == 1:
        return np.array([pc.index(comparable(known), comparable(ids)[0].as_py()).as_py()], np.int32)
    return pc.index_in(comparable(ids), comparable(known)).fill_null(-1).to_numpy()


def natural_order(ids: pa.Array) -> np.ndarray:
    """The indices that sort ids: numbers by value, and then text, with n2 before n10."""
    if (numbers := whole_numbers(ids)) is not None:
        return np.argsort(numbers, kind="stable")
    parts = pc.extract_regex(ids, r"(?s)^(?P<prefix>\D*)0*(?P<digits>\d*)")
    keys = {
        "value": pc.if_else(matches(ids, NUMBER), ids, "inf").cast(pa.float64()),
        "prefix": parts.field("prefix"),
        "n_digits": pc.binary_length(parts.field("digits")),
        "digits": parts.field("digits"),
        "id": ids,
    }
    return pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy().astype(np.intp)


def merge_spellings(ids: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids in natural order, and where each given one is among them. The shortest spelling stays."""
    if (numbers := whole_numbers(ids)) is not None:
        distinct, rows = np.unique(numbers, return_inverse=True)
        return as_text(distinct), rows.astype(np.int32)
    groups = comparable(ids).dictionary_encode()
    labels, order = groups.indices.to_numpy(), natural_order(groups.dictionary)
    rows = np.argsort(order).astype(labels.dtype)[labels]
    by_row = np.lexsort((pc.binary_length(ids).to_numpy(), rows))
    return ids.take(by_row[np.diff(rows[by_row], prepend=-1) > 0]), rows


def warn_of_damage(path: Path, ids: pa.Array, unit: str = "node") -> None:
    """Ids are never changed, so point out those that a spreadsheet or a typist may have split or rounded."""
    if whole_numbers(ids) is not None:
        return
    loose = pc.utf8_lower(ids) if _is_ascii(ids) else pc.utf8_lower(pc.utf8_normalize(ids, "NFKD"))
    loose = pc.utf8_ltrim(loose, "0")
    if pc.any(pc.match_substring(loose, ".")).as_py():
        loose = pc.replace_substring_regex(loose, r"\.0*$", "")
    firsts = pc.index_in(loose, loose).to_numpy()
    if (alike := np.flatnonzero(firsts != np.arange(len(ids)))).size:
        first, second = ids.take([firsts[alike[0]], alike[0]]).to_pylist()
        warnings.warn(
            f"{path}: {first!r} and {second!r} are two {unit}s. If they are one, spell them alike.", stacklevel=2
        )
    if len(rounded := ids.filter(matches(ids, r"^\d\.\d+[eE]\+\d+$"))):
        warnings.warn(f"{path}: the id {rounded[0].as_py()!r} looks rounded. Save the column as text.", stacklevel=2)


def _is_ascii(ids: pa.Array) -> bool:
    return pc.all(pc.string_is_ascii(ids), min_count=0).as_py()
