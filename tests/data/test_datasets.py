import collections
import gzip
import hashlib
import os
import pickle
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pooch
import pytest
import scipy.sparse

import fiedler as fd
from fiedler.data.datasets import mnist, planetoid, tu
from fiedler.data.datasets.unpickler import load_arrays


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("cora", (2708, 5278, 78, 2485, 1433, 7, 0, 140)),
        ("citeseer", (3327, 4552, 438, 2120, 3703, 6, 15, 120)),
        ("pubmed", (19717, 44324, 1, 19717, 500, 3, 0, 60)),
    ],
)
def test_published_counts(data_folder, name, counts):
    facts = fd.summarize(fd.datasets.load(name))
    keys = (
        "n_nodes",
        "n_edges",
        "n_components",
        "largest_component",
        "n_features",
        "n_classes",
        "n_unlabelled",
    )
    assert tuple(facts[key] for key in keys) == counts[:-1]
    assert facts["splits"] == {"train": counts[-1], "val": 500, "test": 1000}
    for file, digest in planetoid.checksums(name).items():
        assert hashlib.sha256((data_folder / "planetoid" / file).read_bytes()).hexdigest() == digest


@pytest.mark.parametrize("name", planetoid.NAMES)
def test_same_as_pyg(data_folder, name):
    from torch_geometric.io import read_planetoid_data

    ours, theirs = fd.datasets.load(name), read_planetoid_data(str(data_folder / "planetoid"), name)
    known = ours.labels >= 0
    np.testing.assert_array_equal(ours.features.toarray(), theirs.x)
    np.testing.assert_array_equal(ours.labels[known], theirs.y.numpy()[known])
    np.testing.assert_array_equal(ours.test, np.flatnonzero(theirs.test_mask))
    assert (fd.Graph.from_edges(*theirs.edge_index, nodes=ours.graph.nodes).adjacency != ours.graph.adjacency).nnz == 0


@pytest.fixture
def published(tmp_path):
    """A small data set in Planetoid's format. Node i has the feature i, and node 511 is a gap."""
    folder, test = tmp_path / "site" / "planetoid", [512, 510, 513]
    folder.mkdir(parents=True)
    parts = {"graph": collections.defaultdict(list, {i: [(i + 1) % 514] for i in range(514)})}
    for prefix, nodes in (("", np.arange(10)), ("all", np.arange(510)), ("t", np.array(test))):
        parts[f"{prefix}x"] = scipy.sparse.csr_matrix(nodes[:, None].astype(np.float32))
        parts[f"{prefix}y"] = np.eye(2, dtype=np.int32)[nodes % 2]
    for part, content in parts.items():
        (folder / f"ind.cora.{part}").write_bytes(pickle.dumps(content, protocol=2))
    (folder / "ind.cora.test.index").write_text("".join(f"{node}\n" for node in test))
    return folder


@pytest.fixture
def server(published, tmp_path, monkeypatch):
    """Serves `published` on this machine in place of the publisher, and gives an empty cache."""
    handler = partial(SimpleHTTPRequestHandler, directory=published)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in published.iterdir()}
        monkeypatch.setattr(planetoid, "checksums", lambda name: digests)
        monkeypatch.setattr(planetoid, "URL", f"http://127.0.0.1:{httpd.server_port}/")
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("FIEDLER_DATA", raising=False)
        yield httpd
        httpd.shutdown()


def go_offline(server):
    server.shutdown()
    server.server_close()


def test_downloads_once_and_then_works_offline(server):
    data = fd.datasets.load("Cora")
    assert data.features.toarray()[509:].ravel().tolist() == [509, 510, 0, 512, 513]
    assert data.labels[509:].tolist() == [1, 0, -1, 0, 1]
    go_offline(server)
    assert fd.datasets.load("cora").test.tolist() == [510, 512, 513]


def test_a_damaged_cache_is_fetched_again(server, tmp_path):
    fd.datasets.load("cora")
    (tmp_path / "cache" / "planetoid" / "ind.cora.allx").write_bytes(b"half")
    assert fd.datasets.load("cora").graph.n_nodes == 514


def test_a_download_with_the_wrong_checksum_is_not_kept(server, published, tmp_path):
    (published / "ind.cora.allx").write_bytes(b"something else")
    with pytest.raises(FileNotFoundError, match="checksum did not match"):
        fd.datasets.load("cora")
    assert not (tmp_path / "cache" / "planetoid" / "ind.cora.allx").exists()


def test_offline_with_no_files_lists_them_and_the_folder(server, tmp_path):
    go_offline(server)
    with pytest.raises(FileNotFoundError, match=r"ind\.cora\.test\.index") as error:
        fd.datasets.load("cora")
    assert str(tmp_path / "cache") in str(error.value)


@pytest.mark.parametrize("part", ["x", "y", "allx", "ally", "tx", "ty", "graph", "test.index"])
def test_missing_and_truncated_files_are_named(server, published, monkeypatch, part):
    monkeypatch.setenv("FIEDLER_DATA", str(published.parent))
    path = published / f"ind.cora.{part}"
    content = path.read_bytes()
    for length in (0, len(content) // 2, len(content) - 2):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="truncated") as error:
            fd.datasets.load("cora")
        assert part in str(error.value)
    path.unlink()
    with pytest.raises(FileNotFoundError, match=f"lacks {path.name}"):
        fd.datasets.load("cora")


def test_fuzzed_files_load_or_raise_value_errors(server, published, monkeypatch, rng):
    monkeypatch.setenv("FIEDLER_DATA", str(published.parent))
    paths, refused = sorted(published.iterdir()), 0
    for _ in range(400):
        path = paths[rng.integers(len(paths))]
        content = path.read_bytes()
        damaged = bytearray(content)
        damaged[rng.integers(min(len(content), 400))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert fd.datasets.load("cora").graph.n_nodes == 514
        except ValueError:
            refused += 1
        path.write_bytes(content)
    assert refused > 100


def test_pickles_cannot_run_code_or_hold_objects(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ValueError, match="mkdir, which is not an array class"):
        load_arrays(pickle.dumps(MakesFolder()))
    assert not (tmp_path / "made").exists()
    with pytest.raises(ValueError, match="not of numbers"):
        load_arrays(pickle.dumps(np.array([None]), protocol=2))


@pytest.mark.parametrize("protocol", [2, 4])
def test_arrays_of_any_order_survive(protocol):
    array = np.asfortranarray(np.arange(6).reshape(2, 3)).astype(">f4")
    np.testing.assert_array_equal(load_arrays(pickle.dumps(array, protocol)), array)


def test_unknown_name():
    with pytest.raises(ValueError, match="Choose from cora"):
        fd.datasets.load("corra")


@pytest.mark.parametrize("name", tu.NAMES)
def test_tu_data_sets_are_as_numpy_reads_them(data_folder, name):
    def part(ending):
        return np.loadtxt(data_folder / "tu" / name.upper() / f"{name.upper()}_{ending}.txt", delimiter=",", ndmin=2)

    data, node_labels = fd.datasets.load(name), part("node_labels")
    assert (data.name, data.fixed_split) == (name, False)
    assert data.sizes.tolist() == np.unique(part("graph_indicator"), return_counts=True)[1].tolist()
    assert [float(data.class_names[label]) for label in data.labels] == part("graph_labels").ravel().tolist()
    assert {*zip(*data.graph.adjacency.nonzero(), strict=True)} == {*map(tuple, part("A").astype(int) - 1)}
    features, one_hot = scipy.sparse.csr_array(data.features).toarray(), node_labels == np.unique(node_labels)
    assert np.array_equal(features[:, -one_hot.shape[1] :], one_hot)
    if name != "mutag":
        for ours, theirs in zip(features.T[: -one_hot.shape[1]], part("node_attributes").T, strict=True):
            assert (np.diff(ours[theirs.argsort()]) >= 0).all()
            assert np.ptp(ours) > 0


def test_an_archive_is_downloaded_and_unpacked_once(server, published, tmp_path, monkeypatch):
    with zipfile.ZipFile(published / "MUTAG.zip", "w") as archive:
        parts = {"A": "1, 2\n", "graph_indicator": "1\n1\n2\n", "graph_labels": "1\n-1\n", "node_labels": "0\n1\n1\n"}
        for ending, text in parts.items():
            archive.writestr(f"MUTAG/MUTAG_{ending}.txt", text)
    monkeypatch.setenv("FIEDLER_DATA", str(tmp_path / "nothing"))
    monkeypatch.setattr(tu, "URL", planetoid.URL)
    with pytest.raises(FileNotFoundError, match=r"(?s)checksum did not match.*MUTAG\.zip.*MUTAG_A\.txt"):
        fd.datasets.load("mutag")
    monkeypatch.setitem(tu.ARCHIVE_CHECKSUMS, "mutag", pooch.file_hash(published / "MUTAG.zip"))
    assert fd.datasets.load("mutag").sizes.tolist() == [2, 1]
    go_offline(server)
    assert fd.datasets.load("mutag").labels.tolist() == [1, 0]


def test_mnist_has_its_known_statistics(data_folder):
    data = fd.datasets.load("mnist")
    assert (data.fixed_split, data.val[0], data.test[0], data.signals.shape) == (True, 55000, 60000, (70000, 784, 1))
    assert data.signals[:60000].mean(dtype=float) == pytest.approx(0.1307, abs=1e-4)
    assert (data.labels[:4].tolist(), data.labels[data.test[:4]].tolist()) == ([5, 0, 4, 1], [7, 2, 1, 0])


def test_the_pixel_graph_has_the_closed_form_weights():
    graph = mnist.pixel_graph()
    assert graph.n_edges == 3198
    # The eighth neighbour is sqrt(2) away inside, sqrt(8) in a corner, sqrt(5) beside one, and 2 along a side.
    sigma = (26**2 * 2**0.5 + 4 * 8**0.5 + 8 * 5**0.5 + 96 * 2) / 784
    around = graph.adjacency.toarray()[14 * 28 + 14].reshape(28, 28)
    assert np.count_nonzero(around) == 8
    assert around[13, 13:16] == pytest.approx(np.exp(-np.array([2, 1, 2]) / sigma**2))


@pytest.mark.parametrize("content", [b"", gzip.compress(b"\0\0\x08\x03"), gzip.compress(bytes(1000))[:20]])
def test_damaged_mnist_files_are_named(tmp_path, monkeypatch, content):
    (tmp_path / "mnist").mkdir()
    for name in mnist.CHECKSUMS:
        (tmp_path / "mnist" / name).write_bytes(content)
    monkeypatch.setenv("FIEDLER_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="train-images"):
        fd.datasets.load("mnist")
