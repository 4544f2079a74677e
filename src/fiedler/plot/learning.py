"""Charts of a model's training and of its mistakes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .style import BLUE, INK, ORANGE, OTHER, Panels, dress, linear_width, panels, shorten

MAX_COUNTED_CLASSES, MAX_NAMED_CLASSES = 15, 40


def training(history: Sequence[Mapping[str, float]], *, score: str | None = None, ax: Panels = None) -> Figure:
    """A panel of the loss in each epoch of a model's `history_`, and one of its score if it has any.

    `score` names the second panel. The epochs of trees are their rounds of boosting.

    Examples
    --------
    >>> import fiedler as fd
    >>> history = [{"epoch": n, "train_loss": 1 / n, "train_accuracy": 1 - 1 / n} for n in range(1, 9)]
    >>> [panel.get_ylabel() for panel in fd.plot.training(history).axes]
    ['loss', 'accuracy']
    """
    if len(history) == 0:
        raise ValueError("The history is empty: the model was not trained in epochs.")
    recorded = [key.partition("_")[2] for key in history[0] if key.startswith(("train_", "val_"))]
    keys = list(dict.fromkeys(["loss", *recorded]))[:2]
    figure, axes = panels(ax, len(keys), (4.8, 3.2))
    epochs = [record["epoch"] for record in history]
    for panel, key in zip(axes, keys, strict=True):
        for split, name, color in [("train", "training", BLUE), ("val", "validation", ORANGE)]:
            values = np.array([record.get(f"{split}_{key}", np.nan) for record in history], float)
            if np.isfinite(values).any():
                panel.plot(epochs, values, "o" if len(epochs) == 1 else "-", color=color, label=name)
        if panel.lines:
            panel.legend(frameon=False, fontsize=9)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        dress(panel, "epoch", key if key == "loss" else score or key.replace("r2", "R²"))
        panel.yaxis.label.set_parse_math(False)
    return figure


def precision_recall(
    precision: ArrayLike, recall: ArrayLike, *, chosen: tuple[float, float] | None = None, ax: Axes | None = None
) -> Figure:
    """The curve of a rare class, beside the precision of flagging at random. `chosen` marks a precision and recall.

    It takes the `precision_recall` of `fd.assess`, or the first two arrays of scikit-learn's `precision_recall_curve`.

    Examples
    --------
    >>> import fiedler as fd
    >>> figure = fd.plot.precision_recall([1, 0.5, 0.67, 0.1], [0.5, 0.5, 1, 1], chosen=(0.67, 1))
    >>> [text.get_text() for text in figure.axes[0].get_legend().texts]
    ['model', 'at random', 'threshold']
    """
    y, x = np.asarray(precision, float), np.asarray(recall, float)
    if x.ndim != 1 or x.shape != y.shape or len(x) == 0:
        raise ValueError(f"precision and recall need a value for each threshold, not shapes {y.shape} and {x.shape}.")
    figure, [ax] = panels(ax, size=(4.8, 4.0))
    order = np.lexsort((-y, x))
    # With steps, the area under the curve is the average precision.
    ax.plot([0, *x[order]], [y[order[0]], *y[order]], drawstyle="steps-pre", color=BLUE, label="model")
    ax.axhline(y[order[-1]], color=OTHER, linestyle="--", linewidth=1, label="at random")
    if chosen is not None:
        ax.plot(chosen[1], chosen[0], "o", color=ORANGE, label="threshold")
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    ax.legend(frameon=False, fontsize=9, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    dress(ax, "recall: the share of the class that is found", "precision: the share of flags that are right")
    return figure


def predicted_against_true(true: np.ndarray, predicted: np.ndarray) -> Figure:
    figure, [ax] = panels(None, size=(4.8, 4.0))
    ax.scatter(true, predicted, 12, BLUE, alpha=float(np.clip(200 / len(true), 0.15, 0.8)), linewidths=0)
    ends = min(true.min(), predicted.min()), max(true.max(), predicted.max())
    if width := linear_width(true):
        ax.set_xscale("symlog", linthresh=width)
        ax.set_yscale("symlog", linthresh=width)
    ax.plot(ends, ends, color=OTHER, linestyle="--", linewidth=1)
    dress(ax, "true", "predicted")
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
