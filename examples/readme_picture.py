"""Draw the README's picture from generated graphs: python examples/readme_picture.py docs/picture.png"""

import sys

from matplotlib.figure import Figure

import fiedler as fd

graph = fd.largest_component(fd.generators.block_model([200, 180, 160, 140, 120], 0.04, 0.0006))
mesh, points = fd.generators.sensor(300)
figure = Figure(figsize=(12, 3.7), layout="constrained")
left, middle, right = figure.subplots(1, 3, width_ratios=[1.1, 1, 1])
fd.plot.signal(graph, fd.spectral_clustering(graph, 5), classes="ABCDE", title="Spectral clusters", ax=left)
fd.plot.signal(mesh, fd.fourier_basis(mesh, 4).eigenvectors[:, 3], points, title="An eigenvector", ax=middle)
fd.plot.responses(fd.filters.TightFrame(5), ax=right)
right.set_title("A wavelet frame")
for panel in left, right:
    panel.get_legend().remove()
figure.savefig(sys.argv[1], dpi=85)
