"""Wavelets find the border of a region on the Minnesota road network (David Gleich's data). Needs Matplotlib.

python examples/minnesota.py $FIEDLER_DATA/formats/minnesota.mat wavelets.png
"""

import sys

import numpy as np
import scipy.io
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import fiedler as fd

roads = scipy.io.loadmat(sys.argv[1])
graph = fd.largest_component(fd.Graph(roads["A"]))
places = roads["xy"][graph.nodes]
region = (np.linalg.norm(places - np.median(places, axis=0), axis=1) < 1.3).astype(float)

bank = fd.filters.MexicanHat(n_filters=5)
coefficients = bank.analyze(graph, region)
print(f"Largest reconstruction error: {abs(bank.reconstruct(graph, coefficients) - region).max():.0e}")

source, target, _ = graph.edges
crosses = region[source] != region[target]
border = np.union1d(source[crosses], target[crosses])
share = (coefficients[border, -1] ** 2).sum() / (coefficients[:, -1] ** 2).sum()
print(f"The border has {len(border) / graph.n_nodes:.0%} of the nodes and {share:.0%} of the finest scale's energy.")

figure = Figure(figsize=(12, 8), layout="constrained")
titles = ["signal", "low-pass", "coarsest wavelet", "second wavelet", "third wavelet", "finest wavelet"]
for axes, title, values in zip(figure.subplots(2, 3).flat, titles, [region, *coefficients.T], strict=True):
    axes.add_collection(LineCollection(np.stack([places[source], places[target]], 1), colors="0.7", linewidths=0.5))
    axes.scatter(*places.T, c=values, s=9, cmap="RdBu_r", vmin=-abs(values).max(), vmax=abs(values).max(), zorder=2)
    axes.set_title(title)
    axes.set_axis_off()
figure.savefig(sys.argv[2], dpi=90)
