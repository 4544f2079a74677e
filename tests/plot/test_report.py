import html
import json
import os
import re
import sys

import networkx
import numpy as np
import pytest

import fiedler as fd
from benchmarks.verdict import assessed, ring_case
from fiedler.cli import main
from fiedler.data.homophily import homophily
from fiedler.plot.report import structure
from tests.support import awkward_graphs


@pytest.fixture
def read(tmp_path):
    """Writes a report, and returns its visible text."""

    def write(*arguments):
        fd.plot.write_report(tmp_path / "report.html", *arguments)
        body = (tmp_path / "report.html").read_text("utf-8").partition("<body>")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())

    return write


def test_homophily_agrees_with_networkx(planted):
    data = fd.NodeData(planted.graph, None, planted.labels)
    peer = networkx.from_scipy_sparse_array(data.graph.adjacency)
    networkx.set_node_attributes(peer, dict(enumerate(data.labels.tolist())), "label")
    assert homophily(data).score == pytest.approx(networkx.attribute_assortativity_coefficient(peer, "label"))
    numbers = fd.NodeData(data.graph, None, data.labels, task="regression")
    assert homophily(numbers).score == pytest.approx(networkx.numeric_assortativity_coefficient(peer, "label"))


@pytest.mark.parametrize("splits", [{"train": np.arange(30), "val": np.arange(30, 50)}, {}])
def test_homophily_never_sees_test_labels(splits):
    labels = np.where(np.arange(100) < 50, np.arange(100) // 25, np.arange(100) % 2)
    found = homophily(fd.NodeData(fd.generators.path(100), None, labels, test=np.arange(50, 100), **splits))
    assert (found.n_labels, found.n_edges, found.observed, found.chance) == (50, 49, 48 / 49, 0.5)


@pytest.mark.parametrize(
    ("labels", "finding"),
    [
        (np.arange(120) // 60, "are smooth"),
        (np.arange(120) // 3 % 2, "partly smooth"),
        (np.arange(120) // 2 % 2, "as chance"),
        (np.arange(120) % 2, "rough"),
        (np.zeros(120, int), "all the same"),
        (np.arange(120) % 2 - 1, "Too few edges"),
    ],
)
def test_advice_follows_the_labels(labels, finding):
    assert finding in homophily(fd.NodeData(fd.generators.ring(120), None, labels)).advice[0]


@pytest.mark.parametrize("name", [*awkward_graphs(), "empty"])
def test_awkward_graphs_get_a_report(read, name):
    graph = {**awkward_graphs(), "empty": fd.Graph(np.zeros((0, 0)))}[name]
    text = read(graph)
    assert f"Nodes {graph.n_nodes} Edges {graph.n_edges}" in text
    assert ("has no edges" in text) == (graph.n_edges == 0)
    assert "nan" not in text.split()


def test_results_stand_beside_their_baselines(read, tmp_path, planted, results):
    text = read(planted, results)
    for expected in ["The graph helps.", "810 test nodes", "gcn 91.2% 88.0% majority 33.3% n/a", "green 17 243 10"]:
        assert expected in text
    assert re.findall('"best">([^<]*)', (tmp_path / "report.html").read_text("utf-8")) == ["91.2%"]


def test_the_page_opens_with_a_defeat_the_result_and_what_to_do(read, planted, results):
    vars(results).update(defeat="gcn loses.", next_steps=["Label more."])
    opening = "Title gcn loses. gcn has accuracy 91.2%. The graph helps. What to do next Label more. Nodes 900"
    assert read(planted, results, "Title").startswith(opening)


def test_models_are_suggested_only_before_there_are_results(read, planted, results):
    data = fd.NodeData(planted.graph, None, planted.labels)
    assert "such as gcn, gat" in read(data)
    assert "such as gcn, gat" not in read(data, results)


def test_a_rare_class_is_judged_by_its_ranking(read):
    results = assessed(data := ring_case(0), 0, "trees", max_epochs=60)
    text = read(data, results)
    opening = text.partition("What to do next")[0]
    assert "average precision" in opening
    assert "accuracy" not in opening
    assert f"Top 10 {results.top[1]['precision']:.1%}" in text
    assert f"probability of {results.threshold:.3g} up" in text
    assert all(f"{kind.capitalize()} {share:.1%}" in text for kind, share in results.drivers.items())
    assert len(results.drivers) == 4


def test_regression(read):
    values = np.where(np.arange(60) == 7, np.nan, 1000 * np.arange(60.0))
    splits = {"train": np.arange(0, 60, 2), "test": np.arange(9, 59, 2)}
    data = fd.NodeData(fd.generators.path(60), None, values, task="regression", notes=["Read with care."], **splits)
    text = read(data, assessed(data, 0, "label-propagation"))
    for expected in ["has R squared 1.000", "Predicted against true", "Labelled nodes 59", "Read with care."]:
        assert expected in text


def test_several_labels(read):
    places = np.arange(90)
    labels = np.stack([places < 60, (places >= 50) & (places < 80)], axis=1)
    splits = {"train": places[::3], "val": places[1::3], "test": places[2::3]}
    data = fd.NodeData(fd.generators.path(90), None, labels, task="multilabel", class_names=["a", "b"], **splits)
    text = read(data, assessed(data, 0, "label-propagation"))
    for expected in ["has micro-F1", "Recall a 20 ", "a (60) b (20) no label (10)", "between the sets of labels"]:
        assert expected in text


def test_nothing_to_score(read, results):
    vars(results).update(n_scored=0, metrics={}, by_component_size=[], confusion=None, history=[])
    vars(results).update(summary=type(results).summary, graph_finding="")
    text = read(fd.NodeData(fd.generators.path(2), None, [0, -1], train=[0]), results)
    assert "nothing to score" in text
    assert "Too few edges" in text


def test_many_classes_list_the_commonest_mistakes(read, results):
    vars(results).update(classes=[f"c{index}" for index in range(50)], confusion=90 * np.eye(50, dtype=int))
    results.confusion[3, 40], results.confusion[9, 1] = 2, 7
    assert "Count c9 c1 7 c3 c40 2 By component" in read(fd.generators.path(2), results)


@pytest.mark.parametrize("most_exact", [0, 2000])
def test_the_gap_is_that_of_the_largest_component(read, monkeypatch, most_exact):
    monkeypatch.setattr(structure, "MAX_EXACT_NODES", most_exact)
    ring_and_pair = fd.Graph.from_edges([0, 1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 0, 7])
    assert "The 6 lowest of the largest component. The first above zero is 0.5:" in read(ring_and_pair)


def test_a_large_component_is_not_solved(read, monkeypatch):
    monkeypatch.setattr(structure, "MAX_EXACT_NODES", 5)
    monkeypatch.setattr(structure, "MAX_SOLVED_NODES", 5)
    assert "too large to solve quickly" in read(fd.generators.ring(6))


def test_an_interruption_leaves_the_old_report(read, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        read(fd.Graph([[0]]))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_pubmed_is_small_enough_to_send(data_folder, read, tmp_path):
    assert "Nodes 19,717 Edges 44,324" in read(fd.datasets.load("pubmed"))
    assert (tmp_path / "report.html").stat().st_size < 5e6


def test_the_command(tmp_path, monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["fiedler", "report", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    for name in ["edges.csv", "edges.html"]:
        (tmp_path / name).write_text("source,target\n007,a\na,b\n")
    (tmp_path / "nodes.csv").write_text("id,topic\n007,spies\na,letters\nb,letters\n")
    status, output, _ = run("edges.csv --nodes nodes.csv --label topic --out page.html --json")
    assert (status, json.loads(output)["report"]) == (0, "page.html")
    for expected in ["<h1>edges.csv</h1>", "<td>007</td>", "spies"]:
        assert expected in (tmp_path / "page.html").read_text("utf-8")
    assert "End its name in .html" in run("edges.csv --out edges.csv")[2]
    assert "is an input" in run("edges.html --out edges.html")[2]
    assert "no folder" in run("edges.csv --out missing/page.html")[2]
