"""`fiedler predict`, and the exports that `train` shares with it."""

import json
import os
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

import fiedler as fd

from .data_source import FeatureSource
from .options import AsJson, Device, Out
from .startup import allow_every_import

Embeddings = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the hidden activations, by id.")]
Attention = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write gat's attention on each edge.")]


def predict(
    source: FeatureSource,
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.fiedler that `train --out` wrote.")],
    out: Out = None,
    own_model: Annotated[
        str | None, typer.Option("--model", metavar="MODULE:CLASS", help="The class of a model of your own.")
    ] = None,
    embeddings: Embeddings = None,
    attention: Attention = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Score a graph with a saved model."""
    from ..data.files import print_table, write_table

    source.check_outputs([out, embeddings, attention], model_file)
    if as_json and out is None:
        raise typer.BadParameter("It prints a summary, so the table needs --out.", param_hint="--json")
    if own_model:
        imported(own_model)
    model = fd.load_model(model_file, device)
    data = source.store() or source.data(model)
    table = prediction_columns(model, data)
    for path, columns in ({out: table} | exports(model, data, embeddings, attention)).items():
        if path is None:
            print_table(columns)
        else:
            write_table(path, columns)
    if as_json:
        print(json.dumps({"model": model.model_, f"n_{data.unit}s": data.n_examples, "out": str(out)}))


def imported(model: str) -> str:
    """A model's name. A class that is given as package.module:Class is imported, and registered under its own."""
    module, colon, name = model.rpartition(":")
    if not colon:
        return model.lower()
    allow_every_import()
    sys.path.append(os.getcwd())  # As for `python -m fiedler`, but after the installed packages.
    try:
        kind = getattr(import_module(module), name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"Cannot import {model} ({error}). Run from its folder, or set PYTHONPATH.") from None
    fd.models.register(name, kind)
    return name


def prediction_columns(model: Any, data: Any, refitted: Any = None) -> Iterator[Any]:
    from ..learn import prediction_blocks

    # The classes True and False are written as pandas and Python spell them, and flags as Arrow does.
    return (
        [
            (name, column.astype(str) if name == "prediction" and column.dtype == bool else column)
            for name, column in block.items()
        ]
        for block in prediction_blocks(model, data, refitted)
    )


def exports(model: Any, data: Any, embeddings: Path | None, attention: Path | None) -> dict[Any, Any]:
    """The columns for each file that was asked for. All are computed before any is written."""
    tables: dict[Any, Any] = {}
    if embeddings:
        columns = [(f"x{number}", column) for number, column in enumerate(model.embed(data).T, 1)]
        tables[embeddings] = [("id", data.ids), *columns]
    if attention and model.unit_ != "node":
        raise ValueError("Only gat has attention weights.")
    if attention:
        tables[attention] = list(model.attention(data).items())
    return tables
