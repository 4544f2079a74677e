"""Cases for graphs, files and signal processing. Each maps a graph to our work, and then to its peers' by name."""

import logging
from copy import copy
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pygsp
import scipy.sparse
import scipy.sparse.csgraph as csgraph
import scipy.sparse.linalg as linalg
import sklearn.cluster
import sklearn.manifold
import sklearn.neighbors

import fiedler as fd

from .inputs import labelled, signals

logging.disable(logging.WARNING)
DENSE_NODES = 2000


def fresh(function, graph, *arguments, **options):
    """On a copy of the graph, which has prepared nothing."""
    return lambda: function(copy(graph), *arguments, **options)


def matrix(graph):
    return scipy.sparse.csr_matrix(graph.adjacency)


def eigenpairs(graph, k, normed):
    """SciPy's modes, which may miss copies of a repeated eigenvalue."""
    adjacency, bound = matrix(graph), 2 if normed else 2 * graph.degrees.max()

    def laplacian():
        return csgraph.laplacian(adjacency, normed=normed).tocsc()

    modes = {
        "shift-invert": lambda: linalg.eigsh(laplacian(), k, sigma=-1e-6, tol=1e-8),
        "eigsh": lambda: linalg.eigsh(bound * scipy.sparse.eye(graph.n_nodes) - laplacian(), k, which="LA", tol=1e-8),
    }
    return modes | ({"eigh": lambda: np.linalg.eigh(laplacian().toarray())} if graph.n_nodes < DENSE_NODES else {})


def heat(graph, width, dtype):
    """Both sides already know their Laplacian and its bound."""
    x, theirs = signals(graph, width, dtype).squeeze(), pygsp.graphs.Graph(matrix(graph))
    theirs.estimate_lmax(method="bounds")
    ours = partial(fd.filters.Heat(10 / theirs.lmax).apply, graph, x, degree=30)
    return ours, {"PyGSP": partial(pygsp.filters.Heat(theirs, 10).filter, x, order=30)}


def wavelets(graph):
    x, theirs = signals(graph), pygsp.graphs.Graph(matrix(graph))
    theirs.estimate_lmax(method="bounds")
    ours = partial(fd.filters.MexicanHat(6).analyze, graph, x, degree=30)
    return ours, {"PyGSP": partial(pygsp.filters.MexicanHat(theirs, 6).filter, x, order=30)}


def tikhonov(graph):
    x, adjacency = signals(graph), matrix(graph)

    def direct():
        return linalg.splu((scipy.sparse.eye(graph.n_nodes) + csgraph.laplacian(adjacency)).tocsc()).solve(x)

    return fresh(fd.filters.Tikhonov(1.0).apply, graph, x), {"splu": direct}


def interpolation(graph):
    x, adjacency, known = signals(graph), matrix(graph), np.arange(graph.n_nodes) % 10 == 1
    known[np.unique(fd.components(graph), return_index=True)[1][1:]] = True  # The peer needs one in each component.

    def direct():
        rows = csgraph.laplacian(adjacency).tocsr()[~known]
        return linalg.splu(rows[:, ~known].tocsc()).solve(-rows[:, known] @ x[known])

    return fresh(fd.interpolate, graph, np.where(known[:, None], x, np.nan)), {"splu": direct}


def from_edges(graph):
    source, target, weight = graph.edges

    def by_scipy():
        ids, rows = np.unique(np.concatenate([source, target]), return_inverse=True)
        listed = scipy.sparse.csr_array((weight, rows.reshape(2, -1)), (len(ids), len(ids)))
        return listed.maximum(listed.T)

    return partial(fd.Graph.from_edges, source, target, weight), {"SciPy": by_scipy}


def write_files(graph):
    """edges.csv, nodes.csv and signals.csv, in the working folder."""
    data = labelled(graph)
    fd.to_pandas(graph).to_csv("edges.csv", index=False)
    table = pd.DataFrame(data.features[:, :8].round(4)).add_prefix("x").rename_axis("id")
    table.to_csv("signals.csv")
    table.assign(label=data.labels).to_csv("nodes.csv")


def read_graph(graph):
    write_files(graph)

    def by_pandas():
        table = pd.read_csv("edges.csv", dtype={"source": str, "target": str})
        rows, ids = pd.factorize(pd.concat([table.source, table.target]), sort=True)
        listed = scipy.sparse.csr_array((table.weight, rows.reshape(2, -1)), (len(ids), len(ids)))
        return listed.maximum(listed.T)

    return partial(fd.read_graph, "edges.csv"), {"pandas, SciPy": by_pandas}


def on_files(function, *arguments, **options):
    return lambda graph: write_files(graph) or (partial(function, *arguments, **options), {})


def neighbors(graph):
    points = signals(graph, 3)
    peer = partial(sklearn.neighbors.kneighbors_graph, points, 8, mode="distance")
    return partial(fd.nearest_neighbor_graph, points, 8), {"scikit-learn": lambda: (found := peer()).maximum(found.T)}


def smoothness(graph):
    x, laplacian = signals(graph), graph.laplacian()
    return partial(fd.smoothness, graph, x), {"SciPy": lambda: np.einsum("ij,ij->j", x, laplacian @ x)}


def gradient(graph):
    x, theirs = signals(graph), pygsp.graphs.Graph(matrix(graph))
    theirs.compute_differential_operator()
    return partial(fd.gradient, graph, x), {"PyGSP": partial(theirs.grad, x)}


def largest(adjacency):
    labels = csgraph.connected_components(adjacency)[1]
    inside = labels == np.bincount(labels).argmax()
    return adjacency[inside][:, inside]


def alone(function, *arguments, **options):
    return lambda graph: (fresh(function, graph, *arguments, **options), {})


def beside(function, name, peer, *arguments, **options):
    """The peer is given the adjacency matrix."""
    return lambda graph: (fresh(function, graph, *arguments, **options), {name: partial(peer, matrix(graph))})


def on_signals(function):
    return lambda graph: (fresh(function, graph, signals(graph)), {})


CASES = {
    "Graph": lambda graph: (partial(fd.Graph, graph.adjacency), {"PyGSP": partial(pygsp.graphs.Graph, matrix(graph))}),
    "Graph.from_edges": from_edges,
    "Graph.laplacian": beside(
        fd.Graph.laplacian, "SciPy", lambda a: csgraph.laplacian(a, normed=True).tocsr(), "normalized"
    ),
    "nearest_neighbor_graph": neighbors,
    "read_graph": read_graph,
    "read_dataset": on_files(fd.read_dataset, "edges.csv", "nodes.csv", label="label"),
    "convert": on_files(fd.convert, "edges.csv", Path("store"), "nodes.csv", label="label"),
    "to_networkx": beside(fd.to_networkx, "NetworkX", nx.from_scipy_sparse_array),
    "from_networkx": lambda graph: (
        partial(fd.from_networkx, network := fd.to_networkx(graph)),
        {"NetworkX": partial(nx.to_scipy_sparse_array, network)},
    ),
    "to_pandas, from_pandas": alone(lambda graph: fd.from_pandas(fd.to_pandas(graph))),
    "to_pyg, from_pyg": alone(lambda graph: fd.from_pyg(fd.to_pyg(graph))),
    "summarize": alone(fd.summarize),
    "components": beside(fd.components, "SciPy", csgraph.connected_components),
    "components, spectral": alone(fd.components, "spectral"),
    "largest_component": beside(fd.largest_component, "SciPy", largest),
    "eigenvalue_bound": beside(fd.eigenvalue_bound, "PyGSP", lambda a: pygsp.graphs.Graph(a).estimate_lmax()),
    "fourier_basis, 16": lambda graph: (fresh(fd.fourier_basis, graph, 16), eigenpairs(graph, 16, False)),
    "spectral_embedding, 4": lambda graph: (fresh(fd.spectral_embedding, graph, 4), eigenpairs(graph, 5, True)),
    "fiedler_vector": lambda graph: (
        fresh(fd.fiedler_vector, one := fd.largest_component(graph)),
        eigenpairs(one, 2, False),
    ),
    "positional_encoding, 8": alone(fd.positional_encoding, 8),
    "spectral_clustering, 6": beside(
        fd.spectral_clustering, "scikit-learn", partial(sklearn.cluster.spectral_clustering, n_clusters=6), 6
    ),
    "eigenvalue_density": alone(fd.eigenvalue_density),
    "energy_spectrum": on_signals(fd.energy_spectrum),
    "smoothness": smoothness,
    "gradient": gradient,
    "interpolate": interpolation,
    "Heat, 1 signal": partial(heat, width=1, dtype=np.float64),
    "Heat, 7 signals": partial(heat, width=7, dtype=np.float64),
    "Heat, 300, float32": partial(heat, width=300, dtype=np.float32),
    "Tikhonov, to 1e-9": tikhonov,
    "PageRank, to 1e-9": on_signals(fd.filters.PageRank().apply),
    "BandPass, to 1e-9": on_signals(partial(fd.filters.BandPass(0.5, 1.0).apply, laplacian="normalized")),
    "MexicanHat.analyze": wavelets,
    "TightFrame, there and back": on_signals(
        lambda graph, x: (bank := fd.filters.TightFrame()).reconstruct(graph, bank.analyze(graph, x))
    ),
    "graclus, coarsen": alone(lambda graph: fd.coarsen(graph, fd.graclus(graph, 2))),
    "spectral_coarsening": alone(fd.spectral_coarsening),
    "plot.layout": alone(fd.plot.layout),
    "plot.write_report": alone(lambda graph: fd.plot.write_report("report.html", graph)),
}
