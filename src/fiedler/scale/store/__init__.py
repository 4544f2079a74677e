"""The on-disk form of a graph with its features and labels. Nothing here imports PyTorch."""

from .conversion import convert
from .store import Store, open_store

__all__ = ["Store", "convert", "open_store"]
