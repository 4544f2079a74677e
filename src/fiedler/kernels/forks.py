"""GNU OpenMP hangs or kills a forked child that uses the threads of its parent, so a child works on one thread."""

import os
import sys

is_child = False


def _after_fork() -> None:
    global is_child
    is_child = True
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
