"""Filtering and training across the processes of a `torchrun` job. Every rank makes the same calls."""

from .group import SILENT_SECONDS, LostRank, joined
from .nodes import SharedNodes, check_model, sum_gradients
from .share import Share

__all__ = ["SILENT_SECONDS", "LostRank", "Share", "SharedNodes", "check_model", "joined", "sum_gradients"]
