"""What `fiedler train` refuses, in the words of its options."""

from pathlib import Path
from typing import Any

import typer

import fiedler as fd


def check_options(
    data: Any, model: str, largest_component: bool, embeddings: Path | None, attention: Path | None
) -> None:
    if not data.graph.in_memory and (largest_component or embeddings or attention):
        raise ValueError("--largest-component, --embeddings and --attention need the graph in one process's memory.")
    if largest_component and data.unit != "node":
        raise typer.BadParameter("It is for node classification.", param_hint="--largest-component")
    if attention and model != "gat":
        raise typer.BadParameter("Only --model gat has attention weights.", param_hint="--attention")
    if embeddings and model in ("label-propagation", "trees"):
        raise typer.BadParameter(f"The model {model} has no hidden activations.", param_hint="--embeddings")


def check_labels(data: Any) -> None:
    if not data.known.any():
        table = "a table with --nodes, and its" if data.unit == "node" else "their"
        cure = "Convert it again, and give" if isinstance(data, fd.Store) else "Give"
        raise ValueError(f"There are no labels to learn from. {cure} {table} column with --label.")
    if data.task == "classification" and data.n_classes == 1:
        raise ValueError(
            f"Every label is the same, so there is nothing to tell apart. Label some {data.unit}s of another class."
        )
