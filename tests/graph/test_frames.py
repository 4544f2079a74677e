"""Series and DataFrames are matched by label at every public function, and come back as they were given."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fiedler as fd

NAMES = ["ann", "bob", "cy", "dee", "eve"]
GRAPH = fd.Graph.from_edges(NAMES[:-1], NAMES[1:], [1, 2, 3, 4])
VALUES = np.array([[1.0, 7], [4, 2], [9, 3], [16, 8], [25, 1]])
TABLE = pd.DataFrame(VALUES, NAMES, ["x", "y"]).iloc[[3, 0, 4, 2, 1]]
SAME_SHAPE = {
    "heat": lambda x: fd.filters.Heat(0.3).apply(GRAPH, x),
    "tikhonov": lambda x: fd.filters.Tikhonov(2).apply(GRAPH, x),
    "pagerank": lambda x: fd.filters.PageRank(0.2).apply(GRAPH, x),
    "interpolate": lambda x: fd.interpolate(GRAPH, x),
    "bank": lambda x: (bank := fd.filters.MexicanHat(3)).reconstruct(GRAPH, bank.analyze(GRAPH, x)),
}
FORMS = {
    "index": lambda: TABLE,
    "nullable": lambda: TABLE.astype("Float64"),
    "column": lambda: TABLE.rename_axis("id").reset_index(),
    "transposed": lambda: TABLE.T,
    "polars": lambda: pl.from_pandas(TABLE.rename_axis("id").reset_index()),
    "arrow": lambda: pa.Table.from_pandas(TABLE.rename_axis("id").reset_index()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("function", SAME_SHAPE)
def test_a_shuffled_table_gives_what_an_array_does(function, form):
    given = FORMS[form]()
    result = SAME_SHAPE[function](given)
    assert type(result) is type(given)
    result = result if isinstance(result, pd.DataFrame) else result.to_pandas()
    is_across = form == "transposed" and function != "bank"  # Coefficients have a row for each node.
    result = result.T if is_across else result.set_index("id") if "id" in result else result
    assert list(result.index) == list(TABLE.index) or (form, function) == ("transposed", "bank")
    np.testing.assert_allclose(result.loc[NAMES, ["x", "y"]].astype(float), SAME_SHAPE[function](VALUES))


def test_results_that_are_not_on_nodes_use_the_labels_too():
    basis, x = fd.fourier_basis(GRAPH), TABLE["x"]
    np.testing.assert_allclose(basis.transform(x), basis.transform(VALUES[:, 0]))
    np.testing.assert_allclose(basis.convolve(x, TABLE["y"].iloc[::-1])[NAMES], basis.convolve(*VALUES.T))
    np.testing.assert_allclose(fd.gradient(GRAPH, x), fd.gradient(GRAPH, VALUES[:, 0]))
    assert fd.smoothness(GRAPH, TABLE).to_dict() == dict(zip("xy", fd.smoothness(GRAPH, VALUES), strict=True))


def test_gaps_and_absent_nodes_are_interpolated():
    given = pd.Series({"cy": 3, "ann": 1, "bob": None}, dtype="Float64", name="level")
    filled = fd.interpolate(fd.Graph.from_edges(NAMES[:3], NAMES[1:4]), given)
    assert (filled.name, filled.round(9).to_dict()) == ("level", {"cy": 3, "ann": 1, "bob": 2, "dee": 3})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (pd.Series(VALUES[:, 0]), "no ids, only row numbers"),
        (TABLE.rename({"bob": "rob"}), "not nodes: 'rob'"),
        (TABLE.drop("bob"), "lacks the nodes 'bob'"),
        (pd.concat([TABLE, TABLE[:1]]), "'dee' more than once"),
    ],
)
def test_labels_that_do_not_fit_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        SAME_SHAPE["heat"](given)


def test_a_data_set_takes_features_labels_and_splits_by_id():
    labels = pd.Series([True, False, True], ["eve", "ann", "cy"])
    data = fd.NodeData(GRAPH, TABLE, labels, train=["eve", "ann"], test=pd.Series({"cy": True}))
    np.testing.assert_array_equal(data.features, VALUES)
    assert (data.labels.tolist(), data.class_names) == ([0, -1, 1, -1, 1], (False, True))
    assert (data.train.tolist(), data.test.tolist()) == ([0, 4], [2])
    model = fd.NodeClassifier("gcn", max_epochs=3, early_stopping=False, random_state=0).fit(data)
    np.testing.assert_array_equal(model.predict_proba(fd.NodeData(GRAPH, TABLE[["y", "x"]])), model.predict_proba(data))
    assert model.predict(data).dtype == bool


def test_a_labelled_matrix_is_matched_on_both_sides():
    matrix = pd.DataFrame(GRAPH.adjacency.toarray(), NAMES, NAMES)
    assert (fd.Graph(matrix[NAMES[::-1]]).adjacency != GRAPH.adjacency).nnz == 0


@pytest.mark.parametrize(
    "call",
    [
        fd.components,
        fd.eigenvalue_bound,
        fd.eigenvalue_density,
        fd.fiedler_vector,
        fd.fourier_basis,
        fd.graclus,
        fd.largest_component,
        fd.summarize,
        fd.Graph,
        fd.plot.layout,
        lambda graph: fd.spectral_clustering(graph, 2),
        lambda graph: fd.interpolate(graph, np.ones(4)),
        lambda graph: fd.filters.Heat(1).apply(graph, np.ones(4)),
        lambda graph: fd.NodeData(graph, None),
    ],
)
def test_another_librarys_graph_is_told_how_to_convert(call):
    with pytest.raises(TypeError, match="from_networkx"):
        call(nx.path_graph(4))
