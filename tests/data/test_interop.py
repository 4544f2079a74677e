import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GCNConv

import fiedler as fd
from fiedler.data.interop import from_networkx, from_pandas, from_pyg, to_networkx, to_pandas, to_pyg
from tests.support import awkward_graphs, run_code

TEXT, LONG = ["007", "9", "10", "NA", "中"], [3, 2**63 - 3, 2**63 - 2, 2**63 - 1]
GRAPHS = {
    **awkward_graphs(),
    "text": fd.Graph.from_edges(TEXT[:3], TEXT[1:4], [1, 2.5, 3], TEXT),
    "long": fd.Graph.from_edges(LONG[:2], LONG[1:3], nodes=LONG),
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(
    ("there", "back"),
    [(to_networkx, from_networkx), (to_pandas, from_pandas), (lambda graph: to_pyg(graph, np.float64), from_pyg)],
)
def test_round_trips_keep_ids_and_weights(name, there, back):
    graph = back(there(GRAPHS[name]))
    assert graph.nodes.tolist() == GRAPHS[name].nodes.tolist()
    assert (graph.adjacency != GRAPHS[name].adjacency).nnz == 0


@pytest.mark.parametrize("network", [nx.les_miserables_graph(), nx.grid_2d_graph(3, 4), nx.karate_club_graph()])
def test_the_matrix_is_that_of_networkx(network):
    for weight in ("weight", None):
        graph = from_networkx(network, weight)
        np.testing.assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(network, weight=weight))
    assert list(map(str, graph.nodes)) == list(map(str, network))


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="more than once"):
        from_networkx(nx.Graph([(1, "1")]))
    with pytest.raises(ValueError, match="no column 'source'"):
        from_pandas(pd.DataFrame({"a": [1]}))
    with pytest.raises(ValueError, match="'target' is blank at 1"):
        from_pandas(pd.DataFrame({"source": ["a", "b"], "target": ["b", None]}))
    with pytest.raises(ValueError, match="num_nodes is 2"):
        from_pyg(Data(edge_index=torch.tensor([[0], [-1]]), num_nodes=2))


def test_a_pyg_data_set_comes_back_as_it_was():
    original = KarateClub()[0]
    data = from_pyg(original)
    assert (data.graph.n_edges, data.n_classes, len(data.train)) == (78, 4, 4)
    again = to_pyg(data)
    assert again.validate()
    for name in ("x", "y", "edge_index", "train_mask"):
        assert torch.equal(again[name], original[name])
    layer = GCNConv(34, 2)
    torch.testing.assert_close(
        layer(again.x, again.edge_index, again.edge_weight), layer(original.x, original.edge_index)
    )


def test_sparse_features_a_column_of_labels_and_several_splits():
    edges, masks = torch.tensor([[0], [1]]), torch.eye(3, dtype=torch.bool)
    given = Data(torch.eye(3).to_sparse(), edges, y=torch.tensor([[0], [1], [0]]), train_mask=masks)
    data = from_pyg(given, split=2)
    assert (data.features.nnz, data.labels.tolist(), data.train.tolist()) == (3, [0, 1, 0], [2])
    assert isinstance(from_pyg(Data(edge_index=edges, y=torch.tensor([1]), num_nodes=3)), fd.Graph)


def test_no_other_library_is_imported_before_it_is_needed():
    heavy = "{'torch', 'networkx', 'openpyxl'}"
    assert (
        run_code(f"import sys, fiedler.data.interop, fiedler.data.files; print({heavy} & set(sys.modules))") == "set()"
    )
