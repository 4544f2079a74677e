"""Nothing that is tested has been learned from."""

import numpy as np
import pandas as pd
import pytest

import fiedler as fd
from fiedler.data import splits_by_id

EDGES = pd.DataFrame({"source": range(299), "target": range(1, 300)})


@pytest.fixture
def table(rng):
    return pd.DataFrame({"id": range(300), "noise": rng.normal(size=300), "y": rng.choice(["a", "b", "c"], 300)})


def test_a_node_keeps_its_side_as_rows_and_labels_are_added(table):
    before = fd.read_dataset(EDGES[:199], table[:200].assign(y=table.y.where(table.id % 4 > 0)), label="y")
    after = fd.read_dataset(EDGES, table.sample(frac=1, random_state=0), label="y")
    assert all(set(before.ids[rows]) <= set(after.ids[after.splits[name]]) for name, rows in before.splits.items())


@pytest.mark.parametrize("seed", range(20))
def test_a_rare_class_reaches_every_split(seed):
    labels = (np.arange(500) < 3).astype(int)
    splits = splits_by_id(labels, np.arange(500), random_state=seed)
    assert [labels[rows].sum() for rows in splits.values()] == [1, 1, 1]
    assert 260 < len(splits["train"]) < 340


def test_a_node_that_was_learned_from_is_never_scored(table):
    data = fd.read_dataset(EDGES, table, label="y")
    model = fd.NodeClassifier("label-propagation").fit(data)
    other = fd.read_dataset(EDGES, table, label="y", random_state=1)
    unseen = np.intersect1d(other.test, data.test)
    with pytest.warns(UserWarning, match="test"):
        assert model.score(other) == pytest.approx((model.predict(other) == table.y)[unseen].mean())


def test_near_copies_of_the_label_are_left_out_whatever_the_order_or_the_test_labels(table, rng, tmp_path):
    codes = table.y.map({"a": 7, "b": 1, "c": 4}).where(rng.random(300) > 0.02, 1)
    table = table.assign(recoded=codes, typed=table.y.str.upper().where(rng.random(300) > 0.1, "A"))
    data = fd.read_dataset(EDGES, table, label="y")
    assert data.encoder.columns == ["noise"]
    table.loc[data.test, "y"] = "a"
    assert fd.read_dataset(EDGES, table[::-1], label="y").encoder.columns == ["noise"]
    np.save(tmp_path / "x.npy", np.c_[table.noise, codes])
    data = fd.read_dataset(EDGES, table[["id", "y"]], label="y", features=tmp_path / "x.npy")
    assert data.features.any(axis=0).tolist() == [True, False]


def test_a_matrix_whose_rows_could_follow_two_orders_is_refused(table, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(300.0)[:, None] % 7)
    options = {"label": "y", "features": tmp_path / "x.npy"}
    with pytest.raises(ValueError, match="--row-order"):
        fd.read_dataset(EDGES, table[::-1], **options)
    by_ids, by_table = (fd.read_dataset(EDGES, table[::-1], row_order=order, **options) for order in ("ids", "table"))
    np.testing.assert_array_equal(by_ids.features[::-1, 1], by_table.features[:, 1])


def test_a_column_of_train_val_and_test_is_the_split(table):
    data = fd.read_dataset(EDGES, table.assign(Split=["train", "val", "test"] * 100), label="y")
    assert (data.encoder.columns, data.test.tolist()) == (["noise"], list(range(2, 300, 3)))
