"""The saved model: a safetensors file with its description as JSON in the metadata. docs/files.md has the layout."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from ..data.atomic import replacing
from .fitted import Fitted, describe, rebuild
from .targets import Classes, Numbers

FORMAT, KEY = 3, "fiedler"
# Format 1 is format 2 for nodes, before recipes had the settings that they have gained since.
READABLE = (1, 2, 3)


class Origin(NamedTuple):
    """The estimator that a model came from. `chosen` names the settings that the user gave."""

    unit: str
    task: str
    random_state: int | None
    chosen: list[str]


def write(path: Path, fitted: Fitted, origin: Origin) -> None:
    target = fitted.target.names.tolist() if isinstance(fitted.target, Classes) else asdict(fitted.target)
    facts, arrays = describe(fitted)
    facts |= {"format": FORMAT, "target": target, **origin._asdict()}
    arrays |= {} if fitted.seen is None else {"seen": fitted.seen}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    content = safetensors.numpy.save(arrays, {KEY: json.dumps(facts)})
    with replacing(path) as draft:
        draft.write_bytes(content)


def read(path: Path) -> tuple[Fitted, Origin]:
    with path.open("rb"):  # For the system's own message if it is missing or a folder.
        pass
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads((file.metadata() or {})[KEY])
            if (version := facts["format"]) in READABLE:
                return _rebuild(facts, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{path} is not a fiedler model, or is truncated or damaged ({error}).") from error
    raise ValueError(f"{path} has the format {version!r}, and this release reads up to {FORMAT}. Upgrade fiedler.")


def _rebuild(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[Fitted, Origin]:
    origin = Origin(facts.get("unit", "node"), facts["task"], facts["random_state"], list(facts["chosen"]))
    builders: dict[str, Any] = {
        "classification": lambda names: Classes(np.array(names)),
        "regression": lambda parts: Numbers(**parts),
    }
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds numbers that are not finite")
    fitted = rebuild(facts, arrays, origin.unit, builders[origin.task](facts["target"]))
    fitted.seen = arrays.get("seen")
    return fitted, origin
