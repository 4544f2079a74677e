"""`fiedler inspect`"""

import json

import fiedler as fd

from .data_source import DataSource
from .options import AsJson


def inspect(source: DataSource, as_json: AsJson = False) -> None:
    """Count a graph's nodes, edges and components, and say what was merged or dropped."""
    facts = fd.summarize(source.store() or source.contents())
    if as_json:
        print(json.dumps(facts))
        return
    lines = {
        "nodes": f"{facts['n_nodes']:,} ({facts['n_isolated']:,} without edges)",
        "edges": f"{facts['n_edges']:,}",
        "components": f"{facts['n_components']:,} (the largest has {facts['largest_component']:,} nodes)",
    }
    if "splits" in facts:
        counts = ("graphs", "samples", "channels", "features")
        lines |= {name: f"{facts[f'n_{name}']:,}" for name in counts if f"n_{name}" in facts}
        lacking = f"{facts['unit']} has" if facts["n_unlabelled"] == 1 else f"{facts['unit']}s have"
        lines["classes"] = f"{facts['n_classes']:,} ({facts['n_unlabelled']:,} {lacking} no label)"
        if sizes := facts["class_sizes"]:
            lines["class sizes"] = f"from {min(sizes.values()):,} to {max(sizes.values()):,}"
        if unlabelled := facts.get("n_components_without_label"):
            lines["components"] += f"; {unlabelled:,} without a label"
        lines["splits"] = ", ".join(f"{size:,} {name}" for name, size in facts["splits"].items())
    lines["changes"] = "; ".join(facts["changes"]) or "none"
    for name, text in lines.items():
        print(f"{name:<12}{text}")
