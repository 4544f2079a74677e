import gzip
import itertools

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import fiedler as fd

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "source,target,weight\nann,bob,2\nbob,cy,0.5\n"
ROWS = CLEAN.partition("\n")[2]
EDGES = {("ann", "bob"): 2, ("bob", "cy"): 0.5}
MATRIX = np.array([[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]])


@pytest.fixture
def file(tmp_path):
    def write(content, name="edges.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def edges_of(graph):
    source, target, weight = graph.edges
    return dict(zip(zip(graph.nodes[source], graph.nodes[target], strict=True), weight, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        *(
            body.replace(",", separator)
            for separator in [",", ";", "\t", "|", " ", "  ", ", "]
            for body in (CLEAN, ROWS)
        ),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\n\n", ",\n", "\n,,\n", "\n  \n", '\n# a, "b\n']),
        *(
            top + CLEAN
            for top in ["\ufeff", "My friends\n\n", "Friends,,\n", "sep=,\n", "Made,today\n", "#note\n% b\n"]
        ),
        *(header + ROWS for header in ["FROM , To,Weight\n", "#source,target,w\n", "gene,partner,weight\n", "# a b\n"]),
        CLEAN.rstrip(),
        CLEAN.replace(",", ";").replace(".", ","),
        ROWS.replace(",", " ").replace(".", ","),
        ",Weight,Type,Target,Source\n0,2e0,Directed,bob,ann\n1,+.5,,cy,bob\n",
        '"source","target","weight","note"\n"ann", "bob",2,"a,\n# ""b""\n"\n"bob","cy",0.5,\n',
        'A list of my friends\nsource target weight\n "ann"\t bob 2 \nbob cy 0.5\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(file, text):
    assert edges_of(fd.read_graph(file(text))) == EDGES
    assert edges_of(fd.read_graph(file(gzip.compress(text.encode()), "edges.TXT.GZ"))) == EDGES


def test_ids_stay_text_in_natural_order_whatever_the_order_of_rows(file, rng):
    big = ["9223372036854775808", "9223372036854775809"]
    ids = ["-3", "2", "007", "8.0", "10", *big, "NA", "it's", "n2", "n10", "null", "中"]
    rows = [f"{a},{b},{weight}\n" for weight, (a, b) in enumerate(itertools.pairwise(ids), 1)]
    for _ in range(5):
        graph = fd.read_graph(file("from,to,weight\n" + "".join(rng.permutation(rows))))
        assert graph.nodes.tolist() == ids
        assert graph.adjacency.diagonal(1).tolist() == list(range(1, len(ids)))


def test_an_accent_is_the_same_however_it_was_typed(file):
    graph = fd.read_graph(file("from,to\nZoe\u0308,a\nZo\xeb,e\u0301\n"))
    assert graph.nodes.tolist() == ["Zo\xeb", "a", "e\u0301"]


@pytest.mark.parametrize(
    ("text", "options", "n_edges"),
    [
        ("ann,bob\nbob,cy\n", {}, 2),
        ("1 2\n", {}, 1),
        ("root,1\n2,3\n", {}, 2),
        ("user,item\n1,2\n", {"header": True}, 1),
        ("node1,node2\n1,2\n", {}, 1),
        ("a,b\nc,d\n", {"header": False}, 2),
        ("a,b\nc,d\n", {"header": True}, 1),
        ("from,to\n#a,#b\n#b,c\n", {}, 2),
        ("1,2\n#2,3\n", {"comments": True}, 1),
        ("1 2\n% 3\n", {"comments": False}, 2),
        ("1;x,2\n3;y,2\n", {"separator": ","}, 2),
        ("1 2 cites\n", {"columns": [1, 2]}, 1),
        ("when,a,b\nnow,x,y\n", {"columns": ["A", "b"]}, 1),
    ],
)
def test_no_edge_is_taken_for_a_header_or_a_comment(file, text, options, n_edges):
    assert fd.read_graph(file(text), **options).n_edges == n_edges


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nc,d\n", "line 1.*--no-header"),
        ("node1,node2\nnode3,node4\n", "line 1.*--no-header"),
        ("from,to,5\nof,the,9\n", "line 1.*--no-header"),
        ("a,b,NA\nc,d,1\n", "line 1, column 3"),
        (",2\n3,4\n", "line 1, column 1: the id is blank"),
        ("1,2\n#2,3\n", "line 2.*--comments"),
        ("5\n1,2\n2,3\n", "line 2: found 2 cells"),
        ("source,target\na,b,1\nb,c,2\n", "line 2: found 3 cells"),
        ("x,y,1\n" + CLEAN, "line 1.*header, on line 2"),
        (CLEAN + CLEAN, "line 4: the header is repeated"),
        (CLEAN + "\n# note\ncy,dee\n", "line 6: found 2 cells"),
        (CLEAN + "cy,,1\n", "line 4, column 'target': the id is blank"),
        (CLEAN + "cy,dee,\n", "line 4, column 'weight': the weight is blank"),
        (CLEAN + "cy,dee,-1\n", "line 4, column 'weight': the weight is -1"),
        (CLEAN + "cy,dee,1e999\n", "line 4.*not finite"),
        (CLEAN + 'cy,"dee,1\ndee,eve,1\n', "line 4: a quoted cell"),
        (CLEAN + 'cy,"dee,1\ndee,eve",1\n', "line 4.*several lines"),
        ("a;b;1,234\nb;c;2\n", "line 1, column 3: '1,234'"),
        ("1 2 cites\n", "not a weight.*--columns"),
        ("0,1,0\n1,0,1\n0,1,0\n", "not clear"),
        ("1\n2\n", "a source and a target"),
        ("source,target\n", "no edge"),
        ("# nothing\n", "empty"),
        (CLEAN.encode() + b"Zo\xeb,cy,1\n", "line 4.*UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_doubt_is_an_error_that_names_the_file_and_the_place(file, content, message):
    with pytest.raises(ValueError, match=f"edges.csv.*{message}"):
        fd.read_graph(file(content))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to,km\na,b,3\n", "'km' is not used as weights"),
        ("from,to\nAnn,b\nann,b\n", "'Ann' and 'ann' are two nodes"),
        ("7,8\n7.0,9\n", "'7' and '7.0' are two nodes"),
        ("1.23457E+18,8\n", "looks rounded"),
        ("1,2\nTotal,2\n", "row of sums"),
    ],
)
def test_what_may_be_a_mistake_is_kept_with_a_warning(file, text, message):
    with pytest.warns(UserWarning, match=message):
        assert fd.read_graph(file(text)).n_edges


@pytest.mark.parametrize(
    "table",
    [
        "Age;ID\n1;dee dee\n2;cy\n3;bob\n;ann\n",
        "id\ndee dee\ncy\nbob\nann\n",
        "ann\ndee dee\ncy\nbob\n",
        "person,age\ndee dee,1\ncy,2\nbob,3\nann,4\n",
        "dee dee\t1\ncy\t2\nbob\t3\nann\t4\n",
    ],
)
def test_a_node_table_keeps_nodes_without_edges(file, table):
    graph = fd.read_graph(file(CLEAN), file(table, "nodes.csv"))
    assert (graph.nodes.tolist(), edges_of(graph)) == (["ann", "bob", "cy", "dee dee"], EDGES)


def test_a_node_table_that_does_not_fit_loses_no_edge(file):
    with pytest.warns(UserWarning, match="lacks 2 of the ids"):
        assert edges_of(fd.read_graph(file(CLEAN), file("id\nann\n", "nodes.csv"))) == EDGES
    for table, message in [("id\n1\n", "none of the graph's ids"), ("id\nann\nann\n", "line 3.*also on line 2")]:
        with pytest.raises(ValueError, match=message):
            fd.read_graph(file(CLEAN), file(table, "nodes.csv"))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.mtx", lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(MATRIX))),
        ("a.mat", lambda path: scipy.io.savemat(path, {"W": MATRIX, "n": 3, "xy": np.ones((3, 2))})),
        ("a.mat", lambda path: scipy.io.savemat(path, {"Problem": {"A": scipy.sparse.csc_array(MATRIX), "id": 1}})),
        ("a.npy", lambda path: np.save(path, MATRIX)),
        ("a.npz", lambda path: np.savez(path, MATRIX)),
        ("a.npz", lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(MATRIX))),
    ],
)
def test_matrices(file, tmp_path, name, save):
    save(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    for path in (tmp_path / name, file(gzip.compress(content), name + ".gz")):
        np.testing.assert_array_equal(fd.read_graph(path).adjacency.toarray(), MATRIX)
    for table, ids in [("id\nz\ny\nx\n", "zyx"), ("id\n3\n1\n2\n", [1, 2, 3])]:
        assert fd.read_graph(tmp_path / name, file(table)).nodes.tolist() == list(ids)
    with pytest.raises(ValueError, match=f"{name}[:,] "):
        fd.read_graph(file(content[: len(content) // 2], name))


def test_matrices_that_are_refused(file, tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([[{}]]))
    np.save(tmp_path / "complex.npy", MATRIX * 1j)
    np.savez(tmp_path / "two.npz", a=MATRIX, b=np.eye(2))
    file(f"%%MatrixMarket matrix coordinate pattern general\n{10**12} {10**12} 1\n1 2\n", "huge.mtx")
    file(gzip.compress(CLEAN.encode())[:-9], "cut.csv.gz")
    file("a -- b", "a.dot")
    messages = {"pickled.npy": "Python objects", "complex.npy": "real", "two.npz": "--variable", "huge.mtx": "limit"}
    for name, message in {**messages, "cut.csv.gz": "not a whole", "a.dot": "Graphviz"}.items():
        with pytest.raises(ValueError, match=f"{name}.*{message}"):
            fd.read_graph(tmp_path / name)
    assert fd.read_graph(tmp_path / "two.npz", variable="a").n_edges == 2
