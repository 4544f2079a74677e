"""The ranks' state is the same on all, so rank 0 alone keeps it. They need no shared folder."""

from ...learn.checkpoints import Checkpoints, State
from . import group


class SharedCheckpoints(Checkpoints):
    def __init__(self, local: Checkpoints) -> None:
        super().__init__(local.folder, local.identity, local.every)
        self._is_keeper = group.place()[0] == 0

    def next_stage(self) -> State | None:
        return group.from_each(super().next_stage() if self._is_keeper else None)[0]

    def is_due(self) -> bool:
        return self._is_keeper and super().is_due()

    def save(self, state: State) -> None:
        if self._is_keeper:
            super().save(state)
