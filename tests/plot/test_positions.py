import numpy as np
import pytest
import scipy.sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import fiedler as fd
from fiedler.plot import scene
from tests.support import awkward_graphs


def union(*graphs):
    return fd.Graph(scipy.sparse.block_diag([graph.adjacency for graph in graphs]))


@pytest.mark.parametrize("name", awkward_graphs())
def test_every_node_has_its_own_place_every_time(name):
    positions = fd.plot.layout(awkward_graphs()[name])
    assert np.isfinite(positions).all()
    assert (pdist(positions) > 0.05).all()
    assert (positions == fd.plot.layout(awkward_graphs()[name])).all()


@pytest.mark.parametrize("side", [8, 25])
def test_a_grid_is_unfolded(side):
    truth = np.column_stack(np.divmod(np.arange(side**2), side))
    assert np.corrcoef(pdist(fd.plot.layout(fd.generators.grid(side, side))), pdist(truth))[0, 1] > 0.97


def test_communities_are_set_apart():
    positions, blocks = fd.plot.layout(fd.generators.block_model([200] * 4, 0.05, 0.001)), np.arange(800) // 200
    nearest = KDTree(positions).query(positions, 2)[1][:, 1]
    assert (blocks[nearest] == blocks).mean() > 0.95


def test_components_do_not_overlap():
    graph = union(*map(fd.generators.path, [1] * 80 + [2] * 30 + [5, 5, 40]), *map(fd.generators.ring, [300, 300, 9]))
    positions, labels = fd.plot.layout(graph), fd.components(graph)
    groups = [positions[labels == label] for label in range(labels.max() + 1)]
    centers = np.array([group.mean(axis=0) for group in groups])
    radii = np.array([np.linalg.norm(group - group.mean(axis=0), axis=1).max() for group in groups])
    first, second = np.triu_indices(len(groups), 1)
    assert (pdist(centers) > radii[first] + radii[second]).all()


def test_a_sample_keeps_components_connected_and_in_proportion(monkeypatch):
    monkeypatch.setattr(scene, "MAX_NODES", 400)
    graph = union(fd.generators.grid(50, 50), *[fd.generators.path(3)] * 500)
    drawn = scene.scene_of(graph)
    sizes = np.bincount(fd.components(graph.subgraph(drawn.rows)))
    assert sizes[0] == 250
    assert set(sizes[1:]) == {3}
    assert len(drawn.rows) == pytest.approx(400, abs=6)
    assert f"of 4,000 nodes and {len(drawn.segments)} of 5,900 edges" in drawn.caption
