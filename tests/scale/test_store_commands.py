"""Commands give the same on a store as on its files."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fiedler.data.tables import text
from fiedler.kernels import blocks
from tests.cli.conftest import fiedler as fiedler

FILTER = ("--filter", "heat:1", "--signals")


@pytest.fixture(autouse=True)
def files(fiedler, monkeypatch):
    rng = np.random.default_rng(0)
    rows = [(node, rng.integers(node // 50 * 50, node // 50 * 50 + 50) % 80, rng.random()) for node in range(80)]
    Path("edges.csv").write_text("source,target,weight\n" + "".join(f"{a},{b},{w}\n" for a, b, w in rows))
    np.save("x.npy", x := rng.normal(size=(80, 2)))
    Path("x.csv").write_text("id,a,b\n" + "".join(f"{row},{x[row, 0]},{x[row, 1]}\n" for row in rng.permutation(80)))
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(text, "HEAD_CHARACTERS", 8)
    monkeypatch.setattr(blocks, "MIN_DISK_BYTES", 1)
    monkeypatch.setattr(blocks, "STRETCH_BYTES", 1000)
    assert fiedler("convert", "edges.csv", "--out", "store")[0] == 0


@pytest.mark.parametrize(
    "arguments",
    [("components",), ("components", "--largest"), ("filter", *FILTER, "x.csv"), ("filter", *FILTER, "x.npy")],
)
def test_tables(fiedler, arguments):
    for source in ("edges.csv", "store"):
        assert fiedler(*arguments, source, "--out", f"{source}.csv")[0] == 0
    assert Path("store.csv").read_text() == Path("edges.csv.csv").read_text()


def test_inspect(fiedler):
    Path("nodes.csv").write_text("id,team,age\n" + "".join(f"{row},{'AB'[row % 2]},{row % 7}\n" for row in range(90)))
    options = "--nodes", "nodes.csv", "--label", "team"
    fiedler("convert", "edges.csv", *options, "--out", "store")
    assert fiedler("inspect", "store", "--json")[:2] == fiedler("inspect", "edges.csv", *options, "--json")[:2]


def test_an_array_in_and_out(fiedler):
    fiedler("filter", "edges.csv", *FILTER, "x.csv", "--out", "y.csv")
    assert fiedler("filter", "store", *FILTER, "x.npy", "--out", "y.npy")[0] == 0
    expected = np.loadtxt("y.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(np.load("y.npy")[expected[:, 0].astype(int)], expected[:, 1:])
    for taken in ("x.npy", next(Path("store").glob("*/indices.npy"))):
        assert "is an input" in fiedler("filter", "store", *FILTER, "x.npy", "--out", taken)[2]


def test_an_array_needs_row_numbers(fiedler):
    Path("edges.csv").write_text("source,target\n" + "".join(f"n{row},n{row + 1}\n" for row in range(79)))
    assert "not the row numbers" in fiedler("filter", "edges.csv", *FILTER, "x.npy")[2]


@pytest.mark.parametrize(
    "arguments",
    [
        *[(name,) for name in ("spectrum", "cluster", "embed", "report", "study")],
        ("interpolate", "--signals", "x.csv"),
        ("components", "--method", "spectral"),
        ("filter", *FILTER, "x.csv", "--exact"),
    ],
)
def test_what_cannot_run_says_so(fiedler, arguments):
    status, _, errors = fiedler(*arguments, "store")
    assert status == 1
    assert "cannot run on a store" in errors


def test_a_file_that_is_too_large_points_to_convert(fiedler, monkeypatch):
    monkeypatch.setattr("fiedler.spectral.memory.process_limits", lambda: [4000])
    assert "fiedler convert" in fiedler("inspect", "edges.csv")[2]
    assert fiedler("convert", "edges.csv", "--out", "store")[0] == 0


def test_pytorch_is_not_imported():
    code = "import sys; from fiedler.cli import app\nfor line in sys.argv[1:]: app(line.split(), standalone_mode=False)"
    lines = ["convert edges.csv --out store", "inspect store", f"filter store {' '.join(FILTER)} x.csv --out y.csv"]
    subprocess.run([sys.executable, "-c", f"{code}\nassert 'torch' not in sys.modules", *lines], check=True)
