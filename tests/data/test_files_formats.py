"""Files that pandas, openpyxl and NetworkX write."""

import gzip

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import fiedler as fd
from fiedler.data.files import check_output, read_signals

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BIG = 9223372036854775801
IDS = ["007", "7.5", str(BIG), "NA", "中"]
EDGES = pd.DataFrame({"source": IDS[:-1], "target": IDS[1:], "weight": [1, 0.1, 3, 1e-7]})


def edges_of(graph):
    return {frozenset(graph.nodes[[a, b]].astype(str)): weight for a, b, weight in zip(*graph.edges, strict=True)}


def listed(rows):
    return {frozenset([str(a), str(b)]): weight for a, b, weight in rows}


@pytest.fixture(params=["frame", "parquet", "xlsx", "csv"])
def saved(request, tmp_path):
    def save(frame, name="table", index=False):
        path = tmp_path / f"{name}.{request.param}"
        if request.param == "frame":
            return frame
        if request.param == "parquet":
            frame.to_parquet(path)
        else:
            (frame.to_excel if request.param == "xlsx" else frame.to_csv)(path, index=index)
        return path

    return save


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_kind_of_table_gives_the_same_edges_nodes_and_signals(saved):
    nodes = pd.DataFrame({"x": [1, np.nan, 3, 4, 5, 6.5]}, index=pd.Index([*IDS, "alone"], name="id"))
    graph = fd.read_graph(saved(EDGES.iloc[[2, 0, 3, 1]]), saved(nodes, "nodes", index=True))
    assert edges_of(graph) == listed(EDGES.values)
    assert sorted(graph.nodes) == sorted(nodes.index)
    signals = read_signals(saved(nodes, "signals", index=True), graph)
    np.testing.assert_array_equal(signals.values, nodes.loc[graph.nodes])


def test_an_index_that_is_a_range_still_holds_ids(saved):
    nodes = pd.DataFrame({"x": [5, 6, 7]}, index=pd.RangeIndex(10, 13, name="id"))
    graph = fd.read_graph(pd.DataFrame([[10, 11]]), saved(nodes, index=True))
    assert graph.nodes.tolist() == [10, 11, 12]


def test_a_blank_is_named_by_its_place(saved):
    with pytest.raises(ValueError, match=r"(row|line) [23], column 'target': the id is blank"):
        fd.read_graph(saved(pd.DataFrame({"source": [1, 2], "target": [2, None]})))


def test_typed_columns_become_the_text_that_a_person_would_write(tmp_path):
    frame = pd.DataFrame({"from": [BIG, BIG + 1], "to": [123456789012.0, 7.0], "tags": [[1], [2, 3]]})
    frame.assign(kind=pd.Categorical(["a", None]), when=pd.Timestamp(0)).to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert fd.read_graph(source).nodes.tolist() == [7, 123456789012, BIG, BIG + 1]
    assert fd.read_graph(pd.DataFrame({"from": [1, "a"], "to": [10**30, 1]})).nodes.tolist() == ["1", str(10**30), "a"]


def test_an_edge_that_pandas_took_for_names_is_pointed_out():
    frame = pd.DataFrame([[2, 3]], columns=["1", "2"])
    with pytest.warns(UserWarning, match="--no-header"):
        fd.read_graph(frame)
    assert fd.read_graph(frame, header=False).n_edges == 2


def test_a_sheet_as_people_lay_it_out(tmp_path):
    rows = [[], [None, "Friends"], [], [None, "From", "To"], [None, 7, " a "], ["# note"], [None, 8.0, "a"]]
    path = workbook(tmp_path / "book.xlsx", Nodes=[["id"], ["007"], [8], ["a"], ["b"]], Edges=rows)
    book = openpyxl.load_workbook(path)
    book["Edges"]["B5"].number_format = "000"
    book.save(path)
    graph = fd.read_graph(path, path)
    assert (graph.nodes.tolist(), graph.n_edges) == (["007", "8", "a", "b"], 2)
    with pytest.warns(UserWarning, match="only the sheet 'one'"):
        fd.read_graph(workbook(path, cover=[["Read me"]], one=[[1, 2]], two=[[3, 4]]))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "graphml", "gml"])
def test_a_foreign_file_is_named(tmp_path, suffix):
    for content in ("", "source,target\n1,2\n"):
        (path := tmp_path / f"wrong.{suffix}").write_text(content)
        with pytest.raises(ValueError, match=f"wrong.{suffix}: cannot read it"):
            fd.read_graph(path)


@pytest.mark.parametrize("ids", [["b", "a"], ["c", "007", "NA"], [30, 10, 20], list("fedcba"), [5, 3, 1, 0, 2, 4]])
def test_a_labelled_matrix(saved, rng, ids):
    weights = np.triu(rng.integers(1, 9, (len(ids), len(ids))) / 2, 1)
    frame = pd.DataFrame(weights + weights.T, ids, ids)
    expected = listed(nx.from_pandas_adjacency(frame).edges(data="weight"))
    for variant in (frame, frame.iloc[:, ::-1], frame.where(weights > 0), frame.rename_axis("node")):
        graph = fd.read_graph(saved(variant, index=True))
        assert edges_of(graph) == expected
        assert graph.changes.describe() == []


@pytest.mark.parametrize(
    "text",
    [
        "Who knows whom\n\nperson;a;b;c\na;;1;\nb;1;;2,5\nc;;2,5;\n",
        '"a" "b" "c"\n"a" 0 1 0\n"b" 1 0 2.5\n"c" 0 2.5 0\n',
        ",a,,b,c\na,0,,1,0\nb,1,,0,2.5\nc,0,,2.5,0\n",
        "a,b,c\n0,1,0\n1,0,2.5\n0,2.5,0\n",
        "a,0,1,0\nb,1,0,2.5\nc,0,2.5,0\n",
    ],
)
def test_other_layouts_of_a_matrix(tmp_path, text):
    (path := tmp_path / "matrix.csv").write_text(text)
    assert edges_of(fd.read_graph(path)) == listed([("a", "b", 1), ("b", "c", 2.5)])


def test_a_matrix_without_ids(tmp_path):
    matrix = nx.to_numpy_array(nx.path_graph(6))
    np.savetxt(tmp_path / "matrix.txt", matrix)
    for source in (tmp_path / "matrix.txt", pd.DataFrame(matrix)):
        np.testing.assert_array_equal(fd.read_graph(source).adjacency.toarray(), matrix)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,a,b,c\na,0,1,0\nb,1,0,1\nC,0,1,0\n", "line 4.*no column for 'C'"),
        ("name,A,B,C\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "spelled alike"),
        ("who,x,y,z\na,0,1,0\nb,1,0,1\n", "not clear"),
        (",a,b,c\na,0,1,0\nb,1,0,1\n", "'c' has no row"),
        (",a,b\na,0,1\nb,1,0\na,0,1\n", "line 4.*also on line 2"),
        (",a,b\na,0,-1\nb,1,0\n", "line 2, column 'b': the weight is -1"),
        (",a,b\na,0,x\nb,1,0\n", "line 2, column 'b': 'x'"),
        ("0,1,2\n1,0,5\n2,5,0\n", "not clear.*--columns"),
        ("0,1,2,3,4\n1,0,1,1,1\n2,1,0,1,1\n3,1,1,0,1\n4,1,1,1,0\n", "--header"),
    ],
)
def test_a_faulty_or_doubtful_matrix(tmp_path, text, message):
    (path := tmp_path / "matrix.csv").write_text(text)
    with pytest.raises(ValueError, match=f"matrix.csv.*{message}"):
        fd.read_graph(path)


def test_small_edge_lists_are_never_read_as_matrices(tmp_path, rng):
    path, n_refused = tmp_path / "edges.csv", 0
    for _ in range(300):
        pairs = nx.gnm_random_graph(4, int(rng.integers(2, 6)), seed=rng).edges
        rows = [(*rng.permutation(pair), rng.integers(1, 4)) for pair in pairs]
        path.write_text(rng.choice(["", "u,v,w\n"]) + "".join(f"{a},{b},{weight}\n" for a, b, weight in rows))
        try:
            graph = fd.read_graph(path)
        except ValueError:
            n_refused += 1
            graph = fd.read_graph(path, columns=[1, 2, 3])
        assert edges_of(graph) == listed(rows)
    assert n_refused < 10


@pytest.mark.parametrize(("suffix", "write"), [("graphml", nx.write_graphml), ("gml.gz", nx.write_gml)])
@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
def test_what_networkx_writes(tmp_path, suffix, write, kind):
    network = nx.from_pandas_edgelist(EDGES, edge_attr="weight", create_using=kind)
    network.add_node("alone")
    write(network, path := tmp_path / f"graph.{suffix}")
    graph = fd.read_graph(path)
    assert (sorted(graph.nodes), edges_of(graph)) == (sorted(network), listed(EDGES.values))


def test_gml_with_repeated_edges_and_bare_exponents(tmp_path):
    (path := tmp_path / "graph.gml").write_text(
        'Creator "graph [ 1e5" graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ]\n'
        "edge [ source 1 target 2 value 25e-2 km 7 ] edge [ source 2 target 1 value 2 km 8 ] ]"
    )
    graph = fd.read_graph(path, combine="sum")
    assert (graph.n_nodes, edges_of(graph)) == (3, listed([(1, 2, 2.25)]))
    assert edges_of(fd.read_graph(path, variable="km")) == listed([(1, 2, 8)])


def test_graphml_with_groups_defaults_and_mixed_edges(tmp_path):
    text = """<graphml><key id="w" for="edge" attr.name="Weight" attr.type="double"><default>2</default></key>
    <graph edgedefault="undirected"><node id="a"/><node id="g"><graph><node id="b"/><node id="c"/>
    <edge source="b" target="c" directed="true"/></graph></node>
    <edge id="0" source="a" target="b"><data key="w">5</data></edge>
    <edge id="0" source="a" target="b"><data key="w">1</data></edge></graph></graphml>"""
    (path := tmp_path / "graph.graphml").write_text(text)
    graph = fd.read_graph(path)
    assert (graph.n_nodes, edges_of(graph)) == (4, listed([("a", "b", 5), ("b", "c", 2)]))
    for old, new, message in [(">5<", ">-5<", "weight is -5"), ('source="b"', "", "lacks its source")]:
        path.write_text(text.replace(old, new))
        with pytest.raises(ValueError, match=f"graph.graphml.*{message}"):
            fd.read_graph(path)


def test_a_tu_folder_keeps_nodes_without_edges(tmp_path):
    with pytest.raises(ValueError, match="directory with 0 files"):
        fd.read_graph(tmp_path)
    (tmp_path / "X_A.txt.gz").write_bytes(gzip.compress(b"1, 3\n3, 1\n"))
    (indicator := tmp_path / "X_graph_indicator.txt").write_text("1\n1\n1\n2\n")
    for path in (tmp_path, tmp_path / "X_A.txt.gz"):
        graph = fd.read_graph(path)
        assert (graph.nodes.tolist(), edges_of(graph)) == ([1, 2, 3, 4], listed([(1, 3, 1)]))
        with pytest.raises(ValueError, match="is an input"):
            check_output(indicator, [path])
    indicator.write_text("1\n1\n")
    with pytest.raises(ValueError, match="ends at '3'"):
        fd.read_graph(tmp_path)
