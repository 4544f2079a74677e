"""Sources: which examples there are, and how a model gets their inputs and their graph."""

from ...data import GraphData, Labelled, NodeData, SignalData
from .graphs import Graphs
from .nodes import Nodes
from .signals import Signals
from .source import Batch, Batcher, Job, Source
from .stored import StoredNodes

__all__ = ["Batch", "Batcher", "Job", "Nodes", "Source", "source_of"]


def source_of(data: Labelled | Source) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, NodeData):
        return Nodes(data) if data.graph.in_memory else StoredNodes(data)
    if isinstance(data, GraphData):
        return Graphs(data)
    if isinstance(data, SignalData):
        return Signals(data)
    raise TypeError(
        f"Expected NodeData, GraphData or SignalData, not {type(data).__name__}. "
        "See fd.read_dataset, fd.read_graphs and fd.datasets.load."
    )
