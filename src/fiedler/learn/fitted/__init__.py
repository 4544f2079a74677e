"""The kinds of fitted model behind the estimators. Each trains, predicts, and says how it is stored."""

from dataclasses import asdict

from ...models import recipe_for
from ..targets import Target
from .base import Arrays, Facts, Fitted, Job
from .ensemble import FittedEnsemble
from .graphs import FittedOnGraphs
from .nodes import FittedOnNodes
from .propagation import FittedPropagation
from .signals import FittedOnSignals

__all__ = ["Fitted", "FittedEnsemble", "FittedOnSignals", "Job", "describe", "kind_of", "rebuild"]

_BY_UNIT: dict[str, type[Fitted]] = {"node": FittedOnNodes, "graph": FittedOnGraphs, "sample": FittedOnSignals}
_BY_MODEL: dict[str, type[Fitted]] = {"auto": FittedEnsemble, "label-propagation": FittedPropagation}


def kind_of(model: str, unit: str) -> type[Fitted]:
    return _BY_MODEL.get(model, _BY_UNIT[unit])


def describe(fitted: Fitted) -> tuple[Facts, Arrays]:
    """The whole recipe is stored, so that a later change of a default cannot change the model."""
    facts, arrays = fitted.describe()
    shared = {"model": fitted.model, "recipe": asdict(fitted.recipe), "history": fitted.history}
    return shared | {"reading": fitted.reading} | facts, arrays


def rebuild(facts: Facts, arrays: Arrays, unit: str, target: Target) -> Fitted:
    """The inverse of `describe`."""
    fields = {"model": facts["model"], "history": list(facts["history"]), "reading": dict(facts["reading"])}
    recipe = recipe_for(facts["model"], None, facts["recipe"], unit)
    return kind_of(facts["model"], unit).rebuild(facts, arrays, recipe=recipe, target=target, **fields)
