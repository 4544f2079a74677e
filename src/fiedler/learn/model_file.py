"""The saved model: a safetensors file with its description as JSON in the metadata. docs/files.md has the layout."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from ..data.atomic import replacing
from ..models.registry import UnknownModel

Facts = dict[str, Any]  # JSON.
Arrays = dict[str, np.ndarray]
Loaded = TypeVar("Loaded")
FORMAT, KEY = 3, "fiedler"
# Formats 1 and 2 have no checksum, and format 1 is only for nodes.
READABLE = (1, 2, 3)
DAMAGE = safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError, AttributeError


def write(path: Path, facts: Facts, arrays: Arrays) -> None:
    arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    text = json.dumps(facts | {"format": FORMAT})
    content = safetensors.numpy.save(arrays, {KEY: text, "crc32": _checksum(text, arrays)})
    with replacing(path) as draft:
        draft.write_bytes(content)


def load(path: Path) -> tuple[Facts, Arrays]:
    """What `write` was given. A file of an unknown format gives no arrays, and a damaged one raises one of `DAMAGE`."""
    with safetensors.safe_open(path, "numpy") as file:
        facts = json.loads(text := (metadata := file.metadata() or {})[KEY])
        if facts["format"] not in READABLE:
            return facts, {}
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if (facts["format"] > 2 or "crc32" in metadata) and metadata["crc32"] != _checksum(text, arrays):
        raise ValueError("it does not match its checksum")
    return facts, arrays


def read(path: Path, rebuild: Callable[[Facts, Arrays], Loaded]) -> Loaded:
    with path.open("rb"):  # For the system's own message if it is missing or a folder.
        pass
    try:
        facts, arrays = load(path)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds numbers that are not finite")
        if (version := facts["format"]) in READABLE:
            return rebuild({"unit": "node"} | facts, arrays)
    except UnknownModel as error:
        raise ValueError(f"{path}: {error}") from None
    except DAMAGE as error:
        raise ValueError(f"{path} is not a fiedler model, or is truncated or damaged ({error}).") from error
    raise ValueError(f"{path} has the format {version!r}, and this release reads up to {FORMAT}. Upgrade fiedler.")


def _checksum(text: str, arrays: Arrays) -> str:
    total = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(array.tobytes(), zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total))
    return f"{total:08x}"
