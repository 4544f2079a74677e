"""Pajek, METIS, DIMACS and SIF.

NetworkX reads only the first of these, and takes the heading of a second section, or a list of neighbours, for an edge.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..tables.limits import check_items
from ..tables.opening import decode
from .networks import Network


class _Lines:
    """The lines of a file, less its comments. An error while they are read names the current one."""

    def __init__(self, path: Path, comment_marks: str) -> None:
        self.path, self.text, self.marks, self.number = path, decode(path), tuple(comment_marks), 0
        check_items(path, self.text.count("\n"), "lines", 400)

    def __iter__(self) -> Iterator[str]:
        for self.number, line in enumerate(self.text.removesuffix("\n").split("\n"), 1):  # noqa: B020
            if not line.lstrip().startswith(self.marks):
                yield line

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError) as error:
            cause = str(error) if type(error) is ValueError else "something is missing"
            cure = "If it is a plain list of edges, give it the suffix .txt and remove any heading."
            raise ValueError(f"{self.path}, line {self.number}: this is not {name} ({cause[:100]}). {cure}") from None

    def numbered_nodes(self, count: str) -> dict[int, dict[str, Any]]:
        check_items(self.path, int(count), "nodes", 400)
        return {number: {} for number in range(1, int(count) + 1)}


def _edge(nodes: dict[int, Any], source: Any, target: Any, *weight: str) -> tuple[int, int, dict[str, Any]]:
    if int(source) not in nodes or int(target) not in nodes:
        raise ValueError(f"the edge from {source} to {target} is outside the nodes 1 to {len(nodes):,}")
    return int(source), int(target), {"weight": weight[0]} if weight else {}


def read_pajek(path: Path) -> Network:
    lines, section, row = _Lines(path, "%#"), "", 0
    nodes: dict[int, dict[str, Any]] = {}
    listed: dict[bool, list[Any]] = {True: [], False: []}  # By whether they are arcs.
    with lines.reading("Pajek"):
        for line in filter(str.strip, lines):
            first, *rest = re.findall(r'"[^"]*"|\S+', line)
            if first.startswith("*"):
                section, row = first.lower()[1:].partition(":")[0], 0
                if section not in ("network", "vertices", "arcs", "edges", "arcslist", "edgeslist", "matrix"):
                    raise ValueError(f"the section {first} is not read")
                if section == "vertices" and nodes:
                    raise ValueError("it holds a second network")
                nodes = lines.numbered_nodes(rest[0]) if section == "vertices" else nodes
            elif section == "vertices":
                nodes[int(first)] |= {"label": rest[0].strip('"')} if rest else {}
            elif section == "matrix":
                row, cells = row + 1, enumerate([first, *rest], 1)
                listed[True] += [_edge(nodes, row, column, cell) for column, cell in cells if float(cell)]
            elif section.endswith("list"):
                listed[section == "arcslist"] += [_edge(nodes, first, other) for other in rest]
            else:  # A colour or a label may stand in the place of the weight.
                weight = [cell for cell in rest[1:2] if not cell[0].isalpha()]
                listed[section == "arcs"].append(_edge(nodes, first, rest[0], *weight))
    edges = listed[True] + listed[False] + [(b, a, own) for a, b, own in listed[False] if listed[True]]
    return Network(list(nodes.items()), edges, bool(listed[True])).by_label(path)


def read_metis(path: Path) -> Network:
    """Line i lists the neighbours of node i. A code in the header says what else it has: sizes, weights of the node,
    and weights of the edges."""
    lines, edges = _Lines(path, "%"), []
    with lines.reading("METIS"):
        rows = iter(lines)
        n_nodes, n_edges, *code = next(filter(str.strip, rows), "").split()
        sizes, node_weights, edge_weights = (flag == "1" for flag in (code or ["0"])[0].zfill(3))
        nodes, skipped = lines.numbered_nodes(n_nodes), sizes + node_weights * int((code[1:] or ["1"])[0])
        for node, line in enumerate(rows, 1):
            cells, step = line.split()[skipped:], 1 + edge_weights
            edges += [_edge(nodes, node, *cells[at : at + step]) for at in range(0, len(cells), step)]
        if len(edges) + sum(a == b for a, b, _ in edges) != 2 * int(n_edges):
            raise ValueError(f"it promises {n_edges} edges, each listed at both ends, but has {len(edges):,} listings")
    return Network(list(nodes.items()), [edge for edge in edges if edge[0] <= edge[1]], False)


def read_dimacs(path: Path) -> Network:
    lines, edges, directed = _Lines(path, "c"), [], False
    nodes: dict[int, dict[str, Any]] = {}
    with lines.reading("DIMACS"):
        for kind, *cells in map(str.split, filter(str.strip, lines)):
            if kind == "p":
                nodes = lines.numbered_nodes(cells[1])
            elif kind in ("a", "e") and len(cells) in (2, 3):
                edges.append(_edge(nodes, *cells))
                directed |= kind == "a"
            elif kind not in ("n", "v", "d", "x"):
                raise ValueError("a line must be like 'e 1 2' or 'a 1 2 5'")
    return Network(list(nodes.items()), edges, directed)


def read_sif(path: Path) -> Network:
    """A node, a kind of interaction, and its partners. Names may have spaces if tabs separate them."""
    lines, nodes, edges = _Lines(path, ""), [], []
    separator = "\t" if "\t" in lines.text else None
    with lines.reading("SIF"):
        for line in filter(str.strip, lines):
            node, *rest = filter(None, map(str.strip, line.split(separator)))
            if len(rest) == 1:
                raise ValueError("a line needs a node, a kind of interaction, and then partners")
            nodes.append(node)
            edges += [(node, partner, {"interaction": rest[0]}) for partner in rest[1:]]
    return Network([(node, {}) for node in dict.fromkeys(nodes)], edges)
