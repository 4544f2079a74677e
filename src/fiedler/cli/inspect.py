"""`fiedler inspect`"""

import json

import fiedler as fd

from .options import AsJson, Source


def inspect(source: Source, as_json: AsJson = False) -> None:
    """Count a graph's nodes, edges and components, and say what was merged or dropped."""
    facts = fd.summarize(fd.datasets.load(source))
    if as_json:
        print(json.dumps(facts))
        return
    splits = ", ".join(f"{size:,} {name}" for name, size in facts["splits"].items())
    lines = {
        "nodes": f"{facts['n_nodes']:,} ({facts['n_isolated']:,} without edges)",
        "edges": f"{facts['n_edges']:,}",
        "components": f"{facts['n_components']:,} (the largest has {facts['largest_component']:,} nodes)",
        "features": f"{facts['n_features']:,}",
        "classes": f"{facts['n_classes']:,} ({facts['n_unlabelled']:,} nodes have no label)",
        "splits": splits,
        "changes": "; ".join(facts["changes"]) or "none",
    }
    for name, text in lines.items():
        print(f"{name:<12}{text}")
