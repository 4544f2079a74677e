"""The state of training on disk, from which a job that was stopped goes on to the same result.

A fit is a fixed sequence of stages, each one run of the training loop, and each has a file. A resumed fit
goes through the same sequence, and a stage that finds its file takes up from there.
"""

import json
import time
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.scaling import Features
from ...kernels.devices import to_host
from .. import model_file
from ..model_file import Arrays, Facts
from .optimizer import Snapshot
from .stopping import Record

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

    def __init__(self, folder: Path, identity: Facts, every: float = EVERY_SECONDS) -> None:
        self.folder, self.identity, self.every = folder, json.loads(json.dumps(identity)), every
        self._stage, self._saved_at = 0, time.monotonic()

    def next_stage(self) -> State | None:
        """Begin a stage. Returns its state, if it was begun before."""
        self._stage += 1
        facts, arrays = self._read()
        if not facts:
            return None
        current, best = (
            (facts[name], [arrays[key] for key in sorted(arrays) if key.startswith(name)])
            for name in ("current", "best")
        )
        return State(facts["records"], current, best if best[1] else None, arrays["generator"], facts["finished"])

    def _read(self) -> tuple[Facts, Arrays]:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self._path.exists():
            return {}, {}
        try:
            facts, arrays = model_file.load(self._path)
            changed = [name for name, value in self.identity.items() if facts["identity"].get(name) != value]
        except model_file.DAMAGE as error:
            raise ValueError(f"{self._path} is damaged ({error}). Delete the folder to start again.") from error
        if changed:
            raise ValueError(
                f"The checkpoints in {self.folder} are of a job that differs in its {' and '.join(changed)}. "
                "Give another folder, or delete that one to start again."
            )
        return facts, arrays

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.every

    def save(self, state: State) -> None:
        facts: Facts = {"identity": self.identity, "records": state.records, "finished": state.finished}
        arrays = {"generator": state.generator}
        for name, (count, blocks) in (("current", state.current), ("best", state.best or (0, []))):
            facts[name] = count
            arrays |= {f"{name}.{place:04}": to_host(block) for place, block in enumerate(blocks)}
        model_file.write(self._path, facts, arrays)
        self._saved_at = time.monotonic()

    @property
    def _path(self) -> Path:
        return self.folder / f"stage-{self._stage}.safetensors"


def checksum(*arrays: Features | None) -> int:
    total = 0
    for array in (one for one in arrays if one is not None):
        for part in (array,) if isinstance(array, np.ndarray) else (array.indptr, array.indices, array.data):
            total = zlib.crc32(np.ascontiguousarray(part).data, total)
    return total
