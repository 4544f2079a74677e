"""Ids: how they are spelled, matched, ordered and given back.

Two ids are the same if a table would spell them alike, so 7, 7.0 and "7" match, and "007" does not.
"""

import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

TEXT = pa.large_string()
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# From this many ids on, a table of whole numbers is worth building.
MANY = 10_000


class Ids:
    """Ids that stay packed. A slice, or an array of rows, gives what `graph.nodes` would. `text` has all, for Arrow."""

    def __init__(self, text: pa.Array, are_numbers: bool = False) -> None:
        self.text, self.are_numbers = text, are_numbers

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        chosen = self.text[rows] if isinstance(rows, slice) else self.text.take(rows)
        return chosen.cast(pa.int64()).to_numpy() if self.are_numbers else as_strings(chosen)


def as_ids(values: ArrayLike, what: str) -> np.ndarray:
    """A vector of numbers, or of text."""
    ids = np.asarray(values)
    if ids.ndim != 1:
        raise ValueError(f"{what} must be a flat sequence of ids, but its shape is {ids.shape}.")
    if ids.dtype.kind in "fO" or (ids.dtype.kind == "U" and not isinstance(values, np.ndarray)):
        cells = as_arrow(values)  # It tells a gap from the text "nan".
        if cells.null_count:
            raise ValueError(f"{what} has a missing id at position {pc.index(cells.is_null(), True)}.")
        ids = as_strings(cells) if is_text(cells.type) else cells.to_numpy(zero_copy_only=False)
    # NumPy would round a mixture of signed and unsigned 64-bit integers to floats.
    return ids.astype(np.int64) if ids.dtype == np.uint64 and ids.max(initial=0) < 2**63 else ids


def distinct_ids(nodes: ArrayLike, unit: str = "node") -> np.ndarray:
    """A copy of the ids of all nodes, none of which may repeat."""
    ids = as_ids(nodes, f"{unit}s").copy()
    ordered = np.sort(ids)
    if (repeats := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise ValueError(f"The {unit} id {repeats[:1].tolist()[0]!r} occurs more than once.")
    return ids


def rows_of(
    source: np.ndarray, target: np.ndarray, nodes: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The node ids in row order, which by default is their natural order, and the rows of each edge's ends."""
    given = [ids for ids in (nodes, source, target) if ids is not None and len(ids)]
    if len({ids.dtype.kind in "UST" for ids in given}) > 1:
        raise TypeError("Some ids are text and others are numbers. Convert them all to one or the other.")
    ids, rows = _unique(np.concatenate(given) if given else np.empty(0, np.int64))
    if nodes is not None:
        listed = np.full(len(ids), -1)
        listed[rows[: len(nodes)]] = np.arange(len(nodes))
        if (unknown := ids[listed < 0]).size:
            raise ValueError(
                f"An edge ends at {unknown[:1].tolist()[0]!r}, which is not among the nodes "
                f"({len(unknown):,} such ids in all)."
            )
        ids, rows = nodes, listed[rows[len(nodes) :]]
    return ids, rows[: len(source)], rows[len(source) :]


def _unique(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids in natural order, and where each given one is among them."""
    if ids.dtype.kind == "U":
        distinct, rows = distinct_in_order(pa.array(ids, TEXT))
        return as_strings(distinct), rows
    if ids.dtype.kind == "i" and len(ids) and 0 <= ids.min() <= ids.max() < 4 * len(ids):
        present = np.bincount(ids) > 0  # Small integers need no sort.
        return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[ids]
    return np.unique(ids, return_inverse=True)


def as_arrow(values: Any) -> pa.Array:
    """Any sequence as one Arrow array, with nulls for gaps. A mixture of types becomes text."""
    try:
        values = values.to_arrow() if hasattr(values, "to_arrow") else values
        cells = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Also integers past 64 bits.
        return pa.array([None if pa.array([one], from_pandas=True).null_count else str(one) for one in _safe(values)])
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if pa.types.is_dictionary(cells.type):
        return pa.DictionaryArray.from_arrays(cells.indices, as_arrow(cells.dictionary))
    return cells.cast(TEXT) if is_text(cells.type) else cells


def _safe(values: Any) -> list[Any]:
    """With text in place of whatever is surely no gap."""
    return [one if one is None or type(one).__name__ in ("float", "NAType", "NaTType") else str(one) for one in values]


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), TEXT, pa.string_view())


def as_text(values: Any) -> pa.Array:
    """Values of any type as a table would spell them, with "" for a gap."""
    if isinstance(values, Ids):
        return values.text
    cells = as_arrow(values)
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.dictionary).take(cells.indices).fill_null("")
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, pa.scalar("True", TEXT), pa.scalar("False", TEXT)).fill_null("")
    try:
        text = cells.cast(TEXT)
    except pa.ArrowException:  # Lists, records and raw bytes.
        text = pa.array([None if value is None else str(value) for value in cells.to_pylist()], TEXT)
    if pa.types.is_floating(cells.type):
        # One gap makes pandas hold whole numbers as floats, which must still match the same ids elsewhere.
        numbers = cells.to_numpy(zero_copy_only=False).astype(np.float64)
        whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**53)
        text = pc.if_else(whole, pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(TEXT), text)
        text = pc.if_else(np.isnan(numbers), "", text)
    return pc.utf8_trim_whitespace(text.fill_null("")) if is_text(cells.type) else text.fill_null("")


def as_typed(text: pa.Array, kind: pa.DataType | None = None) -> np.ndarray:
    """Ids as integers if that loses nothing, unless their column's type was text. Floats stay so."""
    if (kind is None or not is_text(kind)) and (numbers := whole_numbers(text)) is not None:
        return numbers
    if kind is not None and pa.types.is_floating(kind) and matches(text, NUMBER).all():
        numbers = text.cast(pa.float64())
        if as_text(numbers).equals(text):
            return numbers.to_numpy()
    return as_strings(text)


def as_strings(text: pa.Array) -> np.ndarray:
    """NumPy's text, where possible without a Python object for each."""
    text = text.cast(TEXT)
    if len(text) < MANY or not _is_ascii(text):
        return np.array(text.to_pylist(), str)
    width = max(pc.max(pc.binary_length(text)).as_py(), 1)
    return text_buffers(pc.ascii_rpad(text, width, "\0"))[1].astype(np.uint32).view(f"U{width}")


def text_buffers(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts, counted from 0 and followed by the end, and the UTF-8 bytes."""
    _, offsets, content = text.buffers()
    starts = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return starts - starts[0] if starts[0] else starts, np.frombuffer(content or b"", np.uint8)[starts[0] : starts[-1]]


def from_buffers(starts: np.ndarray, content: np.ndarray) -> pa.Array:
    """The other way, without a copy."""
    return pa.Array.from_buffers(TEXT, len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(content)])


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """A mask of the cells in which the regular expression is found."""
    return np.array(pc.match_substring_regex(text, pattern))


def whole_numbers(text: pa.Array) -> np.ndarray | None:
    """The ids as int64, if they would be spelled the same way again."""
    starts, content = text_buffers(text)
    if not len(text) or content.max(initial=0) > ord("9") or not np.diff(starts).all():
        return None
    firsts = content[starts[:-1]]
    is_signed = firsts == ord("-")
    leading = content.take(starts[:-1] + is_signed, mode="clip")
    if np.count_nonzero(content < ord("0")) > is_signed.sum() or ((leading == ord("0")) & (np.diff(starts) > 1)).any():
        return None
    try:
        return text.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:  # Past 64 bits.
        return None


def comparable(text: pa.Array) -> pa.Array:
    """Ids in a form in which an accent is the same whether it was typed with its letter or after it."""
    return text if _is_ascii(text) else pa.array([unicodedata.normalize("NFC", one) for one in text.to_pylist()], TEXT)


def _is_ascii(text: pa.Array) -> bool:
    return text_buffers(text)[1].max(initial=0) < 128


def positions_in(text: pa.Array, known: pa.Array) -> np.ndarray:
    """Where each id first is among the known ones, or -1."""
    if min(len(text), len(known)) >= MANY and (numbers := whole_numbers(known)) is not None:
        wanted = whole_numbers(text)
        size = 0 if wanted is None or min(numbers.min(), wanted.min()) < 0 else max(numbers.max(), wanted.max())
        if 0 < size < 4 * len(known):  # A table takes a fraction of the memory of Arrow's hashing.
            places = np.full(size + 1, -1, np.int32)
            np.maximum.at(places, numbers, np.arange(len(known), 0, -1, dtype=np.int32))
            return np.where((found := places[wanted]) < 0, found, len(known) - found)
    if len(text) == 1:
        return np.array([pc.index(comparable(known), comparable(text)[0].as_py()).as_py()], np.int32)
    return np.array(pc.index_in(comparable(text), comparable(known)).fill_null(-1))


def natural_order(text: pa.Array) -> np.ndarray:
    """The indices that sort ids: numbers by value, and then text, with n2 before n10."""
    if (numbers := whole_numbers(text)) is not None:
        return np.argsort(numbers)
    parts = pc.extract_regex(text, r"(?s)^(?P<prefix>\D*)0*(?P<digits>\d*)")
    prefixes, digits = parts.field("prefix").dictionary_encode(), parts.field("digits")
    is_number = matches(text, NUMBER)
    ranks = pc.rank(prefixes.dictionary).to_numpy()[prefixes.indices.to_numpy()]
    # The prefix and the first digits in one number settle most comparisons, which is faster than text.
    leading = pc.ascii_lpad(pc.utf8_slice_codeunits(digits, 0, 7), 1, "0").cast(pa.uint64()).to_numpy()
    n_digits = pc.binary_length(digits).to_numpy().astype(np.uint64)
    first = ranks << 32 | np.minimum(n_digits, 255) << 24 | leading * (n_digits < 255)
    keys = [pc.if_else(is_number, text, "inf").cast(pa.float64())] if is_number.any() else []
    keys += [first, *([n_digits, digits] if n_digits.max(initial=0) > 7 else []), text]
    table = pa.table(keys, names=list(map(str, range(len(keys)))))
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy().astype(np.intp)


def distinct_in_order(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids in natural order, and where each given one is among them."""
    groups = text.dictionary_encode()
    ids, rows = in_order(groups.dictionary)
    return ids, rows[groups.indices.to_numpy()]


def in_order(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The same for distinct spellings. Of two that differ only in how an accent is typed, the shorter stays."""
    plain = comparable(text)
    order, rows = natural_order(plain), np.empty(len(text), np.int32)
    is_new = np.ones(len(text), bool)
    if plain is not text:
        is_new[1:] = np.array(pc.not_equal(plain.take(order[1:]), plain.take(order[:-1])))
        order = order[np.lexsort((pc.binary_length(text).to_numpy()[order], np.cumsum(is_new)))]
    rows[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return text.take(order[is_new]), rows


def hashes(ids: Any) -> np.ndarray:
    """64 bits for each id, which depend on its spelling alone. Splits and saved models rely on them never changing."""
    text, parts = comparable(as_text(ids)), [np.empty(0, np.uint64)]
    for first in range(0, len(text), 2**16):
        starts, content = text_buffers(text[first : first + 2**16])
        places = np.arange(len(content)) - np.repeat(starts[:-1], np.diff(starts))
        sums = np.concatenate([np.zeros(1, np.uint64), mixed(places << 8 | content).cumsum()])
        parts.append(mixed(np.diff(sums[starts])))
    return np.concatenate(parts)


def mixed(numbers: ArrayLike) -> np.ndarray:
    """The output function of SplitMix64, in which each bit of a number changes about half of all bits."""
    bits = np.array(numbers, np.uint64, ndmin=1) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> shift) * np.uint64(factor)
    return bits ^ bits >> 31
