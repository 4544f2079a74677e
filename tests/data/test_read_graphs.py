import json
import random

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from typer.testing import CliRunner

import fiedler as fd
from fiedler.cli import app

TU = {
    "A": "1, 2\n2, 1\n3, 4\n4, 3\n",
    "graph_indicator": "1\n1\n2\n2\n2\n3\n",
    "graph_labels": "1\n-1\n1\n",
    "node_labels": "0\n1\n2\n0\n1\n2\n",
    "node_attributes": "".join(f" {node}.5, -{node}\n" for node in range(6)),
}
TABLES = {
    "edges": "g,source,target\nx,1,2\ny,1,2\ny,2,3\n",
    "nodes": "g,id,kind\nx,1,C\nx,2,O\ny,1,C\ny,2,C\ny,3,O\nz,1,O\n",
    "graphs": "g,toxic\nx,yes\ny,no\nz,no\n",
}
SAMPLES = "id,b,a,state,c\ns2,2,1,rest,3\ns1,5,4,task,6\n"
PATH = fd.Graph.from_edges(["a", "b"], ["b", "c"])


def dense(features):
    return scipy.sparse.csr_array(features).toarray()


def write_tu(folder, **changes):
    for ending, text in (TU | changes).items():
        path = folder / f"X_{ending}.txt"
        path.unlink(missing_ok=True) if text is None else path.write_bytes(text.encode())
    return folder


def read_tables(folder, changes=None, **options):
    paths = {}
    for name, text in (TABLES | (changes or {})).items():
        paths[name] = None if text is None else folder / f"{name}.csv"
        if text is not None:
            paths[name].write_bytes(text.encode())
    return fd.read_graphs(paths.pop("edges"), **paths, **{"graph_id": "g", "label": "toxic"} | options)


def test_a_tu_folder(tmp_path):
    data = fd.read_graphs(write_tu(tmp_path))
    assert (data.sizes.tolist(), data.labels.tolist(), data.class_names) == ([2, 3, 1], [1, 0, 1], (-1, 1))
    standard = (np.arange(6) - 2.5) / np.arange(6).std()
    assert dense(data.features) == pytest.approx(np.c_[standard, -standard, np.tile(np.eye(3), (2, 1))])


def test_an_unsorted_indicator_moves_edges_and_features_with_their_nodes(tmp_path):
    write_tu(tmp_path, A="1, 6\n2, 4\n", graph_indicator="2\n1\n3\n1\n2\n2\n", node_attributes=None)
    graph, features = fd.read_graphs(tmp_path / "X_A.txt")[1]
    assert graph.nodes.tolist() == [1, 5, 6]
    assert (graph.degrees.tolist(), dense(features).argmax(1).tolist()) == ([1, 0, 1], [0, 1, 2])


@pytest.mark.parametrize(("edges", "n_edges"), [("", 0), ("\n", 0), ("1, 2\n", 1), ("1, 2\n2, 1\n", 1)])
def test_only_the_edges_and_the_indicator_are_needed(tmp_path, edges, n_edges):
    data = fd.read_graphs(write_tu(tmp_path, A=edges, graph_labels=None, node_labels=None, node_attributes=None))
    assert (data.n_graphs, data.graph.n_edges, data.has_features, data.known.any()) == (3, n_edges, False, False)


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("A", "2, 3\n"),
        ("A", "1, 7\n"),
        ("A", "0, 1\n"),
        ("graph_labels", "1\n2\n"),
        ("graph_labels", "1\n2\n1\n2\n"),
        ("node_labels", "1\n2\n"),
        ("node_labels", ""),
        ("node_attributes", "1, 2\n" * 7),
        ("node_attributes", "1, 2\n" * 5 + "1\n"),
    ],
)
def test_tu_files_that_disagree_are_both_named(tmp_path, ending, text):
    with pytest.raises(ValueError, match=rf"X_{ending}\.txt.*X_graph_indicator\.txt"):
        fd.read_graphs(write_tu(tmp_path, **{ending: text}))


def test_a_tu_graph_needs_nodes(tmp_path):
    with pytest.raises(ValueError, match=r"X_graph_indicator\.txt gives graph 2 no nodes.*X_graph_labels\.txt"):
        fd.read_graphs(write_tu(tmp_path, graph_indicator="1\n1\n3\n3\n3\n3\n"))


def test_a_saved_encoder_reads_another_tu_folder(tmp_path):
    first = fd.read_graphs(write_tu(tmp_path))
    encoder = fd.FeatureEncoder.from_dict(json.loads(json.dumps(first.encoder.to_dict())))
    second = fd.read_graphs(write_tu(tmp_path, node_labels="2\n2\n2\n2\n1\n9\n"), encoder=encoder)
    assert dense(second.features)[3:, 2:].tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 0]]
    for text in (None, "1, 2, 3\n" * 6):
        with pytest.raises(ValueError, match=r"(?=.*_node_attributes\.txt).*trained on"):
            fd.read_graphs(write_tu(tmp_path, node_attributes=text), encoder=encoder)


@pytest.mark.parametrize("holder", ["graphs", "nodes", "edges"])
def test_random_tables_give_their_graphs_in_any_row_order(rng, holder):
    matrices = [np.triu(rng.integers(0, 3, (n, n)), 1) for n in rng.integers(1 + (holder == "edges"), 7, 30)]
    labels, masses = np.arange(30) % 3, [rng.random(len(matrix)) for matrix in matrices]
    if holder == "edges":
        for matrix in matrices:
            matrix[0, 1] = 1
    edges = [(g, f"n{i}", f"n{j}", a[i, j]) for g, a in enumerate(matrices) for i, j in np.argwhere(a)]
    nodes = [(g, f"n{i}", mass) for g, values in enumerate(masses) for i, mass in enumerate(values)]
    tables = {
        "edges": pd.DataFrame(edges, columns=["g", "u", "v", "weight"]).rename(columns={"u": "from", "v": "to"}),
        "nodes": pd.DataFrame(nodes, columns=["g", "atom", "mass"]).assign(
            again=lambda t: t.g, title=lambda t: "molecule " + t.g.astype(str), code=lambda t: 7 * labels[t.g]
        ),
        "graphs": pd.DataFrame({"g": range(30)}),
    }
    tables[holder].insert(0, "y", labels[tables[holder].g])
    results = []
    for seed in range(2):
        shuffled = {name: table.sample(frac=1, random_state=seed) for name, table in tables.items()}
        results.append(data := fd.read_graphs(shuffled.pop("edges"), **shuffled, graph_id="g", label="y"))
        assert (data.labels.tolist(), data.encoder.columns) == (labels.tolist(), ["mass"])
        mass = np.concatenate(masses)
        assert data.features.ravel() == pytest.approx((mass - mass.mean()) / mass.std(), abs=1e-6)
        for (graph, _), matrix in zip(data, matrices, strict=True):
            assert np.array_equal(graph.adjacency.toarray(), matrix + matrix.T)
            assert graph.nodes.tolist() == [f"n{i}" for i in range(len(matrix))]
    again = fd.read_graphs(
        tables["edges"], tables["nodes"], encoder=data.encoder, **data.raw_features.reading["options"]
    )
    assert np.array_equal(again.features, data.features)
    assert (again.graph.adjacency != data.graph.adjacency).nnz == 0
    assert results[0].test.tolist() == results[1].test.tolist()


def test_tables_without_headers_or_edges(tmp_path):
    headless = {name: text.split("\n", 1)[1] for name, text in TABLES.items()}
    assert read_tables(tmp_path, headless, graph_id=1, label=2).labels.tolist() == [1, 0, 0]
    assert read_tables(tmp_path, {"edges": "g,source,target\n"}).sizes.tolist() == [2, 3, 1]


def test_a_label_in_the_edge_list_is_never_a_weight(tmp_path):
    files = {"edges": "1,1,2,0\n2,1,2,5\n", "nodes": None, "graphs": None}
    data = read_tables(tmp_path, files, graph_id=1, label=4)
    again = read_tables(tmp_path, files, label=None, **data.raw_features.reading["options"])
    assert data.graph.degrees.tolist() == again.graph.degrees.tolist() == [1] * 4


def test_a_split_column_fixes_the_split(tmp_path):
    data = read_tables(tmp_path, {"graphs": "id,toxic,part\nx,yes,train\ny,no,test\nz,no,train\n"}, split="part")
    assert (data.train.tolist(), data.test.tolist(), data.fixed_split) == ([0, 2], [1], True)
    assert not read_tables(tmp_path).fixed_split


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"graph_id": None}, "--graph-id"),
        ({}, {"graph_id": "mol"}, "edges.csv: there is no column 'mol'.*--graph-id"),
        ({}, {"label": "g"}, "both graph_id= and label="),
        ({}, {"columns": ["g", "target"]}, "both graph_id= and columns="),
        ({"nodes": None}, {}, "graphs.csv, line 4.*'z' has no nodes in edges.csv"),
        ({"graphs": "g,toxic\n"}, {}, "graphs.csv: there is a header, but no graphs"),
        ({"nodes": "id,kind\n1,C\n"}, {}, "nodes.csv: there is no column 'g'"),
        ({"nodes": "g,id\nz,1\n"}, {}, "nodes.csv has none of the nodes of edges.csv"),
        ({"nodes": TABLES["nodes"] + "y,2,O\n"}, {}, "nodes.csv, line 8.*also on line 5"),
        ({"graphs": TABLES["graphs"] + "x,no\n"}, {}, "graphs.csv, line 5.*also on line 2"),
        ({"graphs": None}, {"label": "kind"}, "nodes.csv, line 3.*graph 'x' has the label 'O', but on line 2"),
        ({"edges": "g,source,target\n,1,2\n"}, {}, "edges.csv, line 2.*blank"),
    ],
)
def test_bad_tables_are_explained(tmp_path, changes, options, message):
    with pytest.raises(ValueError, match=message):
        read_tables(tmp_path, changes, **options)


def test_samples_are_matched_to_nodes_by_name(rng):
    values, graph = rng.random((20, 12)), fd.generators.ring(12)
    frame = pd.DataFrame(values)
    assert fd.read_samples(graph, frame).signals[:, :, 0] == pytest.approx(values)
    frame = frame[rng.permutation(12)].assign(id=range(20), y=["p", "q"] * 10, age=3).sample(frac=1, random_state=0)
    data = fd.read_samples(graph, frame, label="y", ignore="age")
    assert data.signals[:, :, 0] == pytest.approx(values)
    assert (data.labels.tolist(), len(data.train), data.fixed_split) == ([0, 1] * 10, 16, False)
    for later in (frame, frame.drop(columns=["y", "age"])):
        assert np.array_equal(fd.read_samples(graph, later, **data.reading["options"]).signals, data.signals)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,state\n1,2,x\n", "no column for the nodes 'c'"),
        ("a,b,c,d,state\n1,2,3,4,x\n", "'d' are not nodes"),
        ("a,b,c,c,state\n1,2,3,4,x\n", "two columns are called 'c'"),
        ("id,s1,state\na,1,2\nb,1,2\nc,1,2\n", "transposed"),
        ("a,b,c,state\n1,,3,x\n", "line 2, column 'b': the value is missing"),
        ("a,b,c,state\n1,1e99,3,x\n", "too large"),
        ("a,b,c,state\n", "no sample"),
        (SAMPLES.replace("s2", "s1"), "'s1' is also on line 2"),
    ],
)
def test_bad_samples_are_explained(tmp_path, text, message):
    (tmp_path / "samples.csv").write_text(text)
    with pytest.raises(ValueError, match=f"samples.csv.*{message}"):
        fd.read_samples(PATH, tmp_path / "samples.csv", label="state")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damage_gives_a_result_or_a_message_that_names_a_file(tmp_path):
    generator, noise = random.Random(0), [*',;\t \n"#-.e01x', "", "nan", "1e999", "9" * 20, "id"]

    def damaged(files):
        name = generator.choice(list(files))
        text = list(files[name][: generator.choice([6, 1000, 1000, 1000])])
        for _ in range(generator.randint(1, 3)):
            start = generator.randint(0, len(text))
            text[start : start + generator.randint(0, 3)] = [generator.choice(noise)]
        return {name: "".join(text)}

    def samples():
        (tmp_path / "samples.csv").write_text(damaged({"": SAMPLES})[""])
        fd.read_samples(PATH, tmp_path / "samples.csv", label="state")

    readers = [
        lambda: fd.read_graphs(write_tu(tmp_path, **damaged(TU))),
        lambda: read_tables(tmp_path, damaged(TABLES)),
    ]
    for read in [*readers, samples] * 150:
        message = str(tmp_path)
        try:
            read()
        except ValueError as error:
            message = str(error)
        assert str(tmp_path) in message


def test_the_command_tells_the_kinds_of_data_apart(tmp_path, monkeypatch):
    def run(line):
        return json.loads(CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False).stdout)

    monkeypatch.chdir(write_tu(tmp_path))
    read_tables(tmp_path)
    (tmp_path / "path.csv").write_text("source,target\na,b\nb,c\n")
    (tmp_path / "samples.csv").write_text(SAMPLES)
    assert run("inspect .")["class_sizes"] == {"-1": 1, "1": 2}
    assert run("spectrum . -k 5")["eigenvalues"] == pytest.approx([0, 0, 0, 0, 2])
    assert run("inspect edges.csv --graph-id g --nodes nodes.csv --graphs graphs.csv --label toxic")["n_graphs"] == 3
    assert run("inspect path.csv --signals samples.csv --label state")["n_samples"] == 2
    with pytest.raises(ValueError, match="--graph-id is not for samples"):
        run("inspect path.csv --signals samples.csv --graph-id g")
