"""Charts of a model's training and of its mistakes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .style import BLUE, INK, ORANGE, Panels, dress, panels, shorten

MAX_COUNTED_CLASSES, MAX_NAMED_CLASSES = 15, 40


def training(history: Sequence[Mapping[str, float]], *, score: str = "accuracy", ax: Panels = None) -> Figure:
    """Two panels, of the loss and the score in each epoch of a model's `history_`. `score` names the second.

    Examples
    --------
    >>> import fiedler as fd
    >>> history = [{"epoch": n, "train_loss": 1 / n, "train_accuracy": 1 - 1 / n} for n in range(1, 9)]
    >>> [panel.get_ylabel() for panel in fd.plot.training(history).axes]
    ['loss', 'accuracy']
    """
    if len(history) == 0:
        raise ValueError("The history is empty: the model was not trained in epochs.")
    figure, axes = panels(ax, 2, (4.8, 3.2))
    epochs = [record["epoch"] for record in history]
    for panel, key, label in zip(axes, ["loss", "accuracy"], ["loss", score], strict=True):
        for split, name, color in [("train", "training", BLUE), ("val", "validation", ORANGE)]:
            values = np.array([record.get(f"{split}_{key}", np.nan) for record in history], float)
            if np.isfinite(values).any():
                panel.plot(epochs, values, "o" if len(epochs) == 1 else "-", color=color, label=name)
        if panel.lines:
            panel.legend(frameon=False, fontsize=9)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        dress(panel, "epoch", label)
        panel.yaxis.label.set_parse_math(False)
    return figure


def confusion(counts: ArrayLike, classes: Sequence[str] | None = None, *, ax: Axes | None = None) -> Figure:
    """A square matrix of counts, true class by predicted class. Each cell is shaded by its share of its row.

    Examples
    --------
    >>> import fiedler as fd
    >>> [text.get_text() for text in fd.plot.confusion([[8, 2], [1, 9]], ["no", "yes"]).axes[0].texts]
    ['8', '2', '1', '9']
    """
    matrix = np.asarray(counts)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise ValueError(f"A confusion matrix is square, but this has shape {matrix.shape}.")
    n = len(matrix)
    names = [shorten(name) for name in (range(n) if classes is None else classes)]
    if len(names) != n:
        raise ValueError(f"There are {len(names)} class names for a matrix of {n} rows.")
    side = min(3.5 + 0.3 * n, 10)
    figure, [ax] = panels(ax, size=(side, side))
    shares = row_shares(matrix)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if n <= MAX_NAMED_CLASSES:
        ax.set_xticks(range(n), names, parse_math=False, rotation=40, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(n), names, parse_math=False)
    if n <= MAX_COUNTED_CLASSES:
        for (row, column), count in np.ndenumerate(matrix):
            color = "white" if shares[row, column] > 0.55 else INK
            ax.text(column, row, f"{count:,.10g}", ha="center", va="center", size=9, color=color)
    dress(ax, "predicted", "true")
    ax.grid(False)
    return figure


def row_shares(matrix: np.ndarray) -> np.ndarray:
    totals = matrix.sum(axis=1, keepdims=True)
    return matrix / np.where(totals > 0, totals, 1)
