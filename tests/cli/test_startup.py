"""A command imports only what it needs."""

import numpy as np

from tests.support import python

WATCHED = """
import atexit, sys
atexit.register(lambda: print("imported:", *sorted({name.partition(".")[0] for name in sys.modules})))
from fiedler.cli import main
main()
"""


def imported_by(*arguments):
    result = python("-c", WATCHED, *map(str, arguments))
    assert result.returncode == 0, result.stderr
    return set(result.stdout.rpartition("imported:")[2].split())


def test_training_trees_and_predicting_leave_out_the_slow_imports(tmp_path):
    edges, nodes, x = tmp_path / "edges.csv", tmp_path / "nodes.csv", np.random.default_rng(0).normal(size=100)
    edges.write_text("source,target\n" + "".join(f"n{k},n{k + 1}\n" for k in range(99)))
    nodes.write_text("id,x,label\n" + "".join(f"n{k},{x[k]},{'ab'[k < 50]}\n" for k in range(100)))
    training = imported_by("train", edges, "--nodes", nodes, "--label", "label", "--model", "trees", "--out", tmp_path)
    assert training & {"lightgbm", "pandas", "sklearn"} == {"lightgbm"}
    predicting = imported_by("predict", tmp_path / "model.fiedler", edges, "--nodes", nodes)
    assert not predicting & {"lightgbm", "pandas", "sklearn", "matplotlib"}
