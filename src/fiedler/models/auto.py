"""The portfolio of `auto`: which models it tries on what kind of data. `learn/auto` runs it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .recipe import Settings

# With fewer labels than this share of the nodes, or this many for a class, the unlabelled nodes have much to add.
FEW_LABELS_SHARE, FEW_LABELS_PER_CLASS = 0.15, 30
# The least adjusted homophily at which smoothing is tried first.
SMOOTH = 0.3
# Up to this many features, depth is cheap, and is often all that there is to gain.
FEW_FEATURES = 32
# Below this much work for a pass through a layer, consistency training can afford four views.
SMALL = 500_000
# A fixed prior on the weights is a penalty that falls with the number of labels.
PRIOR = 0.4
# Up to this many labels, a random forest is cheap, and may beat boosting.
FOREST_LABELS = 4500


@dataclass(frozen=True, kw_only=True)
class AutoSettings(Settings):
    """`time_budget` is in seconds. The result averages at most `max_models` trained models.

    Each of the other settings, if given, is fixed for every network that is tried.
    """

    time_budget: float | None = None
    max_models: int = 6
    hidden: int | None = None
    dropout: float | None = None
    lr: float | None = None
    max_epochs: int | None = None
    early_stopping: bool | None = None

    typical_epochs = 3000

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_below_one("dropout")

    @property
    def fixed(self) -> dict[str, Any]:
        names = "hidden", "dropout", "lr", "max_epochs", "early_stopping"
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class Profile(NamedTuple):
    """All that the portfolio depends on. `smoothness` is None if too few edges join labelled nodes to tell."""

    n_nodes: int
    n_edges: int
    n_labels: int
    n_classes: int  # 0 for regression.
    n_features: int  # 0 if there are none.
    has_word_counts: bool
    smoothness: float | None
    work: int
    in_memory: bool
    judges_by_loss: bool  # Where there is no accuracy, or it says little.

    @property
    def has_few_labels(self) -> bool:
        return self.n_labels < max(FEW_LABELS_SHARE * self.n_nodes, FEW_LABELS_PER_CLASS * self.n_classes)

    @property
    def is_heterophilous(self) -> bool:
        return self.smoothness is not None and self.smoothness < SMOOTH


class Candidate(NamedTuple):
    """One that comes `after` another is tried only if that has earned a good share of the weight so far."""

    description: str
    model: str
    settings: dict[str, Any]
    after: "Candidate | None" = None

    @property
    def is_portable(self) -> bool:
        """Whether it can score a graph without labels."""
        return self.model != "label-propagation" and not self.settings.get("label_input")

    @property
    def is_network(self) -> bool:
        return self.model not in ("label-propagation", "trees")


SPREADING = Candidate("label propagation", "label-propagation", {"tol": 1e-4})
TREES = Candidate("boosted trees on filtered features", "trees", {})
FOREST = Candidate("a random forest on filtered features", "trees", {"averaged": True})


def without_validation(profile: Profile) -> list[Candidate]:
    """With too few labels to check anything by, the published recipe is the safest. The first gets all the weight."""
    if profile.n_features:
        return [Candidate("a GCN", "gcn", {})]
    return [SPREADING, TREES] if profile.in_memory else [TREES]


def portfolio(profile: Profile) -> list[Candidate]:
    """The cheapest first. They set the loss that a costly network must be on course to beat."""
    if not profile.in_memory:  # Only this network trains in mini-batches there.
        return [TREES, Candidate("an MLP with a learned filter", "polynomial", {})][: 1 + bool(profile.n_features)]
    is_narrow = profile.n_features <= FEW_FEATURES
    dropout = 0.1 if is_narrow or not profile.n_classes else 0.5
    shared: dict[str, Any] = {"hidden": 64, "bias": True, "decay_on": "all", "dropout": dropout}
    shared |= {"weight_decay": min(PRIOR / profile.n_labels, 3e-3), "patience": 80, "max_epochs": 400}
    shared |= {"stopping": "loss-patience" if is_narrow or profile.judges_by_loss else "accuracy-patience"}
    shared |= {"feature_scaling": "unit" if profile.has_word_counts else "auto"}

    def network(description: str, model: str, after: Candidate | None = None, **changes: Any) -> Candidate:
        return Candidate(description, model, shared | changes, after)

    mlp = network("an MLP that ignores the graph", "mlp")
    trees = [TREES, FOREST] if profile.n_labels <= FOREST_LABELS else [TREES]
    if not profile.n_edges:
        return [*trees, mlp] if profile.n_features else trees
    residual: dict[str, Any] = {"propagation": "first-order", "residual": True}
    depth: dict[str, Any] = {"layers": 6, "hidden": 32, "lr": 0.02, "max_epochs": 500, "label_input": 0.5}
    deep = network("a residual GCN that also sees its neighbours' labels", "gcn", **residual, **depth)
    if not profile.n_features or (is_narrow and not profile.has_few_labels):
        return [SPREADING, *trees, deep]

    apart = network("a GCN that weighs a node apart from its neighbours", "gcn", propagation="first-order")
    if profile.is_heterophilous or not profile.has_few_labels:
        deeper = network("a residual GCN", "gcn", apart, **residual, layers=3)
        # The neighbours' labels are weak evidence, which is easily overfitted.
        patient = {"weight_decay": min(3 * PRIOR / profile.n_labels, 3e-3), "stopping": "loss-patience"}
        gcn = network("a GCN", "gcn", None, **patient)
        return [*trees, apart, gcn, mlp, deeper] if profile.is_heterophilous else [SPREADING, TREES, apart, deeper]

    consistent: dict[str, Any] = {"consistency": 0.0}
    if profile.n_classes:
        consistent = {"consistency": 2.0, "views": 4 if profile.work < SMALL else 2}
        consistent |= {"stopping": "loss-patience", "patience": 150, "max_epochs": 600}
    # With few labels, which words occur is often steadier than their weights.
    consistent["binarize"], suffix = profile.has_word_counts, ", with consistency training" * bool(profile.n_classes)
    smoothing: dict[str, Any] = {"variant": "grand", "hidden": 32, "degree": 5, "dropout": 0.1 if is_narrow else 0.6}
    smooth = network(f"an MLP on features smoothed over 5 hops{suffix}", "polynomial", **smoothing, **consistent)
    steady = network(f"a GCN with heavy dropout{suffix}", "gcn", **consistent, dropout=0.3 if is_narrow else 0.8)
    # A few labels are too few for trees to find which of many words matter.
    cheap = [SPREADING] if profile.has_word_counts else [SPREADING, TREES]
    return [*cheap, smooth, steady, *([apart, mlp] if is_narrow or profile.smoothness is None else [])]
