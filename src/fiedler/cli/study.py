"""`fiedler study`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import fiedler as fd

from .data_source import DataSource
from .options import AsJson
from .progress import progress_bar


def study(
    sources: Annotated[
        list[str], typer.Argument(help="Data sets, such as cora citeseer, or files.", metavar="SOURCE...")
    ],
    models: Annotated[str, typer.Option(help="Model names, separated by commas.")] = "gcn,gat,gmnn",
    runs: Annotated[int, typer.Option(min=2, help="How many seeds to train with.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    nodes: Annotated[Path | None, typer.Option(metavar="FILE", help="The node table, for an edge list.")] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="Its column of classes.")] = None,
    features: Annotated[Path | None, typer.Option(metavar="FILE", help="Node features, if they are apart.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare training on the largest component with training on the whole graph, on the same test nodes."""
    names = list(dict.fromkeys(name.strip().lower() for name in models.split(",")))
    datasets: dict[str, Any] = {
        source: DataSource(source, nodes, label=label, features=features).data() for source in sources
    }
    with progress_bar() as progress:
        task = progress.add_task("studying", total=len(datasets) * len(names) * runs)
        results = {
            source: fd.study(data, names, runs=runs, seed=seed, on_run=lambda _: progress.advance(task))
            for source, data in datasets.items()
        }
    if as_json:
        print(json.dumps({source: result.to_dict() for source, result in results.items()}))
        return
    for source, result in results.items():
        print(f"{source}: the largest component has {result.largest_component:,} of {result.n_nodes:,} nodes.")
        print(f"Accuracy in percent, then paired differences, with 95% intervals over {runs} seeds.")
        for description, *cells in [["", *names], *result.table()]:
            print(
                f"{description:<62}"
                + "".join(f"{cell:>{max(13, len(name) + 2)}}" for cell, name in zip(cells, names, strict=True))
            )
        print()
