"""Numbering the ids of a long list, block by block."""

import secrets
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ...graph.ids import as_text, in_order, text_buffers
from ...kernels.runtime import compiled
from ..tables import Column
from ..tables.limits import MAX_NODES

MAX_LOAD = 0.6
# A whole number below this is its own code, and needs no hashing.
DIRECT = 2**24
# The codes so far, and unless those are all, the ids and their hashes.
Prepared: TypeAlias = tuple[np.ndarray, pa.Array | None, np.ndarray | None]


class Numbering:
    """Gives each distinct id a code. Arrow's own hash table cannot be kept between blocks, and is several times slower.

    An id that is not a small whole number is known by 96 bits of a randomly keyed hash, and its code counts down from
    -1. Among a billion ids, two share those bits with a chance of about one in 10^11.
    """

    def __init__(self) -> None:
        self.present, self.count = np.zeros(DIRECT, bool), 0
        self.seeds = np.array([secrets.randbits(64) for _ in range(2)], np.uint64)
        self.slots = np.zeros((2, 2), np.uint64)  # 64 bits of the hash; then 32 more, and the id's number from 1.
        self.hashed: list[pa.Array] = []

    def prepare(self, column: Column) -> Prepared:
        """The part of the work that any thread may do, in any order."""
        if pa.types.is_integer(column.values.type) and not column.values.null_count:
            numbers = column.values.to_numpy()
            if 0 <= numbers.min(initial=0) <= numbers.max(initial=0) < DIRECT:
                self.present[numbers] = True
                return numbers.astype(np.int32), None, None
        codes, words = np.empty(len(column), np.int32), _words(column.cells)
        if compiled(_read_direct)(*words, self.present, codes):
            return codes, None, None
        # An id that loses its apostrophe here is a formula, and so no whole number.
        words = words if (ids := column.ids()) is column.cells else _words(ids)
        return codes, ids, compiled(_hash)(*words, self.seeds)

    def codes(self, prepared: Prepared) -> np.ndarray:
        codes, ids, keys = prepared
        if ids is None:
            return codes
        if (most := self.count + len(codes)) > MAX_NODES - DIRECT:
            raise ValueError(f"A graph may have {MAX_NODES:,} nodes, and this one comes too near that.")
        if most > MAX_LOAD * len(self.slots):
            self.slots = compiled(_spread)(self.slots, np.zeros((1 << int(most / MAX_LOAD).bit_length(), 2), np.uint64))
        new = compiled(_look_up)(keys, self.slots, self.count, codes)
        self.hashed.append(ids.take(new))
        self.count += len(new)
        return codes

    def finish(self) -> tuple[pa.Array, np.ndarray]:
        """The ids in natural order, and a table in which each code finds its place among them."""
        numbers, self.slots = np.flatnonzero(self.present), self.slots[:0].copy()
        ids, places = as_text(numbers), np.arange(len(numbers))
        if self.count:
            ids, places = in_order(pa.concat_arrays([ids, *self.hashed]))
        rows = np.zeros(numbers.max(initial=0) + 1 + self.count, np.int32)
        rows[numbers], rows[len(rows) - self.count :] = places[: len(numbers)], places[len(numbers) :][::-1]
        return ids, rows


def _words(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each id starts, and the eight bytes that start at each place, as a little-endian number."""
    starts, content = text_buffers(text)
    return starts, np.ndarray(len(content) + 1, "<u8", np.append(content, np.zeros(8, np.uint8)), strides=(1,))


def _read_direct(starts: np.ndarray, words: np.ndarray, present: np.ndarray, codes: np.ndarray) -> bool:
    """Set the codes of small whole numbers, and -1 for the other ids. Returns whether there are none of those."""
    are_all_direct, u = True, np.uint64
    for cell in range(len(codes)):
        word, size = words[u(starts[cell])], starts[cell + 1] - starts[cell]
        # With the last digit in the top byte, neighbouring digits are joined in three steps.
        digits = (word ^ u(0x3030303030303030)) << u(64 - 8 * size & 63)
        value = (digits * u(10) + (digits >> u(8))) & u(0x00FF00FF00FF00FF)
        value = (value * u(100) + (value >> u(16))) & u(0x0000FFFF0000FFFF)
        value = (value * u(10_000) + (value >> u(32))) & u(0xFFFFFFFF)
        are_digits = ((digits + u(0x7676767676767676)) | digits) & u(0x8080808080808080) == 0
        is_plain = (size == 1) | ((size > 1) & (size <= 8) & (word & u(255) != ord("0")))
        if are_digits & is_plain & (value < len(present)):
            codes[cell], present[value] = value, True
        else:
            codes[cell], are_all_direct = -1, False
    return are_all_direct


def _hash(starts: np.ndarray, words: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    keys, u = np.empty((len(starts) - 1, 2), np.uint64), np.uint64
    for cell in range(len(keys)):
        end = starts[cell + 1]
        first, second = seeds[0] + u(end - starts[cell]) * u(0x9E3779B97F4A7C15), seeds[1]
        for place in range(starts[cell], end, 8):
            word = words[u(place)] << u(8 * max(place + 8 - end, 0))
            # Each step can be undone, so the state of 128 bits loses nothing.
            first = (first ^ word) * u(0xBF58476D1CE4E5B9)
            second = (second + (first ^ first >> u(32))) * u(0x94D049BB133111EB)
            second ^= second >> u(29)
            first = (first ^ first >> u(31)) + second
        keys[cell, 0], keys[cell, 1] = first * u(0x2545F4914F6CDD1D), second << u(32)
    return keys


def _look_up(keys: np.ndarray, slots: np.ndarray, count: int, codes: np.ndarray) -> np.ndarray:
    """Fill in the codes that are -1. Returns the cells whose ids are new."""
    new, n_new, u = np.empty(len(keys) + 1, np.int64), 0, np.uint64
    mask, low = u(len(slots) - 1), u(0xFFFFFFFF)
    for cell in range(len(keys)):
        if cell % 256 == 0:  # Independent reads wait for memory together, and leave their slots in the cache.
            total = u(0)
            for ahead in range(cell, min(cell + 256, len(keys))):
                total += slots[keys[ahead, 0] >> u(32) & mask, 1]
            new[-1] = total
        if codes[cell] < 0:
            slot = keys[cell, 0] >> u(32) & mask
            while slots[slot, 1] and (slots[slot, 0] != keys[cell, 0] or slots[slot, 1] & ~low != keys[cell, 1]):
                slot = (slot + u(1)) & mask
            if not slots[slot, 1]:
                new[n_new], n_new = cell, n_new + 1
                slots[slot, 0], slots[slot, 1] = keys[cell, 0], keys[cell, 1] | u(count + n_new)
            codes[cell] = -np.int64(slots[slot, 1] & low)
    return new[:n_new]


def _spread(old: np.ndarray, slots: np.ndarray) -> np.ndarray:
    mask, u = np.uint64(len(slots) - 1), np.uint64
    for entry in range(len(old)):
        if old[entry, 1]:
            slot = old[entry, 0] >> u(32) & mask
            while slots[slot, 1]:
                slot = (slot + u(1)) & mask
            slots[slot, 0], slots[slot, 1] = old[entry, 0], old[entry, 1]
    return slots
