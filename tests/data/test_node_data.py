import numpy as np
import pytest
import scipy.sparse

import fiedler as fd
from fiedler.data.scaling import FeatureScaler, compact
from tests.support import path

GOOD = {"features": np.eye(4), "labels": [0, 1, 0, -1], "train": [0], "val": [1], "test": [2]}


def test_masks_and_indices_are_the_same():
    data = fd.NodeData(path(4), **{**GOOD, "train": [True, False, True, False], "test": None})
    assert [rows.tolist() for rows in data.splits.values()] == [[0, 2], [1], []]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": np.eye(3)}, "each of the 4 nodes"),
        ({"features": np.ones(4)}, "shape"),
        ({"features": np.diag([1, 1, np.nan, 1])}, "nan at row 2, column 2"),
        ({"features": scipy.sparse.diags_array([1, np.inf, 1, 1])}, "inf at row 1"),
        ({"labels": [0, 1]}, "4 nodes"),
        ({"labels": [0, 1, 0.5, 1]}, "whole numbers"),
        ({"labels": np.array(["a", 1, "a", 1], object)}, "mix text"),
        ({"task": "ranking"}, "Unknown task"),
        ({"class_names": ["a"]}, "only 1 class_names"),
        ({"labels": list("abab"), "class_names": ["a"]}, "not among"),
        ({"labels": list("abab"), "task": "regression"}, "finite numbers"),
        ({"val": [0, 1]}, "train and val splits overlap"),
        ({"test": [1]}, "val and test splits overlap"),
        ({"train": []}, "train split is empty"),
        ({"val": np.zeros(4, bool)}, "val split is empty"),
        ({"train": [True]}, "mask has shape"),
        ({"train": [1, 0, 0, 0]}, "dtype bool"),
        ({"train": [-1]}, "outside 0 to 3"),
        ({"train": [0.0]}, "row indices"),
        ({"train": [3]}, "without a label"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        fd.NodeData(path(4), **{**GOOD, **change})


def scaled(features, method="auto"):
    features = compact(features)
    scaler = FeatureScaler.fit(features, method)
    result = scaler.transform(features)
    return scaler.method, result.toarray() if scipy.sparse.issparse(result) else result


def test_scaling_suits_the_features(rng):
    counts = rng.poisson(0.05, (200, 130)).astype(float)
    method, rows = scaled(counts)
    assert method == "rows"
    np.testing.assert_allclose(rows, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), rtol=1e-6)
    assert scaled(counts[:, :10])[0] == "columns"
    assert scaled(rng.standard_normal((200, 5)))[0] == "none"
    assert scaled(counts * rng.choice([-1, 1], counts.shape))[0] == "columns"
    assert scaled(np.column_stack([counts, rng.uniform(1e4, 9e4, 200)]))[1].max(axis=0).tolist() == [1] * 131
    _, mixed = scaled(rng.normal([30, 5e4, 0.1], [10, 1e4, 0], (200, 3)))
    np.testing.assert_allclose([mixed.mean(axis=0), mixed.std(axis=0)], [[0, 0, 0], [1, 1, 0]], atol=1e-6)
    np.testing.assert_allclose(scaled(np.array([[0.2, 0, 0.6]]), "rows")[1], [[0.25, 0, 0.75]])


@pytest.mark.parametrize("blank", ["", " ", None, np.nan])
def test_text_labels(blank):
    data = fd.NodeData(path(4), None, ["c10", blank, "c2", "NA"])
    assert data.class_names == ("NA", "c2", "c10")
    assert (data.labels.tolist(), data.known.tolist()) == ([2, -1, 1, 0], [True, False, True, True])
    assert fd.summarize(data)["class_sizes"] == {"NA": 1, "c2": 1, "c10": 1}


def test_regression_labels():
    data = fd.NodeData(path(4), None, [-1, 0.5, None, np.nan], train=[0], task="regression", label_name="y")
    other = fd.largest_component(data.with_splits([1], [0]))
    assert (other.task, other.label_name, other.n_classes, other.labels.dtype) == ("regression", "y", 0, np.float64)
    assert fd.summarize(other)["n_unlabelled"] == 2
    with pytest.raises(ValueError, match="without a label"):
        data.with_splits([2])
