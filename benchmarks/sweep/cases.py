"""The cases, and how one is measured in the worker's process."""

import timeit
import warnings
from pathlib import Path

from ..epochs import megabytes
from ..report import seconds
from . import analysis, inputs, learning

CASES = analysis.CASES | learning.CASES
contenders = {}


def prepare(case, graph):
    warnings.simplefilter("ignore")
    ours, peers = CASES[case](inputs.load(graph))
    contenders.clear()
    contenders.update({None: ours, **peers})
    return list(peers)


def measure(name):
    """The least time after a first call, and the megabytes that a call adds at its peak. A very slow call runs once."""
    work = contenders[name]
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    first = seconds(work)
    added = megabytes("VmHWM") - before
    if first > (0.7 if name else 6):
        return first, added
    second = seconds(work)
    return min([second, *timeit.repeat(work, number=1, repeat=min(30, int(0.1 / second)))]), added
