"""Redraw the eight figures of Li, Zhou, Yang and Liu's article on the largest connected component.

python examples/article_figures.py FOLDER

Figures 1 to 5 use generated graphs and signals of the article's kind. Figures 6 to 8 need Pubmed, Cora and Citeseer.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse
from matplotlib.figure import Figure

import fiedler as fd

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def grid(rows, columns, size=(4.4, 3.4)):
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def save(figure, number, title):
    figure.suptitle(f"Figure {number}. {title}")
    figure.savefig(folder / f"figure{number}.png", dpi=110)
    print(f"figure{number}.png  {title}")


def compare(cases, points):
    """A column for each graph and signal: on the nodes above, and in the spectrum below."""
    figure, axes = grid(2, len(cases))
    for (above, below), (name, graph, x) in zip(axes.T, cases, strict=True):
        fd.plot.signal(graph, x, points, title=f"{name}: total variation {fd.smoothness(graph, x):.2f}", ax=above)
        fd.plot.spectrum(graph, x, ax=below)
    return figure


sensors, points = fd.generators.sensor(64)
noise = np.random.default_rng(0).normal(size=64)
smooth = fd.filters.Heat(3.0).apply(sensors, noise - noise.mean())
smooth, rough = (x / np.linalg.norm(x) for x in (smooth, noise))

figure, (left, right) = grid(1, 2)
fd.plot.signal(sensors, smooth + rough / 2, points, title="on the nodes", ax=left)
fd.plot.spectrum(sensors, smooth + rough / 2, ax=right)
save(figure, 1, "A signal in the vertex and spectral domains")

few, few_points = fd.generators.sensor(8)
figure, (above, below) = grid(2, 8, (1.9, 2.1))
fd.plot.eigenvectors(fd.generators.path(8), range(8), ax=above)
fd.plot.eigenvectors(few, range(8), few_points, ax=below)
save(figure, 2, "The eigenvectors of a path and of a sensor graph")

save(compare([("smooth", sensors, smooth), ("rough", sensors, rough)], points), 3, "Two signals on one graph")

cases = [(f"{k} neighbours", fd.nearest_neighbor_graph(points, k), smooth) for k in (16, 6, 2)]
save(compare(cases, points), 4, "One signal on three graphs")

other, other_points = fd.generators.sensor(8, random_state=1)
both = fd.Graph(scipy.sparse.block_diag([few.adjacency, other.adjacency]))
figure, axes = grid(1, 3)
fd.plot.spectrum(both, ax=axes[0])
fd.plot.eigenvectors(both, [0, 1], np.vstack([few_points, other_points + np.array([1.2, 0])]), ax=axes[1:])
save(figure, 5, "Two components give two null vectors")

pubmed = fd.datasets.load("pubmed")
figure, (left, right) = grid(1, 2, (6, 5))
fd.plot.signal(pubmed.graph, pubmed.labels, classes=[f"class {c}" for c in range(pubmed.n_classes)], ax=left)
fd.plot.spectrum(pubmed.graph, k=50, ax=right)
save(figure, 6, "Pubmed and its 50 lowest eigenvalues")

for number, name in [(7, "Cora"), (8, "Citeseer")]:
    whole = fd.datasets.load(name.lower())
    classes = [f"class {c}" for c in range(whole.n_classes)]
    figure, axes = grid(1, 2, (6.5, 5.5))
    for ax, data in zip(axes, [whole, fd.largest_component(whole)], strict=True):
        fd.plot.signal(data.graph, data.labels, classes=classes, title=f"{data.graph.n_nodes:,} nodes", ax=ax)
    save(figure, number, f"{name}, whole and its largest component")
