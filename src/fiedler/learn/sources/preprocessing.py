"""From the features and the graph of any later data to what a model was trained on."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import scipy.sparse

from ...data import FeatureEncoder, GraphData, Labelled
from ...data.drift import warn_of_drift
from ...data.features import checked_features
from ...data.scaling import Features, FeatureScaler, Scaling, compact, sampled_rows
from ...data.tails import MAX_COLUMNS
from ...graph import Graph
from ...graph.ids import as_text, positions_in
from ...kernels.blocks import allocate, stretches
from ...models.recipe import Settings
from ..model_file import Arrays, Facts

# A scaling is fitted on about this many values, which a store or a rank can hold too.
SAMPLE_VALUES = 2**22


@dataclass(frozen=True)
class Preprocessing:
    """`graph` is kept only if the model is tied to its nodes, or with `needs_edges` to its edges too.

    `columns` are the names of plain numbers that came in a DataFrame, and `widths` are as in `RawFeatures.reading`.
    Before model format 3, the edges' weights were taken as they came, and not as `unit_weights`.
    """

    n_features: int
    scaler: FeatureScaler
    has_features: bool = True
    encoder: FeatureEncoder | None = None
    binarize: bool = False
    columns: list[str] | None = None
    widths: list[int] | None = None
    graph: Graph | None = field(default=None, repr=False)
    needs_edges: bool = False
    unit_weights: bool = True

    @classmethod
    def fit(cls, data: Labelled, recipe: Settings, sample: Features | None = None) -> Self:
        """What an encoder has made is already scaled, unless the recipe asks for more."""
        binarize = getattr(recipe, "binarize", False)
        method: Scaling = getattr(recipe, "feature_scaling", "none")
        sample = _binarized(sampled_rows(data.features, SAMPLE_VALUES) if sample is None else sample, binarize)
        encoder, raw = data.encoder if data.has_features else None, data.raw_features
        scaler = FeatureScaler.fit(compact(sample), "none" if encoder is not None and method == "auto" else method)
        columns = [column.name for column in raw.columns] if raw and data.has_features and encoder is None else None
        return cls(data.n_features, scaler, data.has_features, encoder, binarize, columns, data.reading.get("widths"))

    @classmethod
    def without_features(cls) -> Self:
        return cls(0, FeatureScaler("none"), has_features=False)

    def transform(self, data: Labelled) -> Features:
        """float32 with a row for each node. That of a store is on disk."""
        features = self.encoded(data)
        if data.graph.in_memory:
            scaled = self.scaled(features)
            if self.columns and self.scaler.tails is not None and len(self.columns) <= MAX_COLUMNS:
                warn_of_drift(self.columns, scaled, False, self.scaler.tails[2] > 0)
            return scaled
        if self.scaler.method == "none" and not self.binarize:
            return features
        scaled = allocate(len(features), self.n_features, features.dtype)
        for rows in stretches(len(scaled), 4 * scaled[:1].nbytes):
            scaled[rows] = self.scaler.transform(_binarized(features[rows], self.binarize))
        return scaled

    def scaled(self, encoded: Features, like: Features | None = None) -> Features:
        """Sparse or dense by their content, or by that of the sample which they are `like`."""
        return self.scaler.transform(compact(_binarized(encoded, self.binarize), like))

    def encoded(self, data: Labelled) -> Features:
        features = self._given(data) if self.has_features else _stand_ins(data)
        if features.shape[1] != self.n_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, not {features.shape[1]:,}.")
        return features

    def graph_for(self, given: Graph) -> tuple[Graph, np.ndarray | None]:
        """The graph for the network. One that is tied to its nodes takes them in its own order, which comes second."""
        order, own = self.order_in(given), self.graph
        graph = self.weighted(given if order is None else given.subgraph(order))
        if own is None or not self.needs_edges or given is own:
            return graph, order
        ours, theirs = self.weighted(own).edges, graph.edges
        if not all(map(np.array_equal, ours[:2], theirs[:2])) or not np.allclose(ours[2], theirs[2], 1e-6, 0):
            raise ValueError("This model was fitted on another graph. It needs the same nodes and edges.")
        return self.weighted(own), order  # That holds the very eigenvectors which the weights were learned on.

    def order_in(self, given: Graph) -> np.ndarray | None:
        if self.graph is None or given is self.graph:
            return None
        order = positions_in(as_text(self.graph.nodes), as_text(given.nodes))
        if given.n_nodes != len(order) or (order < 0).any():
            tied = "has weights for particular nodes of another graph"
            reason = tied if self.has_features else "was fitted without features"
            raise ValueError(
                f"This model {reason}, so it knows only its own nodes. If it was trained on the largest component, "
                "give it only that. To score other nodes, fit trees, or gcn on data with features."
            )
        return None if (order == np.arange(len(order))).all() else order

    def weighted(self, graph: Graph) -> Graph:
        return graph.with_unit_weights() if self.unit_weights else graph

    def check_encoding(self, data: Labelled) -> None:
        """For features that are kept encoded, whose columns would mean other things under another encoder."""
        encoders = self.encoder, data.encoder if data.has_features else None
        ours, theirs = (None if one is None else one.to_dict() for one in encoders)
        if ours != theirs or self.n_features != data.n_features:
            raise ValueError(
                "These features were not encoded as the model's were. Read the files with the model's own `read`, or "
                "convert them again with --model MODEL (encoder=model.encoder_)."
            )

    def _given(self, data: Labelled) -> Features:
        raw = data.raw_features
        if not data.graph.in_memory:
            self.check_encoding(data)
            return data.features
        if self.encoder is not None and raw is not None:
            if (width := raw.reading.get("width")) and self.widths and width not in self.widths:
                raise ValueError(
                    f"The model knows its columns by number, from a table of {self.widths[0]:,} without a header, and "
                    f"this one has {width:,}. Keep every column in its place; the label's may be blank."
                )
            # The data's own encoder may have met other categories or words, so its columns mean other things.
            return data.features if data.encoder is self.encoder else self.encoder.transform(raw)
        if self.columns and raw is not None and raw.columns:
            return checked_features(raw.numbers(self.columns), data.graph.n_nodes)
        if not data.has_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, but this data has none.")
        if data.encoder is None:
            return data.features
        # The model scales plain numbers itself, so they must reach it unscaled.
        if raw is None or raw.matrix is None:
            raise ValueError("The model was fitted on an array. Give the same columns as an .npy or .npz file.")
        return checked_features(raw.matrix, data.graph.n_nodes)

    def describe(self) -> tuple[Facts, Arrays]:
        names = "n_features", "has_features", "columns", "unit_weights"
        facts = {name: getattr(self, name) for name in names} | {"scaling": self.scaler.method}
        facts["encoder"] = None if self.encoder is None else self.encoder.to_dict()
        facts["nodes"] = None if self.graph is None else self.graph.nodes.tolist()
        arrays = {f"scaler.{name}": part for name, part in vars(self.scaler).items() if isinstance(part, np.ndarray)}
        if self.graph is not None and self.needs_edges:
            arrays |= dict(zip(("graph.source", "graph.target", "graph.weight"), self.graph.edges, strict=True))
        return facts, arrays

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, recipe: Settings) -> Self:
        graph, needs_edges = None, "graph.source" in arrays
        if facts.get("nodes") is not None:
            ids, none = np.array(facts["nodes"]), np.empty(0, int)
            ends = (ids[arrays.get(f"graph.{end}", none)] for end in ("source", "target"))
            graph = Graph.from_edges(*ends, weight=arrays.get("graph.weight"), nodes=ids)  # type: ignore[misc]
        scaler = FeatureScaler(
            facts["scaling"], *(arrays.get(f"scaler.{name}") for name in ("offset", "factor", "tails"))
        )
        n_features = facts["n_channels" if "n_channels" in facts else "n_features"]
        sizes = n_features, n_features * (graph.n_nodes if graph else 1)
        if any(part is not None and part.shape not in zip(sizes) for part in (scaler.offset, scaler.factor)):
            raise ValueError("its scaling does not fit its features")
        encoder = None if facts.get("encoder") is None else FeatureEncoder.from_dict(facts["encoder"])
        about = bool(facts.get("has_features", True)), encoder, getattr(recipe, "binarize", False)
        names = facts.get("columns"), facts["reading"].get("widths")
        return cls(n_features, scaler, *about, *names, graph, needs_edges, facts.get("unit_weights", False))


def _stand_ins(data: Labelled) -> Features:
    """The features that the data would have if none were given."""
    if isinstance(data, GraphData):
        return data.from_joined(data.graph, data.sizes).features
    return scipy.sparse.eye_array(data.n_examples, dtype=np.float32, format="csr")


def _binarized(features: Features, binarize: bool) -> Features:
    return (features != 0).astype(np.float32) if binarize else features
