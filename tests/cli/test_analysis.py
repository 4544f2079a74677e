import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg

import fiedler as fd
from tests.support import run_code

# Two triangles with a weak bridge, and a pair apart.
EDGES = "source,target,weight\n007,a,1\na,b,1\nb,007,1\nb,c,0.1\nc,d,1\nd,e,1\ne,c,1\ny,z,2\nz,z,1\n"
IDS = ["007", "a", "b", "c", "d", "e", "y", "z"]
ADJACENCY = scipy.linalg.block_diag(1 - np.eye(3), 1 - np.eye(3), 2 - 2 * np.eye(2))
ADJACENCY[2, 3] = ADJACENCY[3, 2] = 0.1
LAPLACIAN = np.diag(ADJACENCY.sum(axis=1)) - ADJACENCY
SIGNAL = np.arange(8.0) ** 2


@pytest.fixture
def fiedler(fiedler):
    """Runs a command line in a folder with edges.csv and signals.csv."""
    Path("edges.csv").write_text(EDGES)
    Path("signals.csv").write_text("station,t\n" + "".join(f"{IDS[row]},{SIGNAL[row]}\n" for row in range(7, -1, -1)))

    return lambda line: fiedler(*line.split())


def columns_of(text):
    return {name: values for name, *values in zip(*csv.reader(io.StringIO(text)), strict=True)}


def test_inspect_reads_files(fiedler):
    Path("nodes.csv").write_text("id\na\nalone\n")
    _, output, errors = fiedler("inspect edges.csv --nodes nodes.csv --json")
    assert [json.loads(output)[key] for key in ("n_nodes", "n_edges", "n_components")] == [9, 8, 3]
    assert errors.startswith("Warning: nodes.csv lacks 7")
    assert "dropped 1 self-loop" in fiedler("inspect edges.csv --columns 1,2 --header --separator ,")[1]


def test_spectrum(fiedler):
    _, output, errors = fiedler("spectrum edges.csv -k 4 --json --out u.csv")
    eigenvalues, table = json.loads(output)["eigenvalues"], columns_of(Path("u.csv").read_text())
    assert (table.pop("id"), "dropped 1 self-loop" in errors) == (IDS, True)
    vectors = np.array(list(table.values()), float).T
    np.testing.assert_allclose(eigenvalues, np.linalg.eigvalsh(LAPLACIAN)[:4], atol=1e-10)
    np.testing.assert_allclose(LAPLACIAN @ vectors, vectors * eigenvalues, atol=1e-10)
    assert fiedler("spectrum edges.csv --laplacian normalized")[1].split()[-2:] == ["7", "2"]


@pytest.mark.parametrize("method", ["traversal", "spectral"])
def test_components(fiedler, method):
    assert json.loads(fiedler(f"components edges.csv --method {method} --out c.csv --json")[1])["sizes"] == [6, 2]
    assert columns_of(Path("c.csv").read_text()) == {"id": IDS, "component": list("00000011")}
    fiedler(f"components edges.csv --method {method} --largest --out largest.csv")
    largest = fd.read_graph("largest.csv")
    assert (largest.nodes.tolist(), largest.adjacency.toarray().tolist()) == (IDS[:6], ADJACENCY[:6, :6].tolist())


def band(low, high):
    values, vectors = np.linalg.eigh(LAPLACIAN)
    return vectors * ((low < values) & (values < high)) @ vectors.T


@pytest.mark.parametrize(
    ("arguments", "matrix"),
    [
        ("heat:2", scipy.linalg.expm(-2 * LAPLACIAN)),
        ("Heat:2 --degree 40", scipy.linalg.expm(-2 * LAPLACIAN)),
        ("tikhonov:3 --tol 1e-11", np.linalg.inv(np.eye(8) + 3 * LAPLACIAN)),
        ("pagerank:0.2", 0.2 * np.linalg.inv(np.eye(8) - 0.8 * ADJACENCY / ADJACENCY.sum(axis=0))),
        ("lowpass:1", band(-1, 1)),
        ("highpass:1,0 --exact", band(1, 9)),
        ("bandpass:1,3.6,0.2", band(1, 3.6)),
    ],
)
def test_filter_returns_the_same_table(fiedler, arguments, matrix):
    table = columns_of(fiedler(f"filter edges.csv --signals signals.csv --filter {arguments}")[1])
    assert table["station"] == IDS[::-1]
    np.testing.assert_allclose(np.array(table["t"], float)[::-1], matrix @ SIGNAL, atol=1e-6)


def test_cluster_and_embed(fiedler):
    assert columns_of(fiedler("cluster edges.csv -k 3")[1]) == {"id": IDS, "cluster": list("00011122")}
    x = np.array(columns_of(fiedler("embed edges.csv -k 1 --laplacian combinatorial")[1])["x1"], float)
    np.testing.assert_allclose(abs(x @ np.linalg.eigh(LAPLACIAN)[1][:, 2]), 1)


def test_interpolate_says_what_it_could_not_fill(fiedler):
    Path("gaps.csv").write_text("id,t\nb,0\nc,3\na,\n")
    _, output, errors = fiedler("interpolate edges.csv --signals gaps.csv --json")
    facts = json.loads(output)
    assert (facts["n_filled"], facts["n_unfilled"], "Left 2 blank" in errors) == (4, 2, True)
    assert dict(facts["rows"]) == pytest.approx(dict(zip(IDS, [0, 0, 0, 3, 3, 3, None, None], strict=True)), abs=1e-8)


def test_a_data_set_joins_to_a_table(fiedler):
    Path("one.csv").write_text("id,t\n1796,5\n")
    table = columns_of(fiedler("interpolate digits --signals one.csv")[1])
    assert (table["id"][:2], set(table["t"])) == (["1796", "0"], {"5"})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect edgs.csv", "no file edgs.csv"),
        ("inspect .", "directory"),
        ("inspect edges.csv --nodes none.csv", "none.csv"),
        ("inspect digits --nodes signals.csv", "is for files"),
        ("spectrum edges.csv -k 9", "9"),
        ("spectrum edges.csv --laplacian signless", "signless"),
        ("components edges.csv --largest", "--out"),
        ("components edges.csv --out ./edges.csv", "is an input"),
        ("embed edges.csv --out nowhere/x.csv", "no folder"),
        ("embed edges.csv --out x.npy", ".csv"),
        ("cluster edges.csv -k 9", "9 clusters"),
        ("interpolate edges.csv --signals signals.csv --out signals.csv", "is an input"),
        ("filter edges.csv --signals signals.csv --filter heat", "heat:T"),
        ("filter edges.csv --signals signals.csv --filter heat:1,2", "heat:T"),
        ("filter edges.csv --signals signals.csv --filter heat:-1", "from 0 up"),
        ("filter edges.csv --signals signals.csv --filter lowpass:1,0", "exact"),
    ],
)
def test_mistakes_get_a_message_and_no_output(fiedler, line, message):
    status, output, errors = fiedler(line + " --json")
    assert (status in (1, 2), output, Path("edges.csv").read_text()) == (True, "", EDGES)
    assert message in errors


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("filter --help", {"numpy", "pyarrow", "torch"}), ("cluster {} -k 3 --json", {"torch"})],
)
def test_commands_import_only_what_they_need(tmp_path, line, unwanted):
    (tmp_path / "edges.csv").write_text(EDGES)
    arguments = [word.format(tmp_path / "edges.csv") for word in line.split()]
    code = f"import sys, fiedler.cli; fiedler.cli.app({arguments}, standalone_mode=False); print(*sys.modules)"
    assert not unwanted & set(run_code(code).splitlines()[-1].split())
