"""The private order of nodes, and what is solved and filtered in it, on graphs large enough to get one."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import expm_multiply, spsolve
from sklearn.cluster import spectral_clustering

import fiedler as fd
from benchmarks.graphs import heavy_tailed, mesh, neighbors
from fiedler.graph.layout import gains_by_layout
from fiedler.spectral.factorization import Factorization

LAPLACIANS = "combinatorial", "normalized", "random-walk"
GRAPHS = {
    "hubs and strays": heavy_tailed(2500, 11_000),
    "mesh": fd.Graph(3 * mesh(4000).adjacency),
    "weighted": neighbors(2500, 3),
}


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("name", GRAPHS)
def test_the_order_does_not_show_in_filters(rng, name, laplacian):
    graph = GRAPHS[name]
    assert gains_by_layout(graph)
    x = rng.normal(size=(graph.n_nodes, 3))
    expected = expm_multiply(-0.05 * graph.laplacian(laplacian), x)
    for columns in 0, slice(1), slice(3):
        filtered = fd.filters.Heat(0.05).apply(graph, x[:, columns], laplacian=laplacian)
        np.testing.assert_allclose(filtered, expected[:, columns], atol=1e-7)
    bank = fd.filters.FilterBank([fd.filters.Heat(0.05), fd.filters.Filter(lambda eigenvalue: 1 + 0 * eigenvalue)])
    both = bank.analyze(graph, x, laplacian=laplacian)
    np.testing.assert_allclose(both, np.stack([expected, x], axis=2), atol=1e-7)
    np.testing.assert_allclose(bank.reconstruct(graph, both, laplacian=laplacian), x, atol=1e-6)


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("strength", [30, 1e5])
def test_a_pole_is_solved_to_its_tolerance(rng, name, laplacian, strength):
    graph = GRAPHS[name].subgraph(np.arange(1500))
    x = rng.normal(size=(graph.n_nodes, 19)) * 10.0 ** rng.integers(-100, 100, 19)
    x[:, 0], x[1:, 1] = 0, 0
    expected = spsolve((scipy.sparse.eye_array(graph.n_nodes) + strength * graph.laplacian(laplacian)).tocsc(), x)
    errors = fd.filters.Tikhonov(strength).apply(graph, x, laplacian=laplacian, tol=1e-8) - expected
    roots = np.sqrt(graph.degrees + (graph.degrees == 0))[:, None] if laplacian == "random-walk" else 1
    assert (np.linalg.norm(roots * errors, axis=0) <= 1e-8 * np.linalg.norm(roots * x, axis=0)).all()


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("share", [0.002, 0.05])
def test_interpolation_meets_its_tolerance(rng, name, share):
    graph = fd.largest_component(GRAPHS[name])
    matrix, x, free = graph.laplacian(), rng.random(graph.n_nodes), rng.random(graph.n_nodes) > share
    expected = spsolve(matrix[free][:, free].tocsc(), -matrix[free][:, ~free] @ x[~free])
    for tol in 1e-3, 1e-9:
        assert abs(fd.interpolate(graph, np.where(free, np.nan, x), tol=tol)[free] - expected).max() < tol


def eliminated(adjacency, ground, b):
    """Elimination without subtraction (Grassmann, Taksar and Heyman, 1985), which is accurate for any weights."""
    adjacency, ground, x, pivots = adjacency.copy(), ground.copy(), b.copy(), np.zeros(len(b))
    for k in range(len(b)):
        row = adjacency[k, k + 1 :]
        pivots[k] = row.sum() + ground[k]
        for part, own in (adjacency[k + 1 :, k + 1 :], row), (ground[k + 1 :], ground[k]), (x[k + 1 :], x[k]):
            part += np.multiply.outer(row / pivots[k], own)
    for k in reversed(range(len(b))):
        x[k] = (x[k] + adjacency[k, k + 1 :] @ x[k + 1 :]) / pivots[k]
    return x


@pytest.mark.filterwarnings("error")
def test_tolerances_hold_for_weights_of_any_spread(rng):
    for span, tol in product([0, 1, 3, 6, 10], [1e-3, 1e-6, 1e-9] * 4):
        weights = 10.0 ** (rng.uniform(-span, 0, 150) + rng.integers(-50, 50))
        graph = fd.largest_component(fd.Graph.from_edges(*rng.integers(80, size=(2, 150)), weights))
        matrix, x = graph.adjacency.toarray(), rng.random(graph.n_nodes)
        filled = fd.interpolate(graph, np.r_[0, 1, np.nan * x[2:]], tol=tol)
        assert abs(filled[2:] - eliminated(matrix[2:, 2:], matrix[2:, :2].sum(1), matrix[2:, 1])).max() < tol
        strength = 10 ** rng.uniform(0, 10) / matrix.max()
        expected = eliminated(matrix, np.full(len(x), 1 / strength), x / strength)
        errors = fd.filters.Tikhonov(strength).apply(graph, x, tol=tol) - expected
        assert np.linalg.norm(errors) < tol * np.linalg.norm(x)


def test_a_factorisation_is_built_only_when_it_is_needed(monkeypatch):
    built, approximate = [], Factorization.approximate
    monkeypatch.setattr(Factorization, "approximate", lambda *a, **k: built.append(1) or approximate(*a, **k))
    for graph, expected in (GRAPHS["hubs and strays"], 0), (fd.generators.path(2500), 1):
        x = np.full(2500, np.nan)
        x[[0, -1]] = 0, 1
        filled = fd.interpolate(graph, x)
        assert len(built) == expected
        np.testing.assert_array_equal(~np.isnan(filled), np.isin(pieces := fd.components(graph), pieces[[0, -1]]))


@pytest.mark.parametrize("weight", [1e8, 1e12])
def test_heat_crosses_a_very_heavy_edge(weight):
    graph = fd.Graph.from_edges([0, 1], [1, 2], [weight, 1])
    # The first two nodes act as one of twice the mass.
    gap = np.exp(-1.5) / 2
    np.testing.assert_allclose(fd.filters.Heat(1).apply(graph, [1, 0, 0]), [(1 + gap) / 3] * 2 + [(1 - 2 * gap) / 3])


def normalized_cut(graph, labels):
    members = np.eye(labels.max() + 1)[labels]
    return ((members.T @ graph.laplacian() @ members).diagonal() / (graph.degrees @ members)).sum()


@pytest.mark.parametrize("name", GRAPHS)
def test_rough_eigenvectors_cut_as_well_as_scikit_learn(name):
    graph = fd.largest_component(GRAPHS[name])
    options = {"eigen_solver": "lobpcg", "assign_labels": "cluster_qr", "random_state": 0}
    ours, theirs = fd.spectral_clustering(graph, 6), spectral_clustering(graph.adjacency, n_clusters=6, **options)
    assert ours.max() == 5
    assert normalized_cut(graph, ours) < 1.05 * normalized_cut(graph, theirs)


def test_planted_groups_are_found_whatever_the_unit():
    graph = fd.generators.block_model([1500, 1000, 500, 60], 0.15, 0.0005, random_state=0)
    for unit in 1e-100, 1, 1e100:
        labels = fd.spectral_clustering(fd.Graph(graph.adjacency * unit), 4)
        np.testing.assert_array_equal(labels, np.repeat(range(4), [1500, 1000, 500, 60]))
