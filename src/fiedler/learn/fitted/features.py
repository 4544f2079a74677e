"""From the features of any later data to the numbers that a network was trained on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...data import FeatureEncoder, GraphData, NodeData
from ...data.features import checked_features
from ...data.scaling import Features, FeatureScaler, Scaling, compact
from .base import Arrays, Facts


@dataclass(frozen=True)
class FeatureMap:
    """The encoding and the scaling that were fitted on the training data's nodes."""

    n_features: int
    has_features: bool
    encoder: FeatureEncoder | None
    scaler: FeatureScaler
    binarize: bool
    columns: list[str] | None = None  # The names of plain numbers that came in a DataFrame.

    @classmethod
    def fit(cls, data: NodeData | GraphData, recipe: Any) -> tuple[Self, Features]:
        """The map, and this data's features under it."""
        binarize = getattr(recipe, "binarize", False)
        features = _compact(data.features, binarize)
        scaler = FeatureScaler.fit(features, scaling_for(data, recipe))
        encoder = data.encoder if data.has_features else None
        is_named = data.has_features and encoder is None and data.raw_features is not None
        columns = [column.name for column in data.raw_features.columns] if is_named else None  # type: ignore[union-attr]
        return cls(data.n_features, data.has_features, encoder, scaler, binarize, columns), scaler.transform(features)

    def transform(self, data: NodeData | GraphData, reading: Facts) -> Features:
        features = self._encoded(data, reading) if self.has_features else _stand_ins(data)
        if features.shape[1] != self.n_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, not {features.shape[1]:,}.")
        return self.scaled(features)

    def encodes_like(self, data: Any) -> bool:
        """Whether data that is already encoded has the columns that this map was fitted on."""
        encoders = self.encoder, data.encoder if data.has_features else None
        ours, theirs = (None if one is None else one.to_dict() for one in encoders)
        return ours == theirs and self.n_features == data.n_features

    @property
    def changes_values(self) -> bool:
        return self.binarize or self.scaler.method != "none"

    def scaled(self, encoded: Features) -> Features:
        return self.scaler.transform(_compact(encoded, self.binarize))

    def _encoded(self, data: NodeData | GraphData, reading: Facts) -> Features:
        if self.encoder is not None and data.raw_features is not None:
            width, widths = data.raw_features.reading.get("width"), reading.get("widths")
            if width and widths and width not in widths:
                raise ValueError(
                    f"The model knows its columns by number, from a table of {widths[0]:,} without a header, and this "
                    f"one has {width:,}. Keep every column in its place; the label's may be blank."
                )
            # The data's own encoder may have met other categories or words, so its columns mean other things.
            return data.features if data.encoder is self.encoder else self.encoder.transform(data.raw_features)
        if self.columns and data.raw_features is not None and data.raw_features.columns:
            return checked_features(data.raw_features.numbers(self.columns), data.graph.n_nodes)
        if not data.has_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, but this data has none.")
        if data.encoder is None:
            return data.features
        # The model scales plain numbers itself, so they must reach it unscaled.
        if data.raw_features is None or data.raw_features.matrix is None:
            raise ValueError("The model was fitted on an array. Give the same columns as an .npy or .npz file.")
        return NodeData(data.graph, data.raw_features.matrix).features

    def describe(self) -> tuple[Facts, Arrays]:
        facts, arrays = describe_scaler(self.scaler)
        encoder = None if self.encoder is None else self.encoder.to_dict()
        return facts | {
            "n_features": self.n_features,
            "has_features": self.has_features,
            "encoder": encoder,
            "columns": self.columns,
        }, arrays

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, recipe: Any) -> Self:
        encoder = None if facts["encoder"] is None else FeatureEncoder.from_dict(facts["encoder"])
        scaler, binarize = rebuild_scaler(facts, arrays), getattr(recipe, "binarize", False)
        return cls(facts["n_features"], bool(facts["has_features"]), encoder, scaler, binarize, facts.get("columns"))


def scaling_for(data: Any, recipe: Any) -> Scaling:
    """What an encoder has made is already scaled, unless the recipe asks for more."""
    return "none" if data.encoder is not None and recipe.feature_scaling == "auto" else recipe.feature_scaling


def describe_scaler(scaler: FeatureScaler) -> tuple[Facts, Arrays]:
    arrays = {f"scaler.{name}": part for name, part in vars(scaler).items() if isinstance(part, np.ndarray)}
    return {"scaling": scaler.method}, arrays


def rebuild_scaler(facts: Facts, arrays: Arrays) -> FeatureScaler:
    return FeatureScaler(facts["scaling"], arrays.get("scaler.offset"), arrays.get("scaler.factor"))


def _stand_ins(data: NodeData | GraphData) -> Features:
    """The features that the data would have if none were given."""
    return (
        NodeData(data.graph, None) if isinstance(data, NodeData) else data.from_joined(data.graph, data.sizes)
    ).features


def _compact(features: Features, binarize: bool) -> Features:
    return compact((features != 0).astype(np.float32) if binarize else features)
