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
# Above this much work for an epoch, about a quarter of a second, only the likeliest models are tried.
LARGE = 10_000_000
# Below this much, consistency training can afford four views.
SMALL = 500_000
# A fixed prior on the weights is a penalty that falls with the number of labels.
PRIOR = 0.4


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

    @property
    def is_large(self) -> bool:
        return self.work > LARGE


class Candidate(NamedTuple):
    """It is tried only if those that it comes `after` have, so far, at least the weight that it `needs`."""

    key: str
    description: str
    model: str
    settings: dict[str, Any]
    after: tuple[str, ...] | None = None
    needs: float = 0.0

    @property
    def is_portable(self) -> bool:
        """Whether it can score a graph without labels."""
        return self.model != "label-propagation"

    @property
    def is_network(self) -> bool:
        return self.is_portable and self.model != "trees"


SPREADING = Candidate("spreading", "label propagation", "label-propagation", {"tol": 1e-4})
TREES = Candidate("trees", "boosted trees on filtered features", "trees", {})


def without_validation(profile: Profile) -> list[Candidate]:
    """With too few labels to check anything by, the published recipe is the safest. The first gets all the weight."""
    if profile.n_features:
        return [Candidate("gcn", "a GCN", "gcn", {})]
    return [SPREADING, TREES] if profile.in_memory else [TREES]


def portfolio(profile: Profile) -> list[Candidate]:
    """The likeliest first: it sets the pace that the others must keep, and gets the first of a time budget."""
    is_narrow = 0 < profile.n_features <= FEW_FEATURES or not profile.n_classes
    shared: dict[str, Any] = {"hidden": 64, "bias": True, "decay_on": "all", "dropout": 0.1 if is_narrow else 0.5}
    shared |= {"weight_decay": min(PRIOR / profile.n_labels, 3e-3)}
    shared |= {"stopping": "accuracy-patience", "patience": 80, "max_epochs": 400}
    shared |= {"feature_scaling": "unit" if profile.has_word_counts else "auto"}

    def network(description: str, model: str, **changes: Any) -> Candidate:
        return Candidate(description, description, model, shared | changes)

    consistent: dict[str, Any] = {}
    if profile.has_few_labels and profile.n_classes:
        consistent = {"consistency": 2.0, "views": 4 if profile.work < SMALL else 2}
        consistent |= {"stopping": "loss-patience", "patience": 150, "max_epochs": 600}
    suffix = ", with consistency training" if consistent else ""
    smoothing = {"variant": "grand", "hidden": 32, "consistency": 0.0} | consistent
    near = network(f"an MLP on features smoothed over 5 hops{suffix}", "polynomial", **smoothing, degree=5)
    far = network(f"an MLP on features smoothed over 8 hops{suffix}", "polynomial", **smoothing, degree=8)
    steady = network(f"a GCN with heavy dropout{suffix}", "gcn", **consistent, dropout=0.3 if is_narrow else 0.8)
    if not is_narrow:
        near.settings["dropout"] = 0.6
    # With few labels, which words occur is often steadier than their weights. The other models keep those.
    near.settings["binarize"] = steady.settings["binarize"] = profile.has_word_counts
    patient: dict[str, Any] = {}
    if (
        profile.is_heterophilous and not is_narrow
    ):  # The neighbours' labels are weak evidence, which is easily overfitted.
        patient = {
            "weight_decay": min(3 * PRIOR / profile.n_labels, 3e-3),
            "stopping": "loss-patience",
            "patience": 150,
        }
    gcn = network("a GCN", "gcn", **patient)
    apart = network("a GCN that weighs a node apart from its neighbours", "gcn", propagation="first-order")
    others = network("a GCN that sees only a node's neighbours", "gcn", propagation="neighbors-only", **patient)
    learned = network("an MLP with a learned filter", "polynomial", filter_dropout=shared["dropout"])
    mlp = network("an MLP that ignores the graph", "mlp")
    depth: dict[str, Any] = {"layers": 8, "hidden": 32, "dropout": 0.2, "patience": 250, "max_epochs": 1200}
    depth = depth if is_narrow and not profile.has_few_labels and not profile.is_large else {"layers": 3}
    depth |= {"propagation": "first-order", "residual": True}
    deep = network(f"a residual GCN of {depth['layers']} layers", "gcn", **depth)

    if profile.is_heterophilous:
        order = [deep, apart, others, gcn, learned, mlp] if is_narrow else [apart, others, deep, gcn, learned, mlp]
    elif profile.has_few_labels:
        order = [near, far, steady, SPREADING, gcn, learned, apart, mlp]
    else:
        order = [deep, apart, SPREADING, learned, gcn] if is_narrow else [apart, deep, SPREADING, learned, gcn]
    return [TREES, *(order[:2] if profile.is_large else order)]
