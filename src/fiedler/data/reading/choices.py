"""What the user says of a data set's columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ..encoding import FeatureEncoder
from ..files.graphs import GRAPH_OPTIONS
from ..labels import Task, check_task
from ..splits import Draw, check_shares
from ..tables.columns import Choice, as_choices

Choices = Choice | Iterable[Choice]
RowOrder = Literal["table", "ids"]


@dataclass(frozen=True)
class Chosen:
    """The arguments that the readers share. `kinds` has those of `ignore`, `categorical` and `numeric`."""

    label: Choice | None
    id: Choice | None
    split: Choice | None
    task: Task | None
    draw: Draw
    encoder: FeatureEncoder | None
    kinds: dict[str, list[Choice]]
    decimal: str | None
    # The `label` and the `task` of a model's training. Where the table has them, all are training labels.
    known_labels: dict[str, Any] | None

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> "Chosen":
        """From a reader's own arguments, by name."""
        check_task(arguments["task"] or "classification")
        draw = Draw(*map(arguments.__getitem__, Draw._fields))
        check_shares(draw.train_share, draw.val_share)
        kinds = {option: as_choices(arguments.get(option, ())) for option in ("ignore", "categorical", "numeric")}
        columns = map(arguments.get, ("label", "id", "split", "task"))
        others = (
            arguments["read_graph_options"].get("decimal"),
            arguments["read_graph_options"].pop("known_labels", None),
        )
        return cls(*columns, draw, arguments.get("encoder"), kinds, *others)  # type: ignore[call-arg,arg-type]

    @property
    def labels(self) -> list[Choice]:
        """Only a node table may have several."""
        return [] if self.label is None else as_choices(self.label)

    @property
    def of_features(self) -> list[Choice]:
        return [choice for choices in self.kinds.values() for choice in choices]


def remembered(read_graph_options: dict[str, Any], **others: Any) -> dict[str, Any]:
    """The options with which a model must read other files."""
    options = {name: read_graph_options.get(name) for name in GRAPH_OPTIONS} | others
    return {name: value for name, value in options.items() if value is not None}
