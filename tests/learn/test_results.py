import numpy as np
import pytest
from sklearn import metrics as reference

import fiedler as fd
from fiedler.learn import metrics


@pytest.mark.parametrize("n_classes", [2, 5])
def test_scores_match_scikit_learn(rng, n_classes):
    classes = np.array(list("abcde"))[:n_classes]
    for _ in range(10):
        true, chances = rng.choice(classes[:3], 40), rng.dirichlet(np.ones(n_classes), 40).round(1)
        predicted = classes[chances.argmax(1)]
        expected = {
            "accuracy": reference.accuracy_score(true, predicted),
            "macro_f1": reference.f1_score(true, predicted, average="macro"),
        } | ({"roc_auc": reference.roc_auc_score(true, chances[:, 1])} if n_classes == 2 else {})
        assert metrics.for_classes(true, classes, chances) == pytest.approx(expected)
        np.testing.assert_array_equal(
            metrics.confusion(true, predicted)[1], reference.confusion_matrix(true, predicted)
        )
    pair = rng.random((2, 40))
    functions = reference.root_mean_squared_error, reference.mean_absolute_error, reference.r2_score
    assert list(metrics.for_numbers(*pair).values()) == pytest.approx([function(*pair) for function in functions])


def test_baselines_are_the_models_they_name_and_sizes_add_up(planted):
    results = fd.assess(fd.NodeClassifier("gcn", random_state=1).fit(planted), planted)
    for row, name in {"gcn": "gcn", "features only": "mlp", "label propagation": "label-propagation"}.items():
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
    assert fd.assess(fd.NodeClassifier("gcn", random_state=0).fit(data), data).verdict.startswith(
        "The graph does not help"
    )
