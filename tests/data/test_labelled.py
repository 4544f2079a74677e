import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

import fiedler as fd

PAIR, LONE = fd.Graph.from_edges(["a"], ["b"]), fd.Graph([[0]])


@pytest.mark.parametrize("as_sparse", [False, True])
def test_members_come_back_as_they_went_in(rng, as_sparse):
    graphs = [fd.Graph(rng.random((n, n)) * (rng.random((n, n)) < 0.3), rng.permutation(n)) for n in [1, 5, 2, 9, 1]]
    features = [rng.random((graph.n_nodes, 3)) for graph in graphs]
    data = fd.GraphData(graphs, [scipy.sparse.csr_array(x) for x in features] if as_sparse else features)
    assert np.array_equal(
        data.graph.adjacency.toarray(), scipy.linalg.block_diag(*(graph.adjacency.toarray() for graph in graphs))
    )
    for (ours, x), theirs, expected in zip(data, graphs, features, strict=True):
        assert (ours.adjacency != theirs.adjacency).nnz == 0
        assert ours.nodes.tolist() == theirs.nodes.tolist()
        assert np.array_equal(x.toarray() if as_sparse else x, expected)


def test_structural_features_do_not_depend_on_the_other_graphs():
    star = fd.Graph.from_edges([0] * 300, range(1, 301))
    data = fd.GraphData([star, PAIR, LONE])
    assert not data.has_features
    assert np.array_equal(data[1][1], fd.GraphData([PAIR]).features)
    assert data.features[0] == pytest.approx([1, np.log(301), *[0] * 13, 1])
    assert data[-1][1].tolist() == [[1, 0, 1, *[0] * 13]]


def test_drawn_splits_are_stratified_and_keep_their_shares():
    labels = np.repeat([0, 1, -1], [70, 30, 5])
    data = fd.SignalData(PAIR, np.zeros((105, 2)), labels)
    other = data.redrawn(1)
    for one in (data, other):
        assert [np.bincount(labels[rows]).tolist() for rows in one.splits.values()] == [[56, 24], [7, 3], [7, 3]]
    assert other.graph is data.graph
    assert other.signals is data.signals
    assert other.test.tolist() != data.test.tolist() == other.redrawn(0).test.tolist()
    given = data.with_splits(np.arange(0, 100, 2), np.arange(1, 40, 2))
    assert [one.fixed_split for one in (data, other, given, given.redrawn(0))] == [False, False, True, False]
    assert [len(rows) for rows in given.redrawn(0).splits.values()] == [50, 20, 30]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fd.GraphData([]), "at least one graph"),
        (lambda: fd.GraphData([PAIR, fd.Graph(np.zeros((0, 0)))]), "row 1 has no nodes"),
        (lambda: fd.GraphData([PAIR, LONE], [np.ones((2, 3))]), "1 arrays of features for 2 graphs"),
        (lambda: fd.GraphData([PAIR, LONE], [np.ones((1, 3)), np.ones((2, 3))]), "graph at row 0.*2 nodes"),
        (lambda: fd.GraphData([PAIR, LONE], [np.ones((2, 3)), np.ones((1, 2))]), "row 1: It has 2 features"),
        (lambda: fd.GraphData([PAIR, LONE], None, [0, 1, 0]), "there are 2 graphs"),
        (lambda: fd.GraphData([PAIR, LONE], ids=["x", "x"]), "graph id 'x' occurs more than once"),
        (lambda: fd.GraphData.from_joined(PAIR, [1, 1]), "joins the graphs at rows 0 and 1"),
        (lambda: fd.GraphData.from_joined(PAIR, [3]), "add up to 3"),
        (lambda: fd.SignalData(PAIR, np.ones((2, 5))), "transposed"),
        (lambda: fd.SignalData(PAIR, np.ones((5, 3, 2))), "transposed"),
        (lambda: fd.SignalData(PAIR, [[1, 2], [3, np.nan]]), "nan in sample 1, at node 1"),
        (lambda: fd.SignalData(PAIR, [[1, 1e300]]), "finite in float32"),
        (lambda: fd.SignalData(PAIR, np.ones((3, 2)), [0, 1, 0], [0, 1], [1]), "overlap in 1 samples"),
    ],
)
def test_bad_input_is_explained(build, message):
    with pytest.raises(ValueError, match=message):
        build()
