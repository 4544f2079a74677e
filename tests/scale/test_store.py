"""A store means what the same files mean in memory. Blocks are tiny here, so that everything is streamed."""

import gzip
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fiedler as fd
from fiedler.data.tables import text
from fiedler.graph import cleaning, ids
from fiedler.kernels import blocks
from fiedler.scale.store import conversion


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 400)
    monkeypatch.setattr(text, "HEAD_CHARACTERS", 8)
    monkeypatch.setattr(text, "SAMPLE", 20)
    monkeypatch.setattr(cleaning, "BUCKET_ENTRIES", 50)
    monkeypatch.setattr(cleaning, "MAX_UNDEALT", 50)
    monkeypatch.setattr(blocks, "MIN_DISK_BYTES", 1)
    monkeypatch.setattr(blocks, "STRETCH_BYTES", 4000)


def adjacency(graph):
    weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights
    return scipy.sparse.csr_array((weights, graph.indices, graph.indptr), (graph.n_nodes,) * 2)


def assert_same(store, data):
    assert store.graph.nodes.tolist() == data.graph.nodes.tolist()
    assert (adjacency(store.graph) != data.graph.adjacency).nnz == 0
    assert adjacency(store.graph).has_canonical_format
    assert (store.graph.changes, store.graph.n_edges) == (data.graph.changes, data.graph.n_edges)
    np.testing.assert_array_equal(store.graph.degrees, data.graph.degrees)
    np.testing.assert_array_equal(store.labels, data.labels)
    for name in ("class_names", "task", "label_name", "notes", "encoder", "fixed_split", "has_features"):
        assert getattr(store, name) == getattr(data, name)
    for name, rows in data.splits.items():
        np.testing.assert_array_equal(store.splits[name], rows)
    if data.has_features:
        np.testing.assert_array_equal(store.features, scipy.sparse.csr_array(data.features).toarray())


def random_edges(seed, names, n_rows=400):
    rng = np.random.default_rng(seed)
    source, target = rng.choice(names, (2, n_rows))
    return pd.DataFrame({"source": source, "target": target, "weight": rng.choice([0, 0.1, 0.7, 1, 3], n_rows)})


NAMES = {
    "numbers": [str(7 * number) for number in range(40)],
    "text": [f"n{number}" for number in range(30)]
    + ["caf\u00e9", "cafe\u0301", "a, b", 'say "x"', "007", "9" * 30, "-3"],
}


@pytest.mark.parametrize("name", ["edges.csv", "edges.csv.gz", "edges.parquet"])
@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize(("combine", "width"), [("max", 2), ("sum", 2), ("mean", 3), ("sum", 3), ("min", 3)])
def test_edges(tmp_path, name, kind, combine, width):
    frame, path = random_edges(width, NAMES[kind]).iloc[:, :width], tmp_path / name
    (frame.to_parquet if name.endswith("parquet") else frame.to_csv)(path, index=False)
    store = fd.convert(path, tmp_path / "store", combine=combine)
    assert_same(store, fd.read_dataset(path, combine=combine))
    assert (store.graph.weights is None) == (combine == "max")


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    random_edges(0, np.arange(5, 95)).to_csv(tmp_path / "edges.csv", index=False)
    ids, team = rng.permutation(100), rng.choice(["red", "blue", "green", ""], 100)
    nodes = {
        "id": ids,
        "age": np.where(rng.random(100) < 0.1, np.nan, rng.normal(40, 9, 100)),
        "town": rng.choice(["Ayr", "Bath", "Cork"], 100),
        "story": [f"likes\n{rng.choice(['cats', 'dogs'])}, and {number}" for number in ids],
        "team": team,
        "copy": np.char.upper(team),
        "serial": np.arange(1000, 1100),
        "part": rng.choice(["train", "val", "test"], 100),
    }
    pd.DataFrame(nodes).to_csv(tmp_path / "nodes.csv", index=False)
    pd.DataFrame(nodes)[:80].to_parquet(tmp_path / "nodes.parquet")
    pd.DataFrame({"id": ids[:90], "u": rng.normal(size=90), "v": 1.5 * ids[:90]}).to_csv(
        tmp_path / "x.csv", index=False
    )
    np.save(tmp_path / "x.npy", rng.normal(size=(100, 3)).astype(np.float32))
    np.save(tmp_path / "whole.npy", np.asfortranarray(rng.integers(9, size=(100, 3))))
    scipy.sparse.save_npz(tmp_path / "x.npz", scipy.sparse.random_array((100, 9), density=0.1, rng=rng))
    return tmp_path


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": "nodes.csv", "label": "team"},
        {"nodes": "nodes.parquet", "label": "team", "split": "part", "ignore": "town", "features": "x.csv"},
        {"nodes": "nodes.csv", "label": "age", "task": "regression", "features": "x.npy", "row_order": "ids"},
        {"nodes": "nodes.csv", "features": "whole.npy", "row_order": "ids"},
        {"nodes": "nodes.csv", "features": "x.npz", "row_order": "ids"},
        {"features": "x.csv"},
    ],
)
def test_nodes_and_features(files, monkeypatch, options):
    monkeypatch.chdir(files)
    data = fd.read_dataset("edges.csv", **options)
    fd.convert("edges.csv", "store", **options)
    assert_same(fd.open_store("store"), data)
    assert_same(fd.convert(data, "store"), data)


def test_a_sample_leaves_out_the_same_columns(files, monkeypatch):
    monkeypatch.setattr(conversion, "MIN_SAMPLE", 45)
    monkeypatch.setattr(conversion, "MAX_SAMPLE", 45)
    store = fd.convert(files / "edges.csv", files / "store", files / "nodes.csv", label="team")
    assert any("sample of 45" in note for note in store.notes)
    assert store.encoder.columns == ["age", "town", "story"]


def test_a_matrix_keeps_its_numbers_and_type(tmp_path):
    graph = fd.Graph(scipy.sparse.random_array((30, 30), density=0.1, rng=0, dtype=np.float32))
    scipy.sparse.save_npz(tmp_path / "a.npz", graph.adjacency)
    store = fd.convert(tmp_path / "a.npz", tmp_path / "store")
    assert_same(store, fd.read_dataset(tmp_path / "a.npz"))
    assert store.graph.dtype == np.float32


def outcome(read):
    with warnings.catch_warnings(action="ignore"):
        try:
            return read()
        except ValueError as error:
            return str(error)


@pytest.mark.parametrize("seed", range(60))
def test_a_late_flaw_has_the_same_outcome(tmp_path, seed):
    rng = np.random.default_rng(seed)
    lines = random_edges(seed, NAMES["numbers"], 200).to_csv(index=False).encode().splitlines()
    flaws = [b"1", b"1,2,3,4", b"1,,1", b"1,2,-1", b"1,2,x", b"\xff,1,1", b"1\0,2,1", b'"1,2,1', b"#a,2,1", b"# note"]
    flaws += [
        b"\n" * 900,
        b"source,target,weight",
        b" 1 , 2 , 3 ,",
        b"#note",
        b'"1\n2",3,1',
        b"1,2,1\r",
        b",,",
        b"1,#b,1",
    ]
    flaws += [bytes(rng.choice(list(b'12a,," #\n'), 6).tolist())] * 2
    lines.insert(rng.integers(90, 200), flaws[seed % len(flaws)])
    (path := tmp_path / "edges.csv").write_bytes(b"\n".join(lines))
    expected, found = outcome(lambda: fd.read_dataset(path)), outcome(lambda: fd.convert(path, tmp_path / "store"))
    if isinstance(expected, str):
        assert found.split(":")[0] == expected.split(":")[0]
        assert not (tmp_path / "store").exists()
    else:
        assert_same(found, expected)


def test_a_cut_gzip_file_is_refused(tmp_path):
    (path := tmp_path / "edges.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 9000)[:-9])
    with pytest.raises(ValueError, match="not a whole"):
        fd.convert(path, tmp_path / "store")


@pytest.fixture(params=[2, 3], ids=["plain", "weighted"])
def graphs(tmp_path, request):
    frame = random_edges(1, np.arange(300), 260).iloc[:, : request.param]
    graph = fd.Graph.from_edges(*(frame[name].to_numpy() for name in frame), nodes=np.arange(300))
    return graph, fd.convert(graph, tmp_path / "store").graph


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized", "random-walk"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_filters(graphs, laplacian, dtype):
    x = np.random.default_rng(0).normal(size=(300, 64)).astype(dtype)
    expected, found = (fd.filters.Heat(1.5).apply(graph, x, laplacian=laplacian) for graph in graphs)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("self_loops", [False, True])
def test_normalised_adjacency(graphs, self_loops):
    dense = graphs[0].adjacency.toarray() + self_loops * np.eye(300)
    roots = np.sqrt(np.where(dense.any(axis=1), dense.sum(axis=1), 1))
    found = graphs[1].adjacency_operator(self_loops, np.float64).step(np.eye(300))
    np.testing.assert_allclose(found, dense / roots / roots[:, None], atol=1e-15)


def test_components(graphs):
    np.testing.assert_array_equal(fd.components(graphs[1]), fd.components(graphs[0]))


def test_what_needs_memory_says_so(graphs):
    with pytest.raises(ValueError, match="is a store"):
        fd.fourier_basis(graphs[1])


def test_blocks_on_disk_are_recycled_only_when_dead(tmp_path):
    with blocks.on_disk(tmp_path):
        view = blocks.allocate(9000, 8, np.dtype(np.float32))[5:]
        address = view.ctypes.data
        assert not np.shares_memory(view, blocks.allocate(9000, 8, np.dtype(np.float32)))
        del view
        assert blocks.allocate(9000, 8, np.dtype(np.float32))[5:].ctypes.data == address
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(4))
def test_shortcuts_for_whole_numbers(monkeypatch, seed):
    monkeypatch.setattr(ids, "MANY", 2)
    known, wanted = np.random.default_rng(seed).integers(60, size=(2, 40)).astype(str)
    known[0] = ["0", "07", "1" * 19, "+7"][seed] if seed else known[0]
    known, wanted = known.tolist(), wanted.tolist()
    found = ids.positions_in(ids.as_text(np.array(wanted)), ids.as_text(np.array(known)))
    assert found.tolist() == [known.index(one) if one in known else -1 for one in wanted]
    merged, rows = ids.distinct_in_order(ids.as_text(np.array(known)))
    assert merged.take(rows).to_pylist() == known
    assert list(map(int, merged.to_pylist())) == sorted(map(int, set(known)))
