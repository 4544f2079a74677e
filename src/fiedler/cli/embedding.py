"""`fiedler cluster` and `fiedler embed`"""

from typing import Annotated

import typer

import fiedler as fd

from .options import AsJson, Out, WhichLaplacian
from .output import deliver, first_few, note
from .source import GraphSource


def cluster(
    source: GraphSource,
    n_clusters: Annotated[int, typer.Option("-k", "--clusters", min=1, help="How many clusters.")] = 2,
    laplacian: WhichLaplacian = "normalized",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of k-means.")] = 0,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Split the nodes into clusters with few edges between them. 0 is the largest."""
    import numpy as np

    graph = source.graph(out)
    labels = fd.spectral_clustering(graph, n_clusters, laplacian, random_state=seed)
    sizes = np.bincount(labels).tolist()
    note(f"Cluster sizes: {first_few(sizes)}")
    deliver([("id", graph.nodes), ("cluster", labels)], {"n_clusters": len(sizes), "sizes": sizes}, out, as_json)


def embed(
    source: GraphSource,
    n_dimensions: Annotated[int, typer.Option("-k", "--dimensions", min=1, help="How many coordinates.")] = 2,
    laplacian: WhichLaplacian = "normalized",
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Give each node coordinates from the lowest eigenvectors, so that neighbours lie close."""
    graph = source.graph(out)
    points = fd.spectral_embedding(graph, n_dimensions, laplacian)
    table = [("id", graph.nodes), *((f"x{index}", x) for index, x in enumerate(points.T, 1))]
    deliver(table, {"n_nodes": graph.n_nodes, "n_dimensions": n_dimensions}, out, as_json)
