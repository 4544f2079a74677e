import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def molecules(name, sizes):
    """Rings and stars, whose node ids repeat from one graph to the next."""
    rows = [
        (f"{shape}{size}", 0 if shape == "star" else node - 1, node % size, shape)
        for size in sizes
        for shape in ("ring", "star")
        for node in range(1, size + (shape == "ring"))
    ]
    pd.DataFrame(rows, columns=["molecule", "source", "target", "shape"]).to_csv(name, index=False)


def test_graphs_from_an_edge_list_to_new_predictions(fiedler):
    molecules("edges.csv", range(5, 25))
    molecules("new.csv", [30])
    options = "--graph-id molecule --label shape --max-epochs 40 --hidden 8 --runs 2 --out run --json"
    status, output, errors = fiedler("train", "edges.csv", *options.split())
    assert status == 0, errors
    result = json.loads(output)
    assert (result["model"], result["test_accuracy"]["mean"]) == ("eigenpool", 1)
    assert list(result["metrics"]) == ["eigenpool", "majority", "flat gcn"]
    assert pd.read_csv("run/predictions.csv").split.value_counts().tolist() == [32, 4, 4]
    assert "4 test graphs" in Path("run/report.html").read_text("utf-8")

    assert fiedler("predict", "run/model.fiedler", "new.csv", "--out", "new-out.csv", "--embeddings", "x.csv")[0] == 0
    assert pd.read_csv("new-out.csv", index_col="id").prediction.to_dict() == {"ring30": "ring", "star30": "star"}
    assert pd.read_csv("x.csv").id.tolist() == ["ring30", "star30"]


def test_signals_from_a_table_to_new_predictions(fiedler, rng):
    Path("edges.csv").write_text("source,target\na,b\nb,c\nc,d\n")
    table = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd")).assign(state=["rest", "task"] * 30)
    table.a += 8 * (table.state == "task")
    table.to_csv("scans.csv", index=False)
    table[list("dcba")][:4].to_csv("new.csv", index=False)
    options = "--signals scans.csv --label state --max-epochs 15 --set K=2 --out run --no-refit"
    status, output, errors = fiedler("train", "edges.csv", *options.split())
    assert status == 0, errors
    assert "On 6 test samples" in output
    assert "6 test samples" in Path("run/report.html").read_text("utf-8")

    assert fiedler("predict", "run/model.fiedler", "edges.csv", "--signals", "new.csv", "--out", "out.csv")[0] == 0
    scored, known = pd.read_csv("out.csv"), pd.read_csv("run/predictions.csv")
    assert scored.prediction.tolist() == ["rest", "task"] * 2
    np.testing.assert_allclose(scored.confidence, known.confidence[:4], rtol=1e-5)
    assert "--signals" in fiedler("predict", "run/model.fiedler", "edges.csv")[2]


def test_a_tu_data_set_by_name_and_by_folder(fiedler, data_folder):
    status, output, errors = fiedler("train", "mutag", "--max-epochs", "40", "--out", "run", "--no-refit", "--json")
    assert status == 0, errors
    assert json.loads(output)["val_accuracy"]["mean"] > 0.7
    assert fiedler("predict", "run/model.fiedler", data_folder / "tu" / "MUTAG", "--out", "out.csv")[0] == 0
    assert pd.read_csv("out.csv").confidence.tolist() == pd.read_csv("run/predictions.csv").confidence.tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train edges.csv --graph-id molecule --label shape --model gat", "for graphs"),
        ("train edges.csv --graph-id molecule --label shape --largest-component", "node classification"),
        ("train edges.csv --graph-id molecule", "no labels"),
    ],
)
def test_mistakes(fiedler, line, message):
    molecules("edges.csv", range(5, 9))
    status, _, errors = fiedler(*line.split())
    assert status in (1, 2)
    assert message in " ".join(errors.replace("│", " ").split())


def test_a_model_refuses_another_kind_of_data(fiedler):
    molecules("edges.csv", range(5, 9))
    Path("pair.csv").write_text("source,target\na,b\n")
    Path("nodes.csv").write_text("id,x,y\na,1,p\nb,2,q\n")
    Path("scans.csv").write_text("a,b,y\n1,2,p\n2,1,q\n")
    for line in (
        "edges.csv --graph-id molecule --label shape --model gcn --out graphs",
        "pair.csv --signals scans.csv --label y --model mlp --out samples",
        "pair.csv --nodes nodes.csv --label y --out nodes",
    ):
        assert fiedler("train", *line.split(), "--max-epochs", "1")[0] == 0
    assert "Best-connected" not in Path("graphs/report.html").read_text("utf-8")
    for line, message in [
        ("graphs/model.fiedler pair.csv --signals scans.csv", "--signals is not for a model of graphs"),
        ("graphs/model.fiedler edges.csv --features nodes.csv", "--features is not for a model of graphs"),
        ("nodes/model.fiedler edges.csv --graph-id molecule", "--graph-id is not for a model of nodes"),
        ("samples/model.fiedler digits", "is for samples, but digits has nodes"),
    ]:
        status, _, errors = fiedler("predict", *line.split())
        assert status == 1
        assert message in errors
