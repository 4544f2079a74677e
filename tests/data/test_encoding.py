import csv
import json

import numpy as np
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fiedler.data import FeatureEncoder, read_dataset
from fiedler.data.encoding.terms import MAX_TERMS


@pytest.fixture
def read(tmp_path):
    """Reads columns as the node table of a path."""

    def read(columns, **options):
        n_nodes = len(next(iter(columns.values())))
        (tmp_path / "edges.csv").write_text("".join(f"{node},{node + 1}\n" for node in range(n_nodes - 1)))
        with open(tmp_path / "nodes.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["id", *columns], *zip(range(n_nodes), *columns.values(), strict=True)])
        return read_dataset(tmp_path / "edges.csv", tmp_path / "nodes.csv", **options)

    return read


def dense(features):
    return features.toarray() if scipy.sparse.issparse(features) else features


def test_against_scikit_learn(read, rng):
    income, colour = rng.normal(5e4, 1e4, 60), rng.choice(["red", "green", "blue"], 60)
    income[[3, 8]] = np.nan
    bio = [" ".join(rng.choice([f"Word{k}" for k in range(90)], 4)) + "!" for _ in range(60)]
    data = read({"income": income, "colour": colour, "bio": bio})
    expected = [
        np.nan_to_num(StandardScaler().fit_transform(income[:, None])),
        np.isnan(income)[:, None],
        OneHotEncoder().fit_transform(colour[:, None]).toarray(),
        CountVectorizer(binary=True, min_df=2).fit_transform(bio).toarray(),
    ]
    assert data.features.dtype == np.float32
    np.testing.assert_allclose(dense(data.features), np.hstack(expected), atol=1e-6)


def test_counts_stay_sparse_and_share_one_flag(read):
    data = read({"a": [1, ""] + [0] * 18, "b": [0, "", 300, 400] + [0] * 16, "c": [0, ""] + [0] * 18})
    assert scipy.sparse.issparse(data.features)
    expected = [[1, 0, 0, 0], [0, 0, 0, 1], [0, 0.6 * 2**0.5, 0, 0], [0, 0.8 * 2**0.5, 0, 0]]
    np.testing.assert_allclose(data.features[:4].toarray(), expected, rtol=1e-6)


def test_vocabulary_is_bounded(read):
    data = read({"text": [" ".join(f"w{k}" for k in range(MAX_TERMS + 500 + node)) for node in range(3)]})
    assert data.n_features == MAX_TERMS


@pytest.mark.parametrize(
    ("name", "cells", "note"),
    [
        ("account", [145647315578475 + 977 * k for k in range(12)], "Left out (identifiers)"),
        ("userId", [k * k for k in range(12)], "Left out (identifiers)"),
        ("row", list(range(12, 0, -1)), "Left out (identifiers)"),
        ("email", [f"u{k}@example.com" for k in range(12)], "Left out (identifiers)"),
        ("again", list(range(12)), "Left out (a copy of the id)"),
        ("born", [f"2001-02-{k + 10}" for k in range(12)], "Used as dates"),
        ("same", [0] * 12, "Left out (constant)"),
        ("empty", ["", "NA"] * 6, "Left out (blank)"),
        ("paid", [k * k for k in range(12)], "Used as numbers"),
        ("shop_id", [5, 9, 700] * 4, "Used as categories"),
        ("zip", ["02139", "94110"] * 6, "Used as categories"),
        ("city", ["New York", "San Jose"] * 6, "Used as categories"),
        ("rooms", ["1", "2", "1", "3+"] * 6, "Used as categories"),
        ("title", [f"中国{word}" for word in "一二三四五六"], "Used as free text"),
    ],
)
def test_kinds(read, name, cells, note):
    data = read({name: cells})
    assert f"{note}: {name!r}." in data.notes
    assert data.has_features == note.startswith("Used") == (data.encoder is not None)
    assert [column.name for column in data.raw_features.columns] == [name]


@pytest.mark.parametrize("cell", ["about 3", "1,20", "$3", "inf"])
def test_a_stray_cell_does_not_turn_numbers_into_categories(read, cell):
    with pytest.raises(ValueError, match=r"nodes.csv, line 4, column 'price'.*ignore="):
        read({"price": [1.5, 2.5, cell, 4.5]})
    assert not read({"price": [1.5, 2.5, cell, 4.5]}, ignore="Price").has_features


def test_a_saved_encoder_reads_other_files(read):
    first = read({"age": [20, 40, 20, 40], "team": ["red", "blue", "red", "red"]})
    encoder = FeatureEncoder.from_dict(json.loads(json.dumps(first.encoder.to_dict(), allow_nan=False)))
    assert encoder == first.encoder
    columns = {"Team": ["RED", "green", "blue"], "extra": [1.5, 2, 7], "age": [50, 50, 50]}
    expected = [[2, 0, 1], [2, 0, 0], [2, 1, 0]]
    assert read(columns).encoder != encoder
    np.testing.assert_array_equal(dense(encoder.transform(read(columns).raw_features)), expected)
    np.testing.assert_array_equal(dense(read({**columns, "extra": [1, 2, "?"]}, encoder=encoder).features), expected)
    with pytest.raises(ValueError, match=r"no column 'team' in .*nodes.csv(?!.*--features)"):
        read({"age": [1, 2]}, encoder=encoder)
    with pytest.raises(ValueError, match="line 3, column 'age': 'old'"):
        read({"age": [1, "old"], "team": ["red", "red"]}, encoder=encoder)
    with pytest.raises(ValueError, match="read_dataset"):
        encoder.transform(None)


@pytest.mark.parametrize("value", [None, "x", 1, [None], [[1.0]], [float("nan")], [10**400], {}, ["a", "a"]])
def test_damaged_encoders_are_refused(read, value):
    saved = read({"age": [20, 40, 20], "team": ["red", "blue", "red"]}).encoder.to_dict()
    numbers, team = saved["parts"]
    parts = [{**numbers, key: value} for key in numbers] + [{**team, "terms": value}, value]
    parts += [{**numbers, "scale": [0.0]}, {**numbers, "flagged": [1]}]
    for damaged in [value, {**saved, "format": 2}, *({**saved, "parts": [part]} for part in parts)]:
        with pytest.raises(ValueError, match="damaged"):
            FeatureEncoder.from_dict(damaged)
