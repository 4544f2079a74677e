"""Run the sweep, and write docs/timings.md. Given patterns, it runs the cases that match and leaves the docs alone."""

import multiprocessing
import os
import re
import sys
import tempfile

from ..report import figure, machine, publish, use_default_blas
from . import inputs
from .cases import CASES, measure, prepare

# We may take this long. A peer is stopped once it has taken this many times as long as we did, plus some seconds.
LIMIT, PATIENCE, GRACE = 40, 3, 1


class Worker:
    """A process that can be stopped in the middle of a solver."""

    def __init__(self, folder):
        self.folder, self.pool = folder, None

    def call(self, limit, function, *arguments):
        """The result, or None past the limit."""
        if self.pool is None:
            self.pool = multiprocessing.get_context("spawn").Pool(1, os.chdir, (self.folder,))
        try:
            return self.pool.apply_async(function, arguments).get(limit)
        except multiprocessing.TimeoutError:
            self.pool.terminate()
            self.pool = None
            return None


def cell(worker, case, graph):
    """The text, our seconds and megabytes, and the fastest peer."""
    peers = worker.call(LIMIT, prepare, case, graph)
    try:
        measured = peers is not None and worker.call(LIMIT, measure, None)
    except (ValueError, MemoryError, ArithmeticError) as error:
        print(f"{case} on {graph}: {error}", file=sys.stderr)
        return "refused", None, None, None
    if not measured:
        return f"over {LIMIT} s", None, None, None
    ours, memory = measured
    best, limit = None, PATIENCE * ours + GRACE
    was_stopped = False
    for peer in peers:
        if worker.pool is None:
            worker.call(LIMIT, prepare, case, graph)
        try:
            result = worker.call(2 * limit + 1, measure, peer)
            was_stopped |= result is None
            if result and (best is None or result[0] < limit):
                best, limit = peer, result[0]
        except Exception as error:  # A peer that fails sets no time.
            print(f"{peer} failed at {case} on {graph}: {error!r:.80}", file=sys.stderr)
    ratio = (
        ""
        if not peers
        else f" ({limit / ours:.1f}x)"
        if best
        else f" (over {limit / ours:.0f}x)"
        if was_stopped
        else " (peer fails)"
    )
    return figure(1e3 * ours) + ratio, ours, memory, best


def rows(cases):
    with tempfile.TemporaryDirectory() as folder:
        worker = Worker(folder)
        for case in cases:
            cells = {graph: cell(worker, case, graph) for graph in inputs.GRAPHS}
            (_, small, little, _), (_, large, much, _) = cells[inputs.MEDIUM], cells[inputs.LARGE]
            growth = [f"{large / small:.0f}x", f"{little} to {much}"] if small and large else ["", ""]
            peers = dict.fromkeys(best for *_, best in cells.values() if best)
            yield [f"`{case}`", *(text for text, *_ in cells.values()), *growth, "; ".join(peers)]


if __name__ == "__main__":
    use_default_blas()
    chosen = [case for case in CASES if not sys.argv[1:] or any(re.search(word, case) for word in sys.argv[1:])]
    header = ["Work", *inputs.GRAPHS, "Time, 5k to 50k", "MB", "Fastest peers"]
    note = machine("scipy", "scikit-learn", "pygsp", "torch_geometric")
    publish("timings.md", "sweep", header, rows(chosen), note, write=not sys.argv[1:])
