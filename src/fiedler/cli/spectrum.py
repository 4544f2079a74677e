"""`fiedler spectrum` and `fiedler components`"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

import fiedler as fd

from .options import AsJson, Device, WhichLaplacian
from .output import first_few, save
from .source import GraphSource

DEFAULT_K = 10


def spectrum(
    source: GraphSource,
    k: Annotated[int | None, typer.Option("-k", min=1, help=f"How many. By default up to {DEFAULT_K}.")] = None,
    laplacian: WhichLaplacian = "combinatorial",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the eigenvectors here, by id.")] = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Find the Laplacian's lowest eigenvalues and their eigenvectors."""
    graph = source.graph(out)
    basis = fd.fourier_basis(graph, k or min(DEFAULT_K, graph.n_nodes), laplacian, device=device)
    if out is not None:
        save([("id", graph.nodes), *((f"u{index}", u) for index, u in enumerate(basis.eigenvectors.T))], out)
    if as_json:
        print(json.dumps({"laplacian": laplacian, "eigenvalues": basis.eigenvalues.tolist()}))
        return
    for index, eigenvalue in enumerate(basis.eigenvalues):
        print(f"{index:>5}  {eigenvalue:.8g}")


def components(
    source: GraphSource,
    method: Annotated[
        Literal["traversal", "spectral"],
        typer.Option(case_sensitive=False, help="spectral reads them from the Laplacian's null space, more slowly."),
    ] = "traversal",
    largest: Annotated[bool, typer.Option("--largest", help="Write the largest component's edges instead.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each node's component here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the connected components. 0 is the largest."""
    import numpy as np

    from ..data.files import edge_columns
    from ..kernels.blocks import stretches
    from ..scale.store.graph import StoredGraph

    if largest and out is None:
        raise typer.BadParameter("Say where to write the edges, with --out FILE.", param_hint="--largest")
    if method == "spectral":
        source.refuse_store("--method spectral")
    graph = source.graph(out, or_store=True)
    labels = fd.components(graph, method)
    if out is not None and isinstance(graph, StoredGraph):
        by_id = ([("id", graph.ids[rows]), ("component", labels[rows])] for rows in stretches(len(labels), 64))
        save(graph.edge_blocks(labels == 0) if largest else by_id, out)
    elif out is not None:
        save(
            edge_columns(graph.subgraph(labels == 0)) if largest else [("id", graph.nodes), ("component", labels)], out
        )
    sizes = np.bincount(labels).tolist()
    if as_json:
        print(json.dumps({"n_components": len(sizes), "largest_component": max(sizes, default=0), "sizes": sizes}))
    else:
        print(f"{'components':<12}{len(sizes):,}\n{'sizes':<12}{first_few(sizes)}")
