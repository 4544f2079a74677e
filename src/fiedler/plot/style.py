"""Colours and empty axes. Nothing here touches pyplot or Matplotlib's global settings."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..data.tails import tail_of

PALETTE = ("#2f6fb7", "#ee8a2b", "#2fa37c", "#d5485a", "#8b62c4", "#4dbbdc", "#d9b92c", "#e384bd", "#8a5a3c", "#8fbf45")
BLUE, ORANGE = PALETTE[:2]
INK, OTHER, UNKNOWN = "#39434f", "#77818d", "#cdd2d8"
MAX_NAME = 28

Panels = Axes | Sequence[Axes] | np.ndarray | None


class Key(NamedTuple):
    """One entry of a legend."""

    name: str
    color: str
    n_nodes: int


def panels(ax: Panels, count: int = 1, size: tuple[float, float] = (5.6, 3.4)) -> tuple[Figure, list[Axes]]:
    """The caller's axes, or those of a new figure, each of this size in inches."""
    if ax is None:
        rows = -(-count // 4)
        columns = -(-count // rows)
        figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    given = list(np.ravel(np.array(ax, object)))
    if len(given) != count:
        raise ValueError(f"This plot has {count} panels, so ax must hold {count} axes, not {len(given)}.")
    return cast(Figure, given[0].get_figure(root=True)), given


def dress(ax: Axes, x_label: str, y_label: str) -> None:
    ax.set_xlabel(x_label, color=INK)
    ax.set_ylabel(y_label, color=INK)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(UNKNOWN)
    ax.tick_params(color=UNKNOWN, labelcolor=INK, labelsize=9)
    ax.grid(axis="y", color="#eceef1")
    ax.set_axisbelow(True)


def legend(ax: Axes, handles: list, names: Sequence[str], outside: bool = False) -> None:
    """Names are shown as written: `$` starts no formula, and `_` hides no entry."""
    box = ax.legend(
        handles,
        ["name"] * len(handles),
        frameon=False,
        fontsize=9,
        loc="center left" if outside else "best",
        bbox_to_anchor=(1, 0.5) if outside else None,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=shorten(name), parse_math=False)


def shorten(name: object, length: int = MAX_NAME) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def linear_width(values: np.ndarray) -> float | None:
    """For values with a heavy tail, the power of ten beyond which a scale should be logarithmic."""
    known = values[np.isfinite(values)]
    return (
        float(10 ** np.floor(np.log10(np.quantile(abs(known[known != 0]), 0.05))))
        if len(known) and tail_of(known)
        else None
    )


def class_colors(codes: np.ndarray, names: Sequence[str] | None = None) -> tuple[np.ndarray, list[Key]]:
    """A colour for each node, and the legend. The commonest classes get their own, and -1 is unknown."""
    classes, members, counts = np.unique(codes, return_inverse=True, return_counts=True)
    known = np.flatnonzero(classes >= 0)
    colors = np.where(classes >= 0, OTHER, UNKNOWN)
    shown = np.sort(known[np.argsort(-counts[known], kind="stable")[: len(PALETTE)]])
    colors[shown] = PALETTE[: len(shown)]
    keys = [Key(str(classes[i] if names is None else names[classes[i]]), str(colors[i]), counts[i]) for i in shown]
    for name, color in [(f"{len(known) - len(shown):,} more", OTHER), ("unknown", UNKNOWN)]:
        if n_nodes := counts[colors == color].sum():
            keys.append(Key(name, color, n_nodes))
    return colors[members], keys
