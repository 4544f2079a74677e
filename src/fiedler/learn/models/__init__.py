"""Fitted models: how inputs become outputs, and how that is stored. The average of several is in `auto`."""

from .model import Model
from .network import FittedNetwork
from .propagation import LabelPropagation
from .trees import Trees

__all__ = ["FittedNetwork", "LabelPropagation", "Model", "Trees"]
