"""Time fiedler beside PyTorch Geometric, DGL and `torch.sparse`, check that they agree, and write docs/performance.md.

With any option it runs a part, and leaves the docs alone.
"""

import argparse
import warnings

from . import epochs, graphs
from .report import machine, publish, use_default_blas

MODELS = ("gcn", "chebnet", "gat")
PAGE = "performance.md"

warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")


def main():
    from . import layers, peer  # Imports PyG, which the processes that measure our memory must not.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=[*graphs.CITATION, "large"], default=[*graphs.CITATION, "large"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tables", nargs="+", choices=["epochs", "layers"], default=["epochs", "layers"])
    options = parser.parse_args()
    write = options == parser.parse_args([])
    memory, note = [], machine("torch", "torch_geometric", *["dgl"] * peer.HAS_DGL, "numba")
    if not peer.HAS_DGL:
        note += " DGL, the fastest peer for `gat`, was missing: `pip install --no-deps dgl==1.1.3`."
    print(note)

    def epoch_rows():
        for name in options.graphs:
            for model in options.models:
                if name == "large":
                    time_row, memory_row = epochs.large_rows(model)
                    memory.append(memory_row)
                    yield time_row
                else:
                    yield epochs.citation_row(name, model)

    if "epochs" in options.tables:
        publish(PAGE, "epochs", epochs.HEADER, epoch_rows(), note, write)
        publish(PAGE, "memory", epochs.MEMORY_HEADER, memory, write=write)
    if "layers" in options.tables:
        rows = (row for name in options.graphs for row in layers.rows(name, options.models))
        publish(PAGE, "layers", layers.HEADER, rows, write=write)


if __name__ == "__main__":
    use_default_blas()
    main()
