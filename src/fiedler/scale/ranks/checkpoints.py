"""The ranks' state is the same on all, so rank 0 alone keeps it. They need no shared folder."""

from typing import Any

import numpy as np

from ...learn.training.checkpoints import Checkpoints, State
from . import group


class SharedCheckpoints(Checkpoints):
    def __init__(self, local: Checkpoints) -> None:
        super().__init__(local.folder, local.identity, local.every)
        self._is_keeper = group.place()[0] == 0

    def next_stage(self) -> State | None:
        own = super().next_stage() if self._is_keeper else None
        if (facts := group.from_each(own and (own.records, own.finished))[0]) is None:
            return None
        (generator,) = _from_first(own and (0, [own.generator]))[1]
        return State(facts[0], _from_first(own and own.current), _from_first(own and own.best), generator, facts[1])

    def is_due(self) -> bool:
        return self._is_keeper and super().is_due()

    def save(self, state: State) -> None:
        if self._is_keeper:
            super().save(state)


def _from_first(snapshot: Any) -> Any:
    """Rank 0's count and arrays, or its None."""
    outline = group.from_each(snapshot and (snapshot[0], [(one.shape, one.dtype.name) for one in snapshot[1]]))[0]
    if outline is None:
        return None
    blocks = [np.array(one) for one in snapshot[1]] if snapshot else [np.empty(*form) for form in outline[1]]
    return outline[0], [group.spread(block) for block in blocks]
