import numpy as np
import pytest
import torch

import fiedler as fd
from tests.support import awkward_graphs


def normalized(matrix):
    roots = np.sqrt(np.maximum(matrix.sum(axis=1), 1e-300))
    return matrix / np.outer(roots, roots)


@pytest.mark.parametrize(
    ("model", "settings", "terms"),
    [
        ("gcn", {}, lambda a, s, i: [normalized(a + i)]),
        ("gcn", {"propagation": "first-order"}, lambda a, s, i: [i, s]),
        ("gcn", {"propagation": "single-parameter"}, lambda a, s, i: [i + s]),
        ("gcn", {"propagation": "neighbors-only"}, lambda a, s, i: [s]),
        ("chebnet", {}, lambda a, s, i: [i, -s, 2 * s @ s - i]),
        ("mlp", {}, lambda a, s, i: [i]),
    ],
)
@pytest.mark.parametrize("name", ["weighted", "pieces"])
def test_networks_match_the_dense_formula(rng, model, settings, terms, name):
    graph = awkward_graphs()[name]
    adjacency, x = graph.adjacency.toarray(), rng.standard_normal((graph.n_nodes, 5))
    matrices = terms(adjacency, normalized(adjacency), np.eye(graph.n_nodes))
    network = fd.models.NETWORKS[model](5, 3, fd.models.recipe_for(model, settings=settings)).double().eval()

    def apply(layer, x):
        return sum(m @ x @ w.detach().numpy().T for m, w in zip(matrices, layer.parameters(), strict=True))

    expected = apply(network.layers[1], np.maximum(apply(network.layers[0], x), 0))
    np.testing.assert_allclose(network(torch.tensor(x), graph).detach(), expected, atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [
        {"K": 3},
        {"hidden": 0},
        {"hidden": True},
        {"hidden": 2.5},
        {"dropout": 1},
        {"lr": np.nan},
        {"lr": "fast"},
        {"propagation": "x"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fd.models.recipe_for("gcn", settings=settings)
