"""What a file's columns and lines mean: each is read rightly, or refused with the option that settles it."""

import datetime
import json
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fiedler as fd
from fiedler.data.files import edges as edge_tables
from fiedler.data.files import read_signals
from fiedler.data.tables import text
from fiedler.graph import cleaning

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PATH = {("a", "b"): 2, ("b", "c"): 5}


def edges_of(graph):
    return {tuple(graph.nodes[[a, b]].tolist()): weight for a, b, weight in zip(*graph.edges, strict=True)}


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("x.csv", "edge_id,from,to,weight\n0,a,b,2\n1,b,c,5\n", PATH),
        ("x.csv", ",u,v,w\n0,a,b,2\n1,b,c,5\n", PATH),
        ("x.csv", ":START_ID,:TYPE,:END_ID,weight\na,LIKES,b,2\nb,LIKES,c,5\n", PATH),
        ("x.txt", '"from" "to" "weight"\n"1" "a" "b" 2\n"2" "b" "c" 5\n', PATH),
        ("x.txt", "a b {'weight': 2}\nb c {'weight': 5, 'kind': 'x'}\n", PATH),
        ("x.txt", "# source target length\na b 2\nb c 5\n", dict.fromkeys(PATH, 1)),
        ("x.net", '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcs :1 "x"\n1 2 2\n*Edges\n2 3 5\n', PATH),
        ("x.txt", "1 2\t2\n2 3\t5\n", {(1, 2): 2, (2, 3): 5}),
        ("x.graph", "3 2 1\n2 2\n1 2 3 5\n2 5\n", {(1, 2): 2, (2, 3): 5}),
        ("x.gr", "c note\np sp 3 2\na 1 2 2\na 2 3 5\n", {(1, 2): 2, (2, 3): 5}),
        ("x.sif", "b binds a c\n", dict.fromkeys(PATH, 1)),
        ("out.x", "% bip posweighted\n1 1 2\n2 1 5\n", {("source:1", "target:1"): 2, ("source:2", "target:1"): 5}),
        ("x.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 2\n2 3 5 ", {(0, 1): 2, (1, 2): 5}),
        ("x.mtx", "2 2 1\n1 2 1.5\n", {(0, 1): 1.5}),
        ("x.gml", 'graph [ note "a\nb" node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]', {(1, 2): 1}),
    ],
)
def test_a_file_gives_its_edges(file, name, content, expected):
    assert edges_of(fd.read_graph(file(name, content))) == expected


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("road,here,there\n7,1,2\n8,2,3\n", "--columns here,there", {"columns": ["here", "there"]}, [(1, 2), (2, 3)]),
        ("a\tbinds\tb\nb\tbinds\tc\n", "--columns 1,3", {"columns": [1, 3]}, list(PATH)),
        ("1 2 1600000000\n2 3 1600000500\n", "times or weights", {"columns": [1, 2]}, [(1, 2), (2, 3)]),
        ("4 3\n1 2\n2 3\n3 4\n", "may count 4 nodes", {"header": True, "bipartite": False}, [(1, 2), (2, 3), (3, 4)]),
        ('source,target,weight\na,b,"1,200"\n', "--decimal", {"decimal": "."}, [("a", "b")]),
        ("user,item\n1,1\n2,1\n", "--bipartite", {"bipartite": True}, [("item:1", "user:1"), ("item:1", "user:2")]),
    ],
)
def test_a_file_with_two_readings_names_the_option(file, content, message, options, expected):
    with pytest.raises(ValueError, match=message):
        fd.read_graph(path := file("edges.txt", content))
    assert list(edges_of(fd.read_graph(path, **options))) == expected


@pytest.mark.parametrize(("name", "called"), [("x.dot", "Graphviz"), ("x.tgf", "Trivial"), ("x.pkl", "pickle")])
def test_an_unread_format_is_refused_by_name(file, name, called):
    with pytest.raises(ValueError, match=called):
        fd.read_graph(file(name, "1 2\n"))


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml", "json"])
def test_node_attributes_are_the_node_table(tmp_path, suffix):
    network, path = nx.karate_club_graph(), tmp_path / f"club.{suffix}"
    if suffix == "json":
        path.write_text(json.dumps(nx.node_link_data(network, edges="links")))
    else:
        getattr(nx, f"write_{suffix}")(network, path)
    data = fd.read_dataset(path, label="club")
    assert [data.class_names[label] for label in data.labels] == [club for _, club in network.nodes(data="club")]
    assert (data.graph.adjacency != nx.to_scipy_sparse_array(network)).nnz == 0


def test_a_zip_and_a_folder_of_parts_are_tables(tmp_path):
    frame = pd.DataFrame([(*ends, weight) for ends, weight in PATH.items()], columns=["src", "dst", "weight"])
    with zipfile.ZipFile(tmp_path / "edges.zip", "w") as archive:
        archive.writestr("edges.csv", frame.to_csv())
    frame.assign(year=[2020, 2021]).to_parquet(tmp_path / "parts", partition_cols=["year"])
    assert edges_of(fd.read_graph(tmp_path / "edges.zip")) == edges_of(fd.read_graph(tmp_path / "parts")) == PATH


def test_a_strict_workbook_is_read(tmp_path):
    pd.DataFrame({"from": ["a"], "to": ["b"]}).to_excel(tmp_path / "usual.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "usual.xlsx") as usual, zipfile.ZipFile(tmp_path / "strict.xlsx", "w") as strict:
        for name in usual.namelist():
            content = usual.read(name).decode()
            for kind in ("spreadsheetml", "officeDocument"):
                content = content.replace(f"schemas.openxmlformats.org/{kind}/2006/", f"purl.oclc.org/ooxml/{kind}/")
            strict.writestr(name, content)
    assert edges_of(fd.read_graph(tmp_path / "strict.xlsx")) == {("a", "b"): 1}


def test_a_row_for_each_time_is_read_and_written_back(file):
    graph = fd.Graph.from_edges(["a", "b"], ["b", "c"])
    signals = read_signals(file("x.csv", "time,c,a,b\n2024-01-01,3,1,2\n2024-01-02,3,4,\n"), graph)
    np.testing.assert_array_equal(signals.values, [[1, 4], [2, np.nan], [3, 3]])
    assert [name for name, _ in signals.with_values(signals.values)] == ["time", "c", "a", "b"]


def test_one_table_is_one_data_set_in_every_form(tmp_path, rng):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in rng.integers(400, size=60)]
    columns = {"id": rng.permutation(60), "size": rng.normal(size=60), "joined": days, "y": rng.random(60) < 0.5}
    table, edges = pd.DataFrame(columns), pd.DataFrame({"source": range(59), "target": range(1, 60)})
    table.to_csv(tmp_path / "nodes.csv", index=False)
    table.to_parquet(tmp_path / "nodes.parquet")
    forms = table, table.set_index("id"), pl.from_pandas(table), tmp_path / "nodes.csv", tmp_path / "nodes.parquet"
    first, *others = (fd.read_dataset(edges, nodes, label="y") for nodes in forms)
    assert (first.class_names, first.n_features, first.graph.nodes.dtype.kind) == ((False, True), 6, "i")
    for other in others:
        np.testing.assert_allclose(other.features, first.features)
        assert (other.class_names, other.test.tolist()) == (first.class_names, first.test.tolist())


def test_a_column_is_categories_if_its_type_or_the_user_says_so():
    edges = pd.DataFrame({"source": range(29), "target": range(1, 30)})
    table = pd.DataFrame({"id": range(30), "code": [10, 20, 50] * 10})
    assert fd.read_dataset(edges, table).n_features == 1
    assert fd.read_dataset(edges, table, categorical="code").n_features == 3
    assert fd.read_dataset(edges, table.astype({"code": "category"})).n_features == 3


@pytest.mark.parametrize("spell", [str, "n{}".format, "{}000000000007".format, lambda n: f"é{n}" if n % 3 else str(n)])
@pytest.mark.parametrize("row", ["{},{},{}\n", '"{}", {} ,{}\n\n', " {}  {} {}\n"])
def test_a_long_list_gives_what_a_short_one_would(file, monkeypatch, rng, spell, row):
    listed = [(spell(a), spell(b), w) for a, b, w in rng.integers([700, 700, 9], size=(3000, 3)).tolist()]
    path = file("edges.txt", "".join(row.format(*cells) for cells in [("source", "target", "weight"), *listed]))
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(edge_tables, "MAX_SHORT", 100)
    monkeypatch.setattr(cleaning, "MAX_UNDEALT", 100)
    monkeypatch.setattr(cleaning, "BUCKET_ENTRIES", 300)
    graph = fd.read_graph(path, combine="sum")
    expected = nx.Graph()
    for a, b, weight in listed:
        if a != b and weight:
            expected.add_edge(a, b, weight=weight + expected.get_edge_data(a, b, {"weight": 0})["weight"])
    found = {frozenset(map(str, ends)): weight for ends, weight in edges_of(graph).items()}
    assert found == {frozenset([a, b]): weight for a, b, weight in expected.edges(data="weight")}
    assert graph.nodes.astype(str).tolist() == fd.Graph.from_edges(*list(zip(*listed, strict=True))[:2]).nodes.tolist()
