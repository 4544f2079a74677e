"""What an assessment finds."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...nn.bridge import on_the_cpu
from ..training.stopping import Record

WITHOUT, GUESSES = "features only", ("majority", "mean")
# A gain in skill that is surely below the first is none, and one below the second is too small to count.
NEGLIGIBLE, LEAST = 0.02, 0.005
# These say little about a rare class.
LAST = "accuracy", "macro_f1"


class Gain(NamedTuple):
    """How far a model's skill is above the `base` of another's on the same examples, with its 95% interval.

    Skill is the share of a guess's loss that a model removes. The other model's loss would be no scale: it may be 0.
    """

    mean: float
    low: float
    high: float
    base: float

    @classmethod
    def of(cls, errors: np.ndarray, others: np.ndarray, guesses: np.ndarray) -> "Gain":
        scale, n = guesses.mean() or 1, len(errors)
        gains, room = (others - errors) / scale, float(others.mean() / scale)
        mean = float(gains.mean())
        # The delta method for a ratio: a few examples of a rare class make both the gain and the scale.
        spread = (gains - mean * guesses / scale).std(ddof=1) if n > 1 else 1e9
        margin = stdtrit(max(n - 1, 1), 0.975) * spread / np.sqrt(n)
        return cls(mean, float(mean - margin), float(min(mean + margin, max(room, mean))), 1 - room)

    @property
    def is_real(self) -> bool | None:
        """None if the examples cannot tell."""
        return True if self.low > 0 and self.mean > LEAST else False if self.high < NEGLIGIBLE else None


@dataclass(frozen=True)
class Results:
    """What `assess` found. `metrics` has a row for the model and each baseline, on the `n_scored` examples of `split`.

    Attributes
    ----------
    summary, verdict, next_steps : in words, the score, whether the graph helps, and what to do
    headline : the metric that says most about this data
    beaten_by : the baselines that are better. The verdict then opens with the `defeat`, before the `graph_finding`
    graph_helps : True, False, or None if the data cannot tell
    graph_gain : the `mean` gain over the `base` skill without edges, and its 95% interval from `low` to `high`
        Skill is 0 for a guess and 1 for perfect predictions.
    threshold : the probability from which a rare class, or each of several labels, is predicted
    top, precision_recall : for a `rare_class`, its precision, recall and lift among the k likeliest, and its curve
    by_label : for several labels, the count and scores of each, commonest first
    true_and_predicted : for numbers, a sample of both

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> results = fd.assess(fd.NodeClassifier("label-propagation").fit(data), data)
    >>> results.headline, max(results.drivers, key=results.drivers.get)
    ('accuracy', "neighbours' labels")
    """

    model: str
    task: str
    unit: str
    split: str
    n_scored: int
    history: list[Record] = field(default_factory=list, repr=False)
    explanation: str | None = None
    summary: str = "No labels were held out, so there is nothing to score."
    defeat: str = ""
    graph_finding: str = ""
    next_steps: list[str] = field(default_factory=list)
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    headline: str = ""
    graph_gain: Gain | None = None
    beaten_by: list[str] = field(default_factory=list)
    by_component_size: list[dict[str, Any]] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    confusion: np.ndarray | None = None
    rare_class: str | None = None
    threshold: float | None = None
    top: list[dict[str, float]] = field(default_factory=list)
    precision_recall: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    by_label: list[dict[str, Any]] = field(default_factory=list, repr=False)
    true_and_predicted: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    _find_drivers: Callable[[], dict[str, float]] = field(default=dict, repr=False, compare=False)

    @property
    def verdict(self) -> str:
        return f"{self.defeat} {self.graph_finding}".strip() or self.summary

    @property
    def graph_helps(self) -> bool | None:
        return None if self.graph_gain is None else self.graph_gain.is_real

    @cached_property
    def drivers(self) -> dict[str, float]:
        """For nodes, the share of the predictions that each kind of evidence drove. It takes some seconds."""
        with on_the_cpu(), warnings.catch_warnings(action="ignore"):
            return self._find_drivers()

    @property
    def metric_names(self) -> list[str]:
        """The headline comes first. For a rare class, accuracy comes last."""
        names = self.metrics.get(self.model, ())
        return sorted(names, key=lambda name: (name != self.headline) + (self.rare_class is not None and name in LAST))

    @property
    def size_metric(self) -> str:
        """That of `by_component_size`. A correlation within a few nodes would say nothing."""
        return "rmse" if "rmse" in self.metric_names else self.headline

    def to_dict(self) -> dict[str, Any]:
        """The scores, in a form for JSON."""
        names = ["split", "n_scored", "metrics", "headline", "by_component_size", "summary", "verdict", "next_steps"]
        names += ["explanation", "graph_helps", "beaten_by", *["rare_class", "threshold", "top"] * bool(self.top)]
        names += ["threshold", "by_label"] * bool(self.by_label)
        gain = self.graph_gain and self.graph_gain._asdict()
        return {name: getattr(self, name) for name in names} | {"graph_gain": gain}
