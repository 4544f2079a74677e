"""Timing, and writing a table between its markers in a page of the docs."""

import os
import platform
import re
import statistics
import sys
import time
from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def use_default_blas():
    """Start again without OPENBLAS_* variables, which can pin NumPy to a slower kernel."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    if len(environment) < len(os.environ):
        os.execve(sys.executable, sys.orig_argv, environment)


def seconds(work):
    time.sleep(0.15)  # The idle threads of whatever ran last spin for a while, and would take a core.
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race(contenders, rounds=5, budget=3.0):
    """Each one's median time. They take turns, and one drops out once it has used its budget of seconds."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            if sum(times[name]) < budget:
                times[name].append(seconds(work))
    return {name: statistics.median(values) for name, values in times.items()}


def figure(value):
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def machine(*packages):
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    return f"Measured on {os.cpu_count()} cores of {model[1] if model else platform.machine()}, with {versions}."


def publish(page, name, header, rows, note="", write=True):
    """Print each row as it is measured, then put the table between `<!-- name -->` and `<!-- end -->`."""
    lines = []
    for row in (header, ["---"] * len(header)), rows:
        for cells in row:
            lines.append(f"| {' | '.join(map(str, cells))} |")
            print(lines[-1], flush=True)
    if write:
        path, table = DOCS / page, "\n".join([*lines, "", note]).strip()
        marked = f"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
        text, found = re.subn(marked, lambda _: table + "\n", path.read_text(encoding="utf-8"), count=1)
        if found != 1:
            raise ValueError(f"{path} must have one place for the table {name!r}.")
        path.write_text(text, encoding="utf-8")
