"""Numbering the ids of a file that is read in blocks."""

import secrets

import numpy as np
import pyarrow as pa

from ...data.files.limits import MAX_NODES
from ...data.files.spilling import from_buffers, text_buffers
from ...kernels.runtime import compiled

MAX_LOAD = 0.7


class Numbering:
    """Numbers ids in order of appearance, block by block. Arrow's own hash table cannot be kept between blocks."""

    def __init__(self) -> None:
        self.count, self.seed = 0, secrets.randbits(63)
        self.slots = np.zeros((2, 2), np.int64)  # A key, and its number plus one.
        self.starts, self.content = np.zeros(1, np.int64), np.zeros(0, np.uint8)

    @property
    def ids(self) -> pa.Array:
        return from_buffers(self.starts[: self.count + 1].copy(), self.content[: self.starts[self.count]].copy())

    def number(self, ids: pa.Array) -> np.ndarray:
        starts, content = text_buffers(ids)
        if (most := self.count + len(ids)) > MAX_NODES:
            raise ValueError(f"A store may have {MAX_NODES:,} nodes, and this graph comes too near that.")
        if most > MAX_LOAD * len(self.slots):
            self.slots = compiled(_spread)(self.slots, np.zeros((1 << int(most / MAX_LOAD).bit_length(), 2), np.int64))
        self.starts = _at_least(self.starts, most + 1)
        self.content = _at_least(self.content, self.starts[self.count] + len(content))
        keys = compiled(_keys)(starts, content, self.seed)
        numbers, self.count = compiled(_look_up)(
            keys, starts, content, self.slots, self.starts, self.content, self.count
        )
        return numbers


def _at_least(array: np.ndarray, size: int) -> np.ndarray:
    return array if len(array) >= size else np.pad(array, (0, size * 5 // 4 - len(array)))


def _keys(starts: np.ndarray, content: np.ndarray, seed: int) -> np.ndarray:
    """A whole number has an even key that is its alone, so its text is never compared. Other keys are odd."""
    keys = np.empty(len(starts) - 1, np.int64)
    for cell in range(len(keys)):
        first, end = starts[cell], starts[cell + 1]
        value, digest = np.int64(0), np.int64(seed)
        is_whole = end - first == 1 or (1 < end - first <= 18 and content[first] != ord("0"))
        for place in range(first, end):
            digit = np.int64(content[place]) - 48
            is_whole &= (digit >= 0) & (digit <= 9)
            value, digest = 10 * value + digit, (digest ^ digit ^ (digest >> 29)) * 0x100000001B3
        keys[cell] = ((2 * value) if is_whole else (2 * digest + 1)) * 0x2545F4914F6CDD1D
    return keys


def _look_up(
    keys: np.ndarray,
    starts: np.ndarray,
    content: np.ndarray,
    slots: np.ndarray,
    known_starts: np.ndarray,
    known: np.ndarray,
    count: int,
) -> tuple[np.ndarray, int]:
    numbers, mask = np.empty(len(keys), np.int32), len(slots) - 1
    for cell in range(len(keys)):
        if cell % 64 == 0:  # Independent reads wait for memory together, and leave their slots in the cache.
            for ahead in range(cell, min(cell + 64, len(keys))):
                numbers[ahead] = slots[(keys[ahead] >> 32) & mask, 1]
        key, first, size = keys[cell], starts[cell], starts[cell + 1] - starts[cell]
        slot = (key >> 32) & mask
        while slots[slot, 1]:
            if slots[slot, 0] == key:
                if key % 2 == 0:
                    break
                place = known_starts[slots[slot, 1] - 1]
                is_same = known_starts[slots[slot, 1]] - place == size
                for offset in range(size * is_same):
                    is_same &= known[place + offset] == content[first + offset]
                if is_same:
                    break
            slot = (slot + 1) & mask
        if not slots[slot, 1]:
            place = known_starts[count]
            for offset in range(size):
                known[place + offset] = content[first + offset]
            count += 1
            slots[slot, 0], slots[slot, 1], known_starts[count] = key, count, place + size
        numbers[cell] = slots[slot, 1] - 1
    return numbers, count


def _spread(old: np.ndarray, slots: np.ndarray) -> np.ndarray:
    mask = len(slots) - 1
    for entry in range(len(old)):
        if old[entry, 1]:
            slot = (old[entry, 0] >> 32) & mask
            while slots[slot, 1]:
                slot = (slot + 1) & mask
            slots[slot, 0], slots[slot, 1] = old[entry, 0], old[entry, 1]
    return slots
