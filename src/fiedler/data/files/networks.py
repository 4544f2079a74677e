"""GraphML and GML, which NetworkX parses."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from .edge_header import WEIGHT_NAMES
from .edges import EdgeList
from .limits import LimitError, check_items, explaining, open_bytes
from .rows import TEXT
from .table import simplified
from .text import decode, suffix_of

# Text and comments are matched so that nothing inside them is.
_GML_TOKENS = re.compile(r'"[^"]*"|#.*|(?P<graph>\bgraph\s*\[)|(?<![\w.])(?P<digits>\d+)(?=[eE][+-]?\d)')


def read_network(path: Path, variable: str | None) -> EdgeList:
    """Every node and every listing of an edge. `variable` names the attribute that holds the weights."""
    is_gml = suffix_of(path) == ".gml"
    network = _parse_gml(path) if is_gml else _parse_graphml(path)
    if not len(network):
        raise ValueError(f"{path}: the graph has no nodes.")
    ids = _gml_ids(path, network) if is_gml else list(network)
    rows = {node: row for row, node in enumerate(network)}
    edges = list(network.edges(data=True))
    source, target = (np.array([rows[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    defaults = network.graph.get("edge_default", {})
    name = _weight_name(path, [defaults, *(edge[2] for edge in edges)], variable)
    weights = np.ones(len(edges))
    for position, (first, second, attributes) in enumerate(edges if name else []):
        value = attributes.get(name, defaults.get(name, 1))
        try:
            weights[position] = float(value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                f"{path}: the edge from {ids[rows[first]]!r} to {ids[rows[second]]!r} has the {name} {value!r}. "
                "Write it like 1234.5."
            ) from None
    return EdgeList(pa.array([one.strip() for one in ids], TEXT), source, target, weights)


def _parse_graphml(path: Path) -> Any:
    import networkx

    with open_bytes(path) as file:
        content = file.read()
    check_items(path, content.count(b"<"), "tags", 200)
    if b"<!ENTITY" in content.replace(b"\0", b""):  # Without the zeros, UTF-16 is searched too.
        raise LimitError(f"{path}: it declares XML entities, which can expand without limit. Remove its DOCTYPE.")
    with explaining(path, "Export it again as GraphML, or as a list of edges."):
        root = ElementTree.fromstring(content)
        if len(graphs := root.findall("{*}graph")) != 1:
            raise ValueError(f"it holds {len(graphs)} graphs, not one")
        # NetworkX would skip nested graphs, refuse mixed directions, and overwrite an edge whose id repeats.
        nodes, edges, hyperedges = (root.findall(f".//{{*}}{tag}") for tag in ("node", "edge", "hyperedge"))
        for elements, kept in ((nodes, ["id"]), (edges, ["source", "target"])):
            for element in elements:
                if not all(element.get(name, "").strip() for name in kept):
                    raise ValueError(f"the element with {element.attrib} lacks its {' or '.join(kept)}")
                element.attrib = {name: element.attrib[name] for name in kept}
        for node in nodes:
            del node[:]
        graphs[0][:] = nodes + edges + hyperedges
        root.attrib.clear()
        return networkx.parse_graphml(ElementTree.tostring(root, encoding="unicode"), force_multigraph=True)


def _parse_gml(path: Path) -> Any:
    import networkx

    def repair(token: re.Match[str]) -> str:
        # NetworkX refuses a repeated edge outside a multigraph, and reads 1e-3 as 1.
        return token[0] + (" multigraph 1 " if token["graph"] else ".0" if token["digits"] else "")

    text = decode(path)
    check_items(path, text.count("["), "lists", 200)
    with explaining(path, "Export it again as GML, or as a list of edges."):
        return networkx.parse_gml(_GML_TOKENS.sub(repair, text), label=None)


def _gml_ids(path: Path, network: Any) -> list[str]:
    """GML's own ids are serial numbers, so writers put the user's ids in the labels."""
    labels = [str(label).strip() for _, label in network.nodes(data="label", default="")]
    if all(labels) and len(set(labels)) == len(labels):
        return labels
    if any(labels):
        warnings.warn(f"{path}: some labels are missing or repeated, so the nodes go by their id.", stacklevel=2)
    return [str(node) for node in network]


def _weight_name(path: Path, attributes: Iterable[dict[str, Any]], variable: str | None) -> str | None:
    examples = {name: value for one in attributes for name, value in one.items()}
    if variable is not None:
        if variable not in examples:
            raise ValueError(f"{path}: the edges have no attribute {variable!r}, only {sorted(examples)}.")
        return variable
    names = {simplified(name): name for name in examples}
    for wanted in (*WEIGHT_NAMES, "value"):
        if wanted in names:
            return names[wanted]
    if unused := [name for name, value in examples.items() if type(value) in (int, float) and name != "id"]:
        message = f"{path}: the attribute {unused[0]!r} is not used as weights. Choose it with variable= (--variable)."
        warnings.warn(message, stacklevel=2)
    return None
