"""The state of training on disk, from which a job that was stopped goes on to the same result.

A fit is a fixed sequence of stages, each one run of the training loop, and each has a file. A resumed fit
goes through the same sequence, and a stage that finds its file takes up from there.
"""

import json
import time
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
import scipy.sparse

from ...data.atomic import replacing
from ...kernels.devices import to_host
from .optimizer import Snapshot
from .stopping import Record

FORMAT, KEY = 1, "fiedler checkpoint"
EVERY_SECONDS = 30.0


class State(NamedTuple):
    """Where a stage is. `best` has the weights that the stopping rule has kept so far."""

    records: list[Record]
    current: Snapshot
    best: Snapshot | None
    generator: np.ndarray
    finished: bool


class Checkpoints:
    """The folder of one fit. `identity` is JSON that tells this fit from any other."""

    def __init__(self, folder: Path, identity: dict[str, Any], every: float = EVERY_SECONDS) -> None:
        self.folder, self.identity, self.every = folder, json.loads(json.dumps(identity)), every
        self._stage, self._saved_at = 0, time.monotonic()

    def next_stage(self) -> State | None:
        """Begin a stage. Returns its state, if it was begun before."""
        self._stage += 1
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self._path.exists():
            return None
        try:
            with safetensors.safe_open(self._path, "numpy") as file:
                facts = json.loads((file.metadata() or {})[KEY])
                arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
            if facts["format"] != FORMAT or facts["checksum"] != checksum(*arrays.values()):
                raise ValueError("its format or its checksum is wrong")
            changed = [name for name, value in self.identity.items() if facts["identity"].get(name) != value]
            current, best = (_snapshot(name, facts, arrays) for name in ("current", "best"))
            state = State(facts["records"], current, best, arrays["generator"], facts["finished"])
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{self._path} is damaged ({error}). Delete the folder to start again.") from error
        if changed:
            raise ValueError(
                f"The checkpoints in {self.folder} are of a job that differs in its {' and '.join(changed)}. "
                "Give another folder, or delete that one to start again."
            )
        return state

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.every

    def save(self, state: State) -> None:
        facts: dict[str, Any] = {"format": FORMAT, "identity": self.identity}
        facts |= {"records": state.records, "finished": state.finished}
        arrays = {"generator": state.generator}
        for name, snapshot in (("current", state.current), ("best", state.best)):
            facts[name] = snapshot and snapshot[0]
            blocks = map(to_host, snapshot[1] if snapshot else ())
            arrays |= {f"{name}.{place:04}": block for place, block in enumerate(blocks)}
        facts["checksum"] = checksum(*(arrays[name] for name in sorted(arrays)))
        with replacing(self._path) as draft:
            draft.write_bytes(safetensors.numpy.save(arrays, {KEY: json.dumps(facts)}))
        self._saved_at = time.monotonic()

    @property
    def _path(self) -> Path:
        return self.folder / f"stage-{self._stage}.safetensors"


def checksum(*arrays: Any) -> int:
    """Of dense or sparse arrays, or None."""
    total = 0
    for array in (one for one in arrays if one is not None):
        for part in (array.indptr, array.indices, array.data) if scipy.sparse.issparse(array) else (array,):
            total = zlib.crc32(np.ascontiguousarray(part).data, total)
    return total


def _snapshot(name: str, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    blocks = [block for key, block in arrays.items() if key.startswith(f"{name}.")]
    return None if facts[name] is None else (int(facts[name]), blocks)
