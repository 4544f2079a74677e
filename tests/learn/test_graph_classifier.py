import numpy as np
import pytest

import fiedler as fd

MODELS = list(fd.models.GRAPH_NETWORKS)
SMALL = {"hidden": 16, "dense": 16, "random_state": 0}


@pytest.fixture
def shapes(rng):
    """The features are noise and a constant, so only the edges tell a ring from a star."""
    graphs = []
    for size in rng.integers(6, 30, 40):
        graphs += [fd.generators.ring(size), fd.Graph.from_edges(np.zeros(size - 1, int), np.arange(1, size))]
    features = [np.c_[np.ones(graph.n_nodes), rng.normal(size=graph.n_nodes)] for graph in graphs]
    return fd.GraphData(graphs, features, ["ring", "star"] * 40)


@pytest.mark.parametrize("name", ["eigenpool", "gcn", "chebnet"])
def test_it_learns_from_the_edges(shapes, name):
    model = fd.GraphClassifier(name, max_epochs=40, **SMALL).fit(shapes)
    assert model.score(shapes) == 1
    assert model.embed(shapes).shape == (80, 16)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("readout", ["all", "max"])
def test_a_graph_scores_the_same_alone_and_among_others(shapes, rng, name, readout):
    model = fd.GraphClassifier(name, max_epochs=2, readout=readout, **SMALL).fit(shapes)
    pieces = fd.Graph.from_edges([0, 1, 4], [1, 2, 5], nodes=np.arange(8))
    graphs = [fd.generators.path(3), fd.Graph([[0]]), fd.generators.grid(7, 9), fd.Graph(np.zeros((4, 4))), pieces]
    features = [rng.normal(size=(graph.n_nodes, 2)) for graph in graphs]
    alone = [model.predict_proba(fd.GraphData([graph], [x]))[0] for graph, x in zip(graphs, features, strict=True)]
    np.testing.assert_allclose(model.predict_proba(fd.GraphData(graphs, features)), alone, atol=1e-6)


@pytest.mark.parametrize("with_features", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same(shapes, tmp_path, name, with_features):
    data = shapes if with_features else fd.GraphData.from_joined(shapes.graph, shapes.sizes, None, shapes.labels)
    model = fd.GraphClassifier(name, max_epochs=2, **SMALL).fit(data)
    model.save(tmp_path / "model")
    loaded = fd.load_model(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (fd.GraphClassifier, model.get_params())
    np.testing.assert_array_equal(loaded.predict_proba(shapes), model.predict_proba(data))


def test_the_seed_fixes_the_result_and_test_labels_play_no_part(shapes):
    labels = shapes.labels.copy()
    labels[shapes.test] = 1 - labels[shapes.test]
    flipped = fd.GraphData.from_joined(shapes.graph, shapes.sizes, shapes.features, labels, **shapes.splits)
    first, second = (fd.GraphClassifier(max_epochs=3, **SMALL).fit(data) for data in (shapes, flipped))
    np.testing.assert_array_equal(first.predict_proba(shapes), second.predict_proba(shapes))


def test_each_run_draws_its_own_split_unless_one_was_given(shapes):
    drawn = fd.evaluate(shapes, "gcn", runs=1, seed=4, max_epochs=1)
    assert drawn.data.test.tolist() == shapes.redrawn(4).test.tolist() != shapes.test.tolist()
    given = shapes.with_splits(**shapes.splits)
    assert fd.evaluate(given, "gcn", runs=1, seed=4, max_epochs=1).data is given


def test_two_levels_with_several_eigenvectors(shapes):
    # Eight validation graphs often have their best accuracy in the first epochs, so the last weights are kept.
    model = fd.GraphClassifier(levels=2, pool_size=3, n_vectors=3, max_epochs=60, early_stopping=False, **SMALL)
    model.fit(shapes)
    assert model.score(shapes, "train") > 0.9


def test_the_wrong_kind_of_data_is_named(shapes, planted):
    with pytest.raises(TypeError, match="Expected GraphData, not NodeData"):
        fd.GraphClassifier().fit(planted)
    with pytest.raises(TypeError, match="Expected NodeData, not GraphData"):
        fd.NodeClassifier().fit(shapes)
    with pytest.raises(ValueError, match="Unknown model 'gat' for graphs"):
        fd.GraphClassifier("gat").fit(shapes)
