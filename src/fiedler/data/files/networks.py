"""Formats in which nodes and edges have attributes. NetworkX parses them, guarded against its known misreadings."""

import json
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pyarrow as pa

from ...graph.frames import simplified
from ...graph.ids import TEXT
from ..tables import Table
from ..tables.columns import WEIGHT_NAMES, distinct_cells
from ..tables.limits import LimitError, check_items, explaining
from ..tables.opening import decode, open_bytes
from .edge_list import EdgeList, KeyedTable
from .edges import read_edge_table, warn_of_unused

# Text and comments are matched so that nothing inside them is.
_GML_TOKENS = re.compile(r'"[^"]*"|#.*|(?P<graph>\bgraph\s*\[)|(?<![\w.])(?P<digits>\d+)(?=[eE][+-]?\d)')
_GEXF = "{http://www.gexf.net/1.2draft}"


class Network(NamedTuple):
    """Each node's id and attributes, each listing's ends and attributes, and whether the file declares a direction."""

    nodes: list[tuple[Any, dict[str, Any]]]
    edges: list[tuple[Any, Any, dict[str, Any]]]
    directed: bool | None = None

    @classmethod
    def of(cls, graph: Any) -> "Network":
        for_nodes, for_edges = (graph.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
        nodes = [(node, for_nodes | own) for node, own in graph.nodes(data=True)]
        return cls(nodes, [(a, b, for_edges | own) for a, b, own in graph.edges(data=True)], graph.is_directed())

    def by_label(self, path: Path, attribute: str = "label") -> "Network":
        """For formats whose own ids are serial numbers, so that writers put the user's ids in the labels."""
        labels = {node: str(own.get(attribute, "")).strip() for node, own in self.nodes}
        if not all(labels.values()) or len(set(labels.values())) < len(labels):
            if any(labels.values()):
                warnings.warn(f"{path}: some labels are missing or repeated, so the nodes go by number.", stacklevel=2)
            return self
        nodes = [(labels[node], {name: own[name] for name in own if name != attribute}) for node, own in self.nodes]
        return Network(nodes, [(labels[a], labels[b], own) for a, b, own in self.edges], self.directed)


def network_edges(path: Path, network: Network, variable: str | None, bipartite: bool | None) -> EdgeList:
    """`variable` names the attribute that holds the weights. The nodes' attributes are a node table."""
    if not network.nodes and not network.edges:
        raise ValueError(f"{path}: the graph has no nodes.")
    attributes = _columns(own for _, _, own in network.edges)
    known = {simplified(name): name for name in attributes}
    weight = variable or next((known[name] for name in (*WEIGHT_NAMES, "value") if name in known), None)
    if weight is not None and weight not in attributes:
        raise ValueError(f"{path}: the edges have no attribute {variable!r}, only {sorted(attributes)}.")
    columns = {name: [edge[end] for edge in network.edges] for end, name in enumerate(("source", "target"))}
    columns |= {weight: [1 if one is None else one for one in attributes[weight]]} if weight else {}
    table = _table(path, columns | {name: one for name, one in attributes.items() if name not in columns}, "edge")
    own = _columns(own for _, own in network.nodes)
    nodes = _table(path, {"id": [node for node, _ in network.nodes]} | {n: own[n] for n in own if n != "id"}, "node")
    ids = None if bipartite else distinct_cells(nodes[0])
    edges = read_edge_table(table, columns=range(1, len(columns) + 1), header=True, bipartite=bipartite, nodes=ids)
    if weight is None:
        warn_of_unused(table, range(2, table.width), "with --variable (variable=)")
    edges.directed = network.directed
    edges.attributes = KeyedTable(nodes, 0, ids) if ids is not None and nodes.width > 1 else None
    return edges


def _columns(records: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    """Less what is nested, such as the settings of a drawing."""
    rows = list(records)
    names = dict.fromkeys(name for row in rows for name, value in row.items() if not isinstance(value, dict))
    check_items(Path("The attributes"), len(names) * len(rows), "cells")
    return {str(name): [row.get(name) for row in rows] for name in names}


def _table(path: Path, columns: dict[str, list[Any]], unit: str) -> Table:
    with explaining(path, "Remove that character."):
        cells = {
            name: pa.array([None if one is None else str(one) for one in values], TEXT)
            for name, values in columns.items()
        }
    return Table.of(path, cells, unit)


def read_xml(path: Path) -> Network:
    """GraphML or GEXF."""
    import networkx

    with open_bytes(path) as file:
        content = file.read()
    check_items(path, content.count(b"<"), "tags", 200)
    if b"<!ENTITY" in content.replace(b"\0", b""):  # Without the zeros, UTF-16 is searched too.
        raise LimitError(f"{path}: it declares XML entities, which can expand without limit. Remove its DOCTYPE.")
    with explaining(path, "Export it again as GraphML or GEXF, or as a list of edges."):
        root = ElementTree.fromstring(content)
        if len(graphs := root.findall("{*}graph")) != 1:
            raise ValueError(f"it holds {len(graphs)} graphs, not one")
        # NetworkX would refuse mixed directions, and overwrite an edge whose id or key repeats.
        nodes, edges, hyperedges = (root.findall(f".//{{*}}{tag}") for tag in ("node", "edge", "hyperedge"))
        for number, edge in enumerate(edges):
            edge.attrib = {name: edge.attrib[name] for name in edge.attrib if name not in ("directed", "type")}
            edge.set("id", str(number))
        for elements, needed in ((nodes, ["id"]), (edges, ["source", "target"])):
            for element in elements:
                if not all(element.get(name, "").strip() for name in needed):
                    raise ValueError(f"the element with {element.attrib} lacks its {' or '.join(needed)}")
        if root.tag.endswith("gexf"):
            namespace = root.tag.removesuffix("gexf")
            for element in root.iter():  # Every version of what we read is alike, but NetworkX knows only some.
                element.tag = _GEXF + element.tag.removeprefix(namespace).replace("}", "")
            return Network.of(networkx.readwrite.gexf.GEXFReader().make_graph(graphs[0]))
        for key in root.findall("{*}key"):
            if key.get("for", "all") == "all":  # Its default would be lost.
                twin = ElementTree.Element(key.tag, key.attrib | {"for": "node", "id": f" {key.get('id')}"})
                root.insert(0, twin)
                twin[:] = key[:] if root.findall(f".//{{*}}node/{{*}}data[@key='{key.get('id')}']") else []
                key.set("for", "edge")
        for node in nodes:  # Nested graphs would be skipped.
            node[:] = node.findall("{*}data")
        graphs[0][:] = nodes + edges + hyperedges
        root.attrib.clear()
        return Network.of(networkx.parse_graphml(ElementTree.tostring(root, encoding="unicode"), force_multigraph=True))


def read_gml(path: Path) -> Network:
    import networkx

    def repair(token: re.Match[str]) -> str:
        # NetworkX refuses a repeated edge outside a multigraph and text over several lines, and reads 1e-3 as 1.
        return token[0].replace("\n", " ") + (" multigraph 1 " if token["graph"] else ".0" if token["digits"] else "")

    text = decode(path)
    check_items(path, text.count("["), "lists", 200)
    with explaining(path, "Export it again as GML, or as a list of edges."):
        return Network.of(networkx.parse_gml(_GML_TOKENS.sub(repair, text), label=None)).by_label(path)


def read_node_link(path: Path) -> Network:
    """As NetworkX and D3 write it. Nodes without an id are known by their position."""
    import networkx

    text = decode(path)
    with explaining(path, 'Write it as node-link JSON: {"nodes": [{"id": 1}], "links": [{"source": 1, "target": 1}]}.'):
        content = json.loads(text)
        name, nodes = "links" if "links" in content else "edges", content["nodes"]
        graph = networkx.node_link_graph(content | {"multigraph": True, "graph": {}}, edges=name, key=" ")
        network = Network.of(graph)._replace(directed=content.get("directed"))
        if any("id" in node for node in nodes):
            if len(graph) > len(nodes) and not {node["id"] for node in nodes} & {a for a, *_ in network.edges}:
                raise ValueError("its links name none of its nodes' ids")
            return network
        return network.by_label(path, "name")


def read_networkx_text(path: Path, is_adjacency_list: bool) -> Network:
    """What `write_edgelist` and `write_adjlist` write. Attributes are read as literals, and never run."""
    import networkx

    lines = [line for line in decode(path).split("\n") if line.strip() and not line.startswith("#")]
    with explaining(path, "Write it again with data=['weight'], or as GraphML."):
        if short := [line for line in lines if len(line.split()) < 2 and not is_adjacency_list]:
            raise ValueError(f"{short[0]!r} is no edge")
        parse = networkx.parse_adjlist if is_adjacency_list else networkx.parse_edgelist
        return Network.of(parse(lines, comments="\0", create_using=networkx.MultiDiGraph))._replace(directed=None)
