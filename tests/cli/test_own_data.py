"""From a user's files to predictions, a saved model and a report."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import fiedler as fd

TRAIN = "train", "edges.csv", "--nodes", "nodes.csv", "--max-epochs", "60", "--label", "topic"


def write(name, rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def read(name):
    with open(name, newline="", encoding="utf-8") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


@pytest.fixture
def table(fiedler, rng):
    """Two communities whose features say little, with a third of the topics blank."""
    source, target, _ = fd.generators.block_model([100, 100], 0.08, 0.004, random_state=0).edges
    write("edges.csv", [("from", "to"), *((f"{a:03}", f"{b:03}") for a, b in zip(source, target, strict=True))])
    rows = [("id", "income", "colour", "topic", "score")]
    for node in range(200):
        side = node // 100
        topic, score = ("=art", "sport")[side] if node % 3 else "", round(1000 + 50 * side + rng.normal(), 2)
        rows.append((f"{node:03}", round(rng.normal(5e4 + 1e4 * side, 1e4)), rng.choice(["red", "blue"]), topic, score))
    write("nodes.csv", rows)
    return rows


def test_train_then_predict_on_reordered_files_with_a_new_node(fiedler, table):
    status, output, _ = fiedler(*TRAIN, "--ignore", "score", "--out", "run", "--embeddings", "hidden.csv", "--json")
    facts, before = json.loads(output), read("run/predictions.csv")
    assert status == 0
    assert facts["metrics"]["auto"]["accuracy"] == facts["test_accuracy"]["mean"] > 0.85
    assert facts["verdict"].startswith("The graph helps")
    assert [before["000"][name] for name in ("prediction", "label_given", "split")] == ["'=art", "false", ""]
    assert list(read("hidden.csv")["007"])[:3] == ["id", "x1", "x2"]

    write("new.csv", [(row[2], row[0], row[1]) for row in [table[0], ("new", 5e4, "green"), *table[:0:-1]]])
    assert fiedler("predict", "run/model.fiedler", "edges.csv", "--nodes", "new.csv", "--out", "scored.csv")[0] == 0
    after = read("scored.csv")
    assert list(after["new"])[:3] == ["id", "prediction", "confidence"]
    # The saved model has learned from every label. The rows that had one keep the scores from before that.
    moved = {node for node, row in before.items() if abs(float(after[node]["p_sport"]) - float(row["p_sport"])) > 1e-5}
    assert {before[node]["split"] for node in moved} - {"train", "val"} == {"test"}


def probabilities(name):
    return {node: float(row["p_sport"]) for node, row in read(name).items()}


def test_a_row_index_is_not_taken_for_ids_and_the_choice_is_remembered(fiedler, table, rng):
    write("edges.csv", [("from", "to", "calls"), *((a, b, 1 + a % 7) for a, b in rng.integers(200, size=(900, 2)))])
    rows = [(int(table[1 + node][0]), *table[1 + node][1:4]) for node in rng.permutation(200)]
    write("nodes.csv", [("", "node", "0", "1", "topic"), *((number, *row) for number, row in enumerate(rows))])
    assert fiedler(*TRAIN, "--columns", "from,to,calls", "--out", "run", "--no-refit", "--model", "gcn")[0] == 0
    assert fiedler("predict", "run/model.fiedler", *TRAIN[1:4], "--out", "again.csv")[0] == 0
    assert probabilities("again.csv") == probabilities("run/predictions.csv")


def test_a_table_without_a_header_must_keep_its_columns(fiedler, table):
    write("nodes.csv", [(row[0], row[3], row[1], row[4], row[4]) for row in table[1:]])
    write("shifted.csv", [(row[0], row[1], row[4], row[4]) for row in table[1:]])
    assert fiedler(*TRAIN[:-1], 2, "--ignore", 5, "--out", "run")[0] == 0
    assert "by number" in fiedler("predict", "run/model.fiedler", "edges.csv", "--nodes", "shifted.csv")[2]


def test_a_model_of_arrays_gets_a_files_numbers_unscaled(planted, rng, tmp_path):
    features = 100 + 10 * rng.normal(np.eye(3)[planted.labels], 0.3)
    data = fd.NodeData(planted.graph, features, planted.labels, **planted.splits)
    model = fd.NodeClassifier("mlp", random_state=0).fit(data)
    np.save(tmp_path / "graph.npy", planted.graph.adjacency.toarray())
    np.save(tmp_path / "features.npy", features)
    from_files = model.read(tmp_path / "graph.npy", features=tmp_path / "features.npy")
    np.testing.assert_allclose(model.predict_proba(from_files), model.predict_proba(data), atol=1e-4)


def test_disguised_labels_stay_out_of_the_features(fiedler, table):
    rows = [(row[0], 2 + at + at // 9, "x" * (at < 100), row[1], row[3]) for at, row in enumerate(table[1:])]
    write("nodes.csv", [("id", "row", "is_art", "income", "topic"), *rows])
    write("long.csv", [("id", "feature", "value"), *((row[0], name, 1) for row in rows for name in ("topic", "other"))])
    data = fd.read_dataset("edges.csv", "nodes.csv", label="topic", features="long.csv")
    assert (data.encoder.columns, data.raw_features.matrix_names) == (["income"], ["other"])


def test_categories_survive_a_decimal_point_and_strangers_are_reported(fiedler, table):
    def with_shops(form):
        write("nodes.csv", [("id", "shop_id"), *((row[0], form.format(at % 3)) for at, row in enumerate(table[1:]))])
        return "edges.csv", "nodes.csv"

    data = fd.read_dataset(*with_shops("1{}"))
    np.testing.assert_array_equal(fd.read_dataset(*with_shops("1{}.0"), encoder=data.encoder).features, data.features)
    with pytest.warns(UserWarning, match="'shop_id'.*200 of 200 values"):
        fd.read_dataset(*with_shops("21{}"), encoder=data.encoder)


def test_classes_keep_the_datas_order(planted):
    data = fd.NodeData(planted.graph, planted.features, np.array(["10", "2", "1"])[planted.labels], **planted.splits)
    model = fd.NodeClassifier("gcn", random_state=0).fit(data)
    assert tuple(model.classes_) == data.class_names == ("1", "2", "10")
    assert model.score(data) > 0.6


def test_regression(fiedler, table):
    arguments = "train", "edges.csv", "--nodes", "nodes.csv", "--label", "score", "--ignore", "topic", "--out", "run"
    arguments += "--max-epochs", "80"
    assert "regression" in fiedler(*arguments)[2]
    facts = json.loads(fiedler(*arguments, "--task", "regression", "--json")[1])
    assert facts["metrics"]["auto"]["rmse"] < facts["metrics"]["mean"]["rmse"]
    assert facts["metrics"]["label propagation"]["r2"] > 0.8
    assert 990 < float(read("run/predictions.csv")["007"]["prediction"]) < 1030


def test_four_nodes_and_two_labels(fiedler):
    write("edges.csv", [("source", "target"), ("ann", "bob"), ("bob", "cy")])
    write("nodes.csv", [("id", "topic"), ("ann", "A"), ("bob", ""), ("cy", "B"), ("dee", "")])
    assert fiedler(*TRAIN, "--out", "run")[0] == 0
    rows = read("run/predictions.csv")
    assert [row["no_label_in_component"] for row in rows.values()] == ["false"] * 3 + ["true"]
    assert {row["prediction"] for row in rows.values()} <= {"A", "B"}


def test_attention_by_id(fiedler, table):
    assert fiedler(*TRAIN, "--model", "gat", "--max-epochs", 3, "--attention", "attention.csv")[0] == 0
    with open("attention.csv", encoding="utf-8") as file:
        weights = [float(row["layer2_head1"]) for row in csv.DictReader(file) if row["target"] == "007"]
    assert len(weights) > 1
    assert sum(weights) == pytest.approx(1, abs=1e-5)


def test_an_interrupted_run_leaves_the_earlier_files(fiedler, table, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    fiedler(*TRAIN, "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    monkeypatch.setattr(fd.plot, "write_report", interrupt)
    assert fiedler(*TRAIN, "--out", "run", "--seed", 1)[0] != 0
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before != {}


def test_mistakes(fiedler, table):
    fd.NodeClassifier(max_epochs=1).fit(fd.read_dataset("edges.csv", "nodes.csv", label="topic")).save("model")
    write("few.csv", [row[:2] for row in table])
    before = Path("nodes.csv").read_bytes()
    for arguments, message in [
        (("train", "edges.csv"), "--label"),
        ((*TRAIN[:-1], "tpoic"), "tpoic"),
        ((*TRAIN, "--embeddings", "nodes.csv"), "is an input"),
        (("predict", "nodes.csv", "edges.csv"), "not a fiedler model"),
        (("predict", "absent", "edges.csv"), "absent"),
        (("predict", "model", "edges.csv", "--nodes", "few.csv"), "colour"),
        (("predict", "model", "edges.csv", "--nodes", "nodes.csv", "--out", "model"), "is an input"),
    ]:
        status, output, errors = fiedler(*arguments)
        assert (status, output) == (1, "")
        assert message in errors
    assert Path("nodes.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "least"),
    [
        (
            "musae_facebook/facebook_edges.csv --nodes musae_facebook/facebook_target.csv --label page_type "
            "--features musae_facebook/facebook.json",
            0.92,
        ),
        (
            "gephi_csv/political-books-edges.csv --nodes gephi_csv/political-books-nodes.csv "
            "--label political_ideology",
            0.7,
        ),
        ("linqs_cora/cora.cites --nodes linqs_cora/cora.content.gz --label -1", 0.84),
    ],
)
def test_real_files(fiedler, data_folder, line, least):
    words = [data_folder / word if "/" in word else word for word in line.split()]
    output = fiedler("train", *words, "--max-epochs", 40, "--set", "max_models=1", "--json")[1]
    assert np.greater_equal(json.loads(output)["test_accuracy"]["mean"], least)
