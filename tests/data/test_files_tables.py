import csv

import numpy as np
import pytest

import fiedler as fd
from fiedler.data.files import edge_columns, read_signals, write_table

GRAPH = fd.generators.path(3)
AWKWARD = ["007", "NA", "-5", "=1+1", "'=1+1", "@a", "-x", "'-5", "#tag", "% x", "a,b", "a;b", "a\tb", 'say "a"', "中"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.parametrize(
    "text",
    [
        "station,a,b\n2,1.5,\n0,-4,7\n",
        "Readings\n\nstation,2019,2020\n0,-4,7\n1,,\n2,1.5,NA\n",
        ",a,ID,b\n0,1.5,2,n/a\n1,\N{MINUS SIGN}4,0,7\n",
        "2;1,5;\n0;-4;7\n",
        "id a b\n2 1.5 nan\n0 -4 7\n",
    ],
)
def test_signals_join_by_id(path, text):
    path.write_text(text, "utf-8")
    np.testing.assert_array_equal(read_signals(path, GRAPH).values, [[-4, 7], [np.nan, np.nan], [1.5, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a\n0,1\n01,2\n", "line 3, column 'id': '01' is not a node"),
        ("id,a\n0,1\n0,2\n", "line 3.*also on line 2"),
        ("id,a\n0,1\n1,12 kg\n", "line 3, column 'a': '12 kg'"),
        ("id,a\n0,1\n2,3\n", "no row for 1 of the nodes, such as '1'"),
        ("id,a\n2,1\n0,\n1,3\n", "line 3, column 'a': the value is missing"),
        ("id\n0\n1\n2\n", "no values"),
    ],
)
def test_bad_signals_are_named(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=f"table.csv.*{message}"):
        read_signals(path, GRAPH, allow_missing=False)


def test_a_column_of_words_is_left_out_with_a_warning(path):
    path.write_text("id,town,a\n0,Brest,1\n")
    with pytest.warns(UserWarning, match="'town' has no numbers"):
        assert read_signals(path, GRAPH).names == ["a"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz"])
def test_what_is_written_reads_back(tmp_path, rng, name):
    graph = fd.Graph.from_edges(AWKWARD[1:], AWKWARD[:-1], rng.random(len(AWKWARD) - 1), nodes=[*AWKWARD, "alone"])
    write_table(tmp_path / name, edge_columns(graph))
    again = fd.read_graph(tmp_path / name)
    rows = [again.nodes.tolist().index(node) for node in graph.nodes]
    assert (again.n_nodes, (again.adjacency[rows][:, rows] != graph.adjacency).nnz) == (graph.n_nodes, 0)

    values = rng.normal(size=graph.n_nodes)
    write_table(tmp_path / name, [("id", graph.nodes), ("=x", values)])
    table = read_signals(tmp_path / name, again)
    assert (table.names, table.values[rows, 0].tolist()) == (["=x"], values.tolist())


def test_no_cell_is_a_formula(path):
    write_table(path, [("=id", np.array(AWKWARD))])
    with path.open(encoding="utf-8") as file:
        assert [cell for (cell,) in csv.reader(file) if cell[0] in "=+-@"] == ["-5"]


def test_an_output_replaces_neither_an_input_nor_a_good_file_by_half_of_one(path, monkeypatch):
    path.write_text("before")
    (link := path.with_name("link.csv")).symlink_to(path)
    with pytest.raises(ValueError, match="is an input"):
        write_table(link, edge_columns(GRAPH), inputs=[path])

    def interrupt(table, file, options):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("pyarrow.csv.write_csv", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_table(path, edge_columns(GRAPH))
    assert (path.read_text(), sorted(path.parent.iterdir())) == ("before", [link, path])
