import json

import numpy as np
import pytest

import fiedler as fd
from tests.support import python


def test_the_demo_beats_its_baseline_without_outside_data(tmp_path):
    result = python("-m", "fiedler", "demo", "--json", "--out", tmp_path / "demo.html", FIEDLER_DATA=None)
    assert "majority" in (tmp_path / "demo.html").read_text(encoding="utf-8")
    accuracy = {model: facts["test_accuracy"]["mean"] for model, facts in json.loads(result.stdout).items()}
    assert accuracy["gcn"] > accuracy["mlp"] + 0.1


def test_train_reports_what_the_library_computes(fiedler):
    status, output, _ = fiedler(
        "train", "digits", "--runs", 2, "--seed", 4, "--set", "layers=3", "--lr", 0.02, "--json"
    )
    data = fd.datasets.load("digits")
    scores = [fd.NodeClassifier(random_state=seed, layers=3, lr=0.02).fit(data).score(data) for seed in (4, 5)]
    assert status == 0
    assert json.loads(output)["test_accuracy"] == pytest.approx(
        {"mean": np.mean(scores), "std": np.std(scores, ddof=1)}
    )


def test_a_terminal_gets_a_progress_bar_on_standard_error(fiedler, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    _, output, errors = fiedler("train", "digits", "--max-epochs", 5)
    assert "run 1/1" in errors
    assert output.splitlines()[-1].startswith("auto on digits: test accuracy")


def test_training_on_the_largest_component_says_what_it_left_out(fiedler, data_folder):
    _, output, errors = fiedler("train", "cora", "--largest-component", "--max-epochs", 2, "--json")
    assert json.loads(output)["left_out"] == {"nodes": 223, "train": 18, "val": 41, "test": 85}
    assert "left out 223 nodes" in errors


def test_study(fiedler):
    arguments = "study", "digits", "--models", "gcn, Label-Propagation", "--runs", 2
    figures = json.loads(fiedler(*arguments, "--json")[1])["digits"]["models"]["gcn"]
    assert figures["whole"]["mean"] == pytest.approx(
        fd.evaluate(fd.datasets.load("digits"), runs=2).test_accuracy["mean"]
    )
    assert f"{100 * figures['whole']['mean']:.1f} ±" in fiedler(*arguments)[1]


def test_inspect(fiedler, data_folder):
    facts = json.loads(fiedler("inspect", "citeseer", "--json")[1])
    assert [facts[key] for key in ("n_nodes", "n_edges", "n_components", "largest_component")] == [
        3327,
        4552,
        438,
        2120,
    ]
    assert "48 without edges" in fiedler("inspect", "citeseer")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train corra", "no data set of that name"),
        ("train digits --model gnc", "Unknown model"),
        ("train digits --runs 0", "runs"),
        ("train digits --dropout 2", "dropout"),
        ("train digits --set K", "NAME=VALUE"),
        ("train digits --set model=gat", "no setting 'model'"),
        ("train digits --model gat --propagation first-order", "no setting"),
        ("train digits --model gcn --lr 1e30 --json", "NaN"),
    ],
)
def test_mistakes_get_a_message_and_no_output(fiedler, arguments, message):
    status, output, errors = fiedler(*arguments.split())
    assert (status in (1, 2), output) == (True, "")
    assert message in errors
