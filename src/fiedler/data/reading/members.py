"""What the files of many graphs hold, whatever their format."""

from dataclasses import dataclass

import numpy as np

from ...graph import Graph
from ..encoding import Column, FeatureEncoder, RawFeatures
from ..labels import ClassNames


@dataclass(frozen=True)
class Members:
    """`nodes` and `raw` have a row for each node of the joined graph, and the rest have one for each member."""

    graph: Graph
    nodes: np.ndarray
    raw: RawFeatures
    encoder: FeatureEncoder
    sizes: np.ndarray
    ids: np.ndarray
    labels: np.ndarray | None
    class_names: ClassNames
    label_name: str | None = None
    split: Column | None = None
