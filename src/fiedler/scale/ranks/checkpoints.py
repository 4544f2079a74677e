"""The ranks' state is the same on all, so rank 0 alone keeps it. They need no shared folder."""

import numpy as np

from ...learn.model_file import Arrays, Facts
from ...learn.training.checkpoints import Checkpoints, State
from . import group


class SharedCheckpoints(Checkpoints):
    def __init__(self, local: Checkpoints) -> None:
        super().__init__(local.folder, local.identity, local.every)
        self._is_keeper = group.place()[0] == 0

    def _read(self) -> tuple[Facts, Arrays]:
        facts, own = super()._read() if self._is_keeper else ({}, {})
        facts, forms = group.from_each((facts, {name: (one.shape, one.dtype.name) for name, one in own.items()}))[0]
        return facts, {name: group.spread(np.array(own[name]) if own else np.empty(*forms[name])) for name in forms}

    def save(self, state: State) -> None:
        if self._is_keeper:
            super().save(state)

    def is_due(self) -> bool:
        return self._is_keeper and super().is_due()
