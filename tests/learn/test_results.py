import numpy as np
import pytest

import fiedler as fd


def test_baselines_are_the_models_they_name_and_sizes_add_up(planted):
    results = fd.assess(fd.NodeClassifier("gcn", random_state=1).fit(planted), planted)
    for row, name in {"gcn": "gcn", "label propagation": "label-propagation"}.items():
        accuracy = fd.NodeClassifier(name, random_state=1).fit(planted).score(planted)
        assert results.metrics[row]["accuracy"] == pytest.approx(accuracy)
        assert sum(group[row] * group["n_nodes"] for group in results.by_component_size) == pytest.approx(
            810 * accuracy
        )
    assert results.metrics["majority"]["accuracy"] == pytest.approx(1 / 3)
    assert results.verdict.startswith("The graph helps")


def test_a_misleading_graph_is_called_so(planted, rng):
    graph = fd.Graph.from_edges(*rng.integers(900, size=(2, 6000)), nodes=np.arange(900))
    data = fd.NodeData(graph, np.eye(3)[planted.labels], planted.labels, **planted.splits)
    results = fd.assess(fd.NodeClassifier("gcn", random_state=0).fit(data), data)
    assert results.graph_helps is False
    assert results.verdict.startswith('gcn loses to the "features only" baseline, by accuracy. The graph does not help')
