"""`fiedler convert`"""

import json
from pathlib import Path
from typing import Annotated

import typer

import fiedler as fd

from .data_source import DataSource
from .options import AsJson
from .output import note


def convert(
    source: DataSource,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Write the store here. DIR is then a SOURCE.")],
    seed: Annotated[int, typer.Option(min=0, help="The seed of the split, if one is drawn.")] = 0,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Encode the features as this saved model does, for `predict`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a graph with its features and labels as a store on disk, for graphs larger than memory."""
    fitted = None if model is None else fd.load_model(model)
    if fitted is not None and fitted.unit_ != "node":
        raise ValueError(f"{model} classifies {fitted.unit_}s, but a store is for the nodes of one graph.")
    store = source.convert(out, seed, fitted)
    n_nodes, n_edges, n_features = store.graph.n_nodes, store.graph.n_edges, store.n_features
    note(f"Wrote {n_nodes:,} nodes, {n_edges:,} edges and {n_features:,} features to {out}")
    if as_json:
        print(json.dumps({"store": str(out), "n_nodes": n_nodes, "n_edges": n_edges, "n_features": n_features}))
