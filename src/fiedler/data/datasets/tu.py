"""MUTAG, PROTEINS and ENZYMES, from the collection of Morris et al. (2020)."""

from ..files.tu import EDGES, GRAPH_LABELS, INDICATOR, NODE_ATTRIBUTES, NODE_LABELS
from ..graph_data import GraphData
from ..reading import read_graphs
from .storage import locate

URL = "https://www.chrsmrrs.com/graphkerneldatasets/"
ARCHIVE_CHECKSUMS = {
    "mutag": "c419bdc853c367d2d83da4973c45100954ae15e10f5ae2cddde6ca431f8207f6",
    "proteins": "2da8de15284b88edabca2888ce5444d62f364ed41159260977088c4e53d4d848",
    "enzymes": "13d832eb6ffa084192daf6e5750250028a18437ee692c38d29a10cd60e18aaf4",
}
NAMES = tuple(ARCHIVE_CHECKSUMS)


def load(name: str) -> GraphData:
    """There is no published split, so one is drawn."""
    stem = name.upper()
    endings = [EDGES, INDICATOR, GRAPH_LABELS, NODE_LABELS, *([] if name == "mutag" else [NODE_ATTRIBUTES])]
    paths = locate(f"tu/{stem}", URL, {f"{stem}.zip": ARCHIVE_CHECKSUMS[name]}, [stem + ending for ending in endings])
    data = read_graphs(paths[stem + EDGES])
    data.name = name
    return data
