"""`fiedler filter` and `fiedler interpolate`"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import fiedler as fd

from . import ranks
from .options import AsJson, Device, Laplacian, Out
from .output import deliver, note
from .source import GraphSource

Signals = Annotated[Path, typer.Option(metavar="FILE", help="A table with an id column and a column for each signal.")]

# Each filter's class in `fd.filters`, its arguments, and how many of them it takes.
FILTERS = {
    "heat": ("Heat", "T", [1]),
    "lowpass": ("LowPass", "CUTOFF[,WIDTH]", [1, 2]),
    "highpass": ("HighPass", "CUTOFF[,WIDTH]", [1, 2]),
    "bandpass": ("BandPass", "LOW,HIGH[,WIDTH]", [2, 3]),
    "tikhonov": ("Tikhonov", "STRENGTH", [1]),
    "pagerank": ("PageRank", "RESTART", [1]),
}
USAGE = ", ".join(f"{name}:{arguments}" for name, (_, arguments, _) in FILTERS.items())


def filter_signals(
    source: GraphSource,
    signals: Signals,
    spec: Annotated[str, typer.Option("--filter", metavar="NAME:VALUES", help=f"One of {USAGE}.")],
    laplacian: Annotated[
        Laplacian | None, typer.Option(case_sensitive=False, help="By default combinatorial; pagerank has its own.")
    ] = None,
    tol: Annotated[float | None, typer.Option(help="The largest error, relative to the signal.")] = None,
    degree: Annotated[int | None, typer.Option(min=0, help="Use a polynomial of this degree instead.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Use the full eigenbasis instead.")] = False,
    out: Out = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Apply a spectral filter to each column of a table, or of an .npy array."""
    import numpy as np

    from ..data.atomic import replacing
    from ..data.files import read_signals

    chosen, is_array = _parse_filter(spec), signals.suffix.lower() == ".npy"
    if exact:
        source.refuse_store("--exact")
        if ranks.are_several():
            raise ValueError("--exact cannot run across ranks. Give --tol or --degree, or use one process.")
    if device != "cpu" and not ranks.are_several():
        source.refuse_store(f"--device {device}")
    if as_json and out is None:
        source.refuse_store("--json without --out")
    source.check_outputs([out] * ranks.is_first(), signals, may_be_array=is_array)
    graph = source.graph(None, or_store=True)
    with graph.workspace():
        table = read_signals(signals, graph, allow_missing=False, decimal=source.decimal)
        apply = partial(ranks.filtered, chosen) if ranks.are_several() else chosen.apply
        filtered = apply(graph, table.values, laplacian=laplacian, tol=tol, degree=degree, exact=exact, device=device)
    if not ranks.is_first():
        return None
    facts = {"filter": spec, "n_nodes": graph.n_nodes, "n_signals": len(table.names)}
    if out is None or out.suffix != ".npy":
        return deliver(table.blocks_with_values(filtered), facts, out, as_json)
    with replacing(out) as draft:
        np.save(draft, filtered)
    note(f"Wrote {len(filtered):,} rows to {out}")
    if as_json:
        print(json.dumps(facts))


def interpolate(source: GraphSource, signals: Signals, out: Out = None, as_json: AsJson = False) -> None:
    """Fill in a table's blanks and missing rows, as smoothly as the graph allows."""
    import numpy as np

    from ..data.files import read_signals

    graph = source.graph(out, signals)
    table = read_signals(signals, graph, decimal=source.decimal)
    filled = fd.interpolate(graph, table.values)
    n_missing, n_unfilled = int(np.isnan(table.values).sum()), int(np.isnan(filled).sum())
    note(f"Filled {n_missing - n_unfilled:,} of {n_missing:,} missing values")
    if n_unfilled:
        note(f"Left {n_unfilled:,} blank, in components with no known value")
    deliver(table.with_values(filled), {"n_filled": n_missing - n_unfilled, "n_unfilled": n_unfilled}, out, as_json)


def _parse_filter(spec: str) -> "fd.filters.Filter":
    name, _, values = spec.partition(":")
    try:
        kind, _, counts = FILTERS[name.strip().lower().replace("-", "")]
        numbers = [float(value) for value in values.split(",")]
    except (KeyError, ValueError):
        numbers, counts = [], []
    if len(numbers) not in counts:
        raise typer.BadParameter(f"Expected one of {USAGE}, not {spec!r}.", param_hint="--filter")
    return getattr(fd.filters, kind)(*numbers)
