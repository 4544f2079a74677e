"""Every public graph, against the counts measured on its files."""

import pytest

import fiedler as fd

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("name", "nodes", "counts"),
    [
        ("cora", None, [2708, 5278, 78, 2485]),
        ("citeseer", None, [3327, 4552, 438, 2120]),
        ("pubmed", None, [19717, 44324, 1]),
        ("linqs_cora/cora.cites", "linqs_cora/cora.content.gz", [2708, 5278, 78, 2485]),
        ("musae_facebook/facebook_edges.csv", "musae_facebook/facebook_target.csv", [22470, 170823, 1]),
        ("gnn_benchmark/amazon_photo.npz", None, [7650, 119081, 136, 7487]),
        ("heterophilous/actor.npz", None, [7600, 26659, 1]),
        ("heterophilous/chameleon_filtered.npz", None, [890, 8854, 1]),
        ("heterophilous/minesweeper.npz", None, [10000, 39402, 1]),
        ("snap/soc-Slashdot0902.txt.gz", None, [82168, 504230, 1]),
        ("gephi_csv/got-edges.csv", "gephi_csv/got-nodes.csv", [107, 352, 1]),
        ("gephi_csv/got-network.graphml", None, [107, 352, 1]),
        ("gephi_csv/political-books-edges.csv", "gephi_csv/political-books-nodes.csv", [105, 441, 1]),
        ("formats/netscience.gml", None, [1589, 2742, 396, 379]),
        ("formats/airlines.graphml", None, [235, 1297, 1]),
        ("formats/jagmesh7.mtx", None, [1138, 3156, 1]),
        ("formats/minnesota.mat", None, [2642, 3303, 2, 2640]),
        ("formats/soc-karate.mtx", None, [34, 78]),
        ("formats/karate.graph", None, [34, 78]),
        ("formats/dolphins.net", None, [62, 159]),
        ("formats/LesMiserables.gexf", None, [77, 254]),
        ("formats/miserables.json", None, [77, 254]),
        ("formats/galFiltered.sif", None, [330, 358]),
        ("formats/out.moreno_crime_crime", None, [1380, 1476]),
        ("tu/MUTAG", None, [3371, 3721, 188]),
        ("tu/PROTEINS", None, [43471, 81044]),
        ("tu/ENZYMES/ENZYMES_A.txt", None, [19580, 37282]),
    ],
)
def test_public_graphs_have_their_known_counts(data_folder, name, nodes, counts):
    if name in fd.datasets.NAMES:
        graph = fd.datasets.load(name).graph
    else:
        graph = fd.read_graph(data_folder / name, nodes and data_folder / nodes)
    facts = fd.summarize(graph)
    assert [facts[key] for key in ("n_nodes", "n_edges", "n_components", "largest_component")][: len(counts)] == counts


def test_one_graph_in_two_formats_is_the_same(data_folder):
    first, second = (
        fd.read_graph(data_folder / "gephi_csv" / name) for name in ("got-edges.csv", "got-network.graphml")
    )
    assert first.nodes.tolist() == second.nodes.tolist()
    assert (first.adjacency != second.adjacency).nnz == 0
