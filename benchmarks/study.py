"""Run the largest-component study, and write the tables in docs/study.md."""

import fiedler as fd

from .report import publish

MODELS = ["gcn", "gat", "gmnn"]

if __name__ == "__main__":
    for name in ("cora", "citeseer"):
        publish("study.md", name, [name.title(), *MODELS], fd.study(fd.datasets.load(name), MODELS, runs=10).table())
