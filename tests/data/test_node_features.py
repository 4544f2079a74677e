import networkx as nx
import numpy as np
import pandas as pd
import pytest

import fiedler as fd


@pytest.fixture
def graph(rng):
    return fd.Graph.from_edges(*rng.integers(60, size=(2, 240)), nodes=np.arange(60))


def column(table, name):
    return np.asarray(table[:, table.columns.index(name)])


def test_the_columns_follow_their_formulas(graph, rng):
    x, adjacency = rng.normal(size=60), graph.adjacency.toarray()
    table, walk = fd.node_features(graph, x), adjacency / adjacency.sum(1, keepdims=True)
    around, network = np.where(adjacency > 0, x, np.nan), nx.from_numpy_array(adjacency)
    expected = {
        "x1": x,
        "mean(x1)": walk @ x,
        "mean(mean(x1))": walk @ walk @ x,
        "band-pass(x1)": walk @ x - walk @ walk @ x,
        "high-pass(x1)": x - walk @ x,
        "spread(x1)": np.nanstd(around, axis=1),
        "max(x1)": np.nanmax(around, axis=1),
        "min(x1)": np.nanmin(around, axis=1),
        "degree": adjacency.sum(1),
        "triangles": list(nx.triangles(network).values()),
        "clustering": list(nx.clustering(network).values()),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(column(table, name), values, atol=1e-3, err_msg=name)


def test_no_row_depends_on_its_own_label(graph, rng):
    labels = np.where(np.arange(60) < 40, rng.integers(3, size=60), -1)
    table = fd.node_features(graph, labels=labels)
    for node in range(0, 40, 5):
        changed = labels.copy()
        changed[node] = (labels[node] + 1) % 3
        other = fd.node_features(graph, labels=changed)
        np.testing.assert_array_equal(other[node], table[node])
        assert not np.array_equal(other, table)


def test_a_frame_is_matched_by_id_and_comes_back_as_one(graph, rng):
    frame = pd.DataFrame({"age": rng.normal(size=60)})
    shuffled = frame.sample(frac=1, random_state=0)
    table = fd.node_features(graph, shuffled)
    assert table.index.equals(shuffled.index)
    pd.testing.assert_frame_equal(table.sort_index(), fd.node_features(graph, frame), check_index_type=False)
    assert "mean(age)" in table
