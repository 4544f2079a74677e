import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import fiedler as fd
from fiedler.data import read_dataset, stratified_splits

MATRIX = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 0], [1, 0, 1]])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return name


def read(nodes=None, edges="source,target\nann,bob\nbob,cy\nbob,ann\n", **options):
    return read_dataset(write("edges.csv", edges), nodes and write("nodes.csv", nodes), **options)


def read_rows(header, rows, **options):
    lines = [",".join(map(str, row)) for row in rows]
    return read("\n".join([header, *lines]), "0,1\n", **options)


def dense(data):
    return scipy.sparse.csr_array(data.features).toarray()


def test_four_nodes_and_two_labels():
    data = read("who,team\ndee,\ncy,B\nbob,\nann,A\n", label="TEAM")
    assert (data.labels.tolist(), data.class_names, data.label_name) == ([0, -1, 1, -1], ("A", "B"), "team")
    assert [rows.tolist() for rows in data.splits.values()] == [[0, 2], [], []]
    assert (data.has_features, data.encoder) == (False, None)
    graph = fd.read_graph("edges.csv", write("ids.csv", "id\ndee\ncy\nbob\nann\n"))
    assert (data.graph.nodes.tolist(), data.graph.changes) == (graph.nodes.tolist(), graph.changes)
    assert (data.graph.adjacency != graph.adjacency).nnz == 0


@pytest.mark.parametrize("id", ["Who", 3, -1, "3"])
def test_chosen_id_and_a_missing_endpoint(id):
    data = read("team,age,who\nB,40,cy\nA,20,ann\nA,30,al\n", id=id, label=1)
    assert (data.graph.nodes.tolist(), data.labels.tolist()) == (["al", "ann", "bob", "cy"], [0, 0, -1, 1])
    np.testing.assert_allclose(dense(data), [[0, 0], [-(1.5**0.5), 0], [0, 1], [1.5**0.5, 0]])
    assert any("missing from nodes.csv: 1, such as 'bob'" in note for note in data.notes)
    inside = fd.largest_component(data)
    np.testing.assert_array_equal(inside.encoder.transform(inside.raw_features), dense(data)[1:])
    assert inside.class_names == ("A", "B")


def test_headerless_word_counts(rng):
    words = (rng.random((30, 40)) < 0.05).astype(int)
    rows = ["\t".join(map(str, [node, *words[node], "ab"[node % 2]])) for node in rng.permutation(30)]
    data = read_dataset(write("x.cites", "0\t1\n"), write("x.content.gz", "\n".join(rows)), label=-1)
    assert (data.features.toarray().tolist(), data.labels.tolist()) == (words.tolist(), [0, 1] * 15)
    again = read_dataset("x.cites", "x.content.gz", encoder=data.encoder)
    assert (dense(again).tolist(), again.known.any(), len(again.train)) == (words.tolist(), False, 0)


def test_row_order_changes_nothing(rng):
    rows = [(node, rng.normal(), rng.choice(["u", "v"]), rng.choice(list("bac"))) for node in range(50)]
    first, second = (read_rows("id,x,kind,y", order, label="y") for order in (rows, rows[::-1]))
    assert (first.encoder, first.class_names) == (second.encoder, ("a", "b", "c"))
    for name in ("features", "labels", "train", "val", "test"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    assert read_rows("id,x,kind,y", rows, label="y", random_state=1).train.tolist() != first.train.tolist()


def test_splits_are_stratified(rng):
    labels = rng.permutation(np.repeat([-1, 0, 1, 2, 3], [9, 100, 10, 2, 1]))
    counts = [np.bincount(labels[rows], minlength=4).tolist() for rows in stratified_splits(labels).values()]
    assert counts == [[60, 6, 1, 1], [20, 2, 1, 0], [20, 2, 0, 0]]
    values = rng.permutation(200).astype(float)
    assert np.bincount(values[stratified_splits(values)["val"]].astype(int) // 20).tolist() == [4] * 10


def test_split_column():
    data = read("id,y,part\nann,A,Train\nbob,,train\ncy,B,validation\ndee,A,\n", label="y", split="part")
    assert ([rows.tolist() for rows in data.splits.values()], data.has_features) == ([[0], [2], []], False)
    assert not any("Split by" in note for note in data.with_splits([2]).notes)


def test_the_label_does_not_leak(rng):
    classes = rng.permutation([0, 1, 2] * 20)
    rows = [(node, "abc"[y], 7 * y, int(y == 1), int(node == 4), "abc"[y]) for node, y in enumerate(classes)]
    assert read_rows("id,copy,code,is_b,rare,y", rows, label="y").encoder.columns == ["rare"]
    rows = [(node, 1.8 * y + 32, rng.normal(y), y) for node, y in enumerate(rng.normal(size=30))]
    assert read_rows("id,fahrenheit,x,y", rows, label="y", task="regression").encoder.columns == ["x"]


def test_spellings_of_labels():
    assert read("id,y\nann,1.0\nbob,NaN\ncy,1\ndee,10\n", label="y").labels.tolist() == [0, -1, 0, 1]
    assert read("id,y\nann,None\nbob,NA\ncy,mild\n", label="y").class_names == ("None", "mild")
    data = read("id;y\nann;-1\nbob;\ncy;2,5\n", label="y", task="regression")
    np.testing.assert_array_equal(data.labels, [-1, np.nan, 2.5])
    with pytest.raises(ValueError, match=r"60 different values.*task="):
        read_rows("id,y", [(node, node % 60) for node in range(300)], label="y")


@pytest.mark.parametrize(
    ("nodes", "options", "message"),
    [
        ("id,y\nann,1.5\nbob,2\n", {"label": "y"}, r"nodes.csv, column 'y'.*1\.5.*task="),
        ("id,y\nann,1.5\nbob,x\n", {"label": "y", "task": "regression"}, "line 3, column 'y'"),
        ("id,y\nann,\n", {"label": "y"}, "no node has a label"),
        ("id,y\nann,A\n", {"label": "z"}, "no column 'z' for label=.*'id', 'y'"),
        ("id,y\nann,A\n", {"label": 0}, "number from 1 to 2"),
        ("id,y\nann,A\n", {"ignore": ["z"]}, "no column 'z' for ignore="),
        ("y,who\nA,ann\n", {"label": "y"}, "add --id who"),
        ("y,who\nann,1\n", {"label": "y"}, "read as the ids"),
        ("id,y\nann,A\nann,B\n", {"label": "y"}, "line 3.*also on line 2"),
        ("id,y\nzed,A\n", {"label": "y"}, "none of the graph's ids"),
        ("id,x,x,y\nann,1,2,A\n", {"label": "y"}, "two columns are called 'x'"),
        ("id,y,s\nann,A,dev2\n", {"label": "y", "split": "s"}, "line 2, column 's'.*not a split"),
        ("id,y,s\nann,A,test\n", {"label": "y", "split": "s"}, "marked train"),
        ("id,y\nann,A\n", {"label": "y", "train_share": 60}, "fractions"),
        (None, {"label": "y"}, "nodes="),
    ],
)
def test_bad_input(nodes, options, message):
    with pytest.raises(ValueError, match=message):
        read(nodes, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.json.gz", json.dumps({"dee": [2, 10], "cy": [], "bob": [10, 3], "ann": [2]})),
        ("f.csv", "id,a,b,c\ndee,1,0,1\ncy,0,0,0\nbob,0,1,1\nann,1,0,0\n"),
        ("f.txt", "dee 1 0 1\ncy 0 0 0\nbob 0 1 1\nann 1 0 0\n"),
        ("f.csv", "node_id,feature_id,value\ndee,c,1\ndee,a,1\nbob,b,1\nbob,c,1\nann,a,1\n"),
        ("f.csv", "bob,b\ndee,c\ndee,a\nbob,c\nann,a\n"),
    ],
)
def test_feature_files(name, text):
    np.testing.assert_array_equal(dense(read(features=write(name, text))), MATRIX)
    np.testing.assert_array_equal(dense(read("id,y\nann,A\ndee,B\n", label="y", features=name)), MATRIX)


def test_named_features_are_matched_by_name():
    encoder = read(features=write("f.json", '{"ann": ["a", "c"], "bob": ["b"]}')).encoder
    data = read(features=write("g.json", '{"cy": ["c", "aa"]}'), encoder=encoder)
    assert dense(data).tolist() == [[0, 0, 0], [0, 0, 0], [0, 0, 1]]
    with pytest.raises(ValueError, match="features="):
        read(encoder=encoder)


@pytest.mark.parametrize("name", ["f.npy", "f.npz"])
def test_rows_of_a_feature_matrix(name):
    np.save("f.npy", MATRIX)
    scipy.sparse.save_npz("f.npz", scipy.sparse.csr_array(MATRIX))
    np.testing.assert_array_equal(dense(read("id\ndee\ncy\nbob\nann\n", features=name)), MATRIX[::-1])
    np.testing.assert_array_equal(dense(read("id\n3\n1\n0\n2\n", "0,1\n", features=name, row_order="ids")), MATRIX)
    by_table = read("id\n3\n1\n0\n2\n", "0,1\n", features=name, row_order="table")
    np.testing.assert_array_equal(dense(by_table)[[3, 1, 0, 2]], MATRIX)
    with pytest.raises(ValueError, match="--row-order table or --row-order ids"):
        read("id\n3\n1\n0\n2\n", "0,1\n", features=name)
    np.testing.assert_array_equal(dense(read(None, "0,1\n", features=name)), MATRIX)
    with pytest.raises(ValueError, match="cannot tell which node"):
        read(features=name)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.json", '{"ann": [1', "not JSON.*line 1"),
        ("f.json", "[[1], [2]]", "no nodes"),
        ("f.json", '{"ann": [0.5]}', "'ann' is not"),
        ("f.json", '{"ann": [1], "ann": [2]}', "twice"),
        ("f.json", '{"ann": [0, 1, 0, 0, 0], "bob": [1, 1, 0, 0, 0]}', "vectors"),
        ("f.csv", "id,feature,value\nann,a,1\nann,a,2\n", "line 3.*line 2"),
        ("f.csv", "id,a,b\nann,1,2\nbob,1,2\ncy,3,4\nann,2,2\n", "also on line 2"),
        ("f.npy", "words", "cannot read it"),
    ],
)
def test_bad_feature_files(name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(features=write(name, text))


def test_benchmark_layouts():
    labels, masks = np.array([0, 1, 1, 0]), np.eye(4, dtype=bool)
    edges = np.array([[0, 1], [1, 2]])
    splits = {"train_masks": masks[:2], "val_masks": masks[1:3], "test_masks": masks[2:]}
    np.savez("a.npz", edges=edges, node_features=MATRIX, node_labels=labels, **splits)
    matrices = {"adj": fd.generators.path(4).adjacency, "attr": scipy.sparse.csr_array(MATRIX)}
    parts = {f"{k}_{part}": getattr(m, part) for k, m in matrices.items() for part in ("data", "indices", "indptr")}
    np.savez("b.npz", **parts, adj_shape=(4, 4), attr_shape=(4, 3), labels=labels, class_names=["u", "v"])
    first, second = read_dataset("a.npz", split=2), read_dataset("b.npz")
    for data in (first, second):
        assert (dense(data).tolist(), data.labels.tolist()) == (MATRIX.tolist(), labels.tolist())
    assert ([rows.tolist() for rows in first.splits.values()], second.class_names) == ([[1], [2], [3]], ("u", "v"))
    with pytest.raises(ValueError, match="from 1 to 2"):
        read_dataset("a.npz", split=0)


@pytest.mark.parametrize(("ids", "labels"), [("zxy", [0, 1, 2]), ("312", [1, 2, 0]), ("201", [1, 2, 0])])
def test_a_table_names_the_rows_of_a_matrix(ids, labels):
    np.save("a.npy", fd.generators.path(3).adjacency.toarray())
    data = read_dataset("a.npy", write("n.csv", "id,y\n{},a\n{},b\n{},c\n".format(*ids)), label="y")
    assert data.labels.tolist() == labels
    assert data.graph.nodes.tolist() == fd.read_graph("a.npy", "n.csv").nodes.tolist()


def test_data_frames():
    pandas = pytest.importorskip("pandas")
    edges = pandas.DataFrame({"source": ["ann", "bob"], "target": ["bob", "cy"]})
    nodes = pandas.DataFrame({"y": ["B", None, "A"], "age": [40, None, 20], "who": ["cy", "bob", "ann"]})
    data = read_dataset(edges, nodes, id="who", label="y")
    assert (data.labels.tolist(), dense(data).tolist()) == ([0, -1, 1], [[-1, 0], [0, 1], [1, 0]])
