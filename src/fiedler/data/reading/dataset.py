"""`read_dataset`: the graph, the node table and the feature file, joined by id."""

from typing import Any

from ..encoding import FeatureEncoder
from ..files import read_edges
from ..labels import Task
from ..node_data import NodeData
from ..tables import GivenSource
from ..tables.columns import Choice
from .choices import Choices, Chosen, RowOrder, remembered
from .joining import Joined


def read_dataset(
    edges: GivenSource,
    nodes: GivenSource | None = None,
    *,
    label: Choices | None = None,
    id: Choice | None = None,
    features: GivenSource | None = None,
    row_order: RowOrder | None = None,
    ignore: Choices = (),
    categorical: Choices = (),
    numeric: Choices = (),
    split: Choice | None = None,
    task: Task | None = None,
    train_share: float = 0.6,
    val_share: float = 0.2,
    random_state: int | None = 0,
    encoder: FeatureEncoder | None = None,
    **read_graph_options: Any,
) -> NodeData:
    """Read a graph with its nodes' features, labels and splits. The result's `notes` say what was done.

    Columns are given by name, in any letter case, or by number: 1 is the first and -1 the last.

    Parameters
    ----------
    edges : anything that `read_graph` reads, which also takes any further keywords
        The nodes' attributes in a format such as GraphML are a node table. An .npz file of the gnn-benchmark or
        heterophilous-graphs kind brings its own features, labels and splits.
    nodes : path of a table, or DataFrame, with a row for each node. Its other columns become features.
    label : the column to predict. A blank is unknown. Without it there are no labels or splits.
        A node has several labels if its cell is like "a;b", or if this is a list of columns of 1 and 0.
    id : the column of ids; by default the one called `id`, or else the first
    features : path of a wide table, long triples, JSON lists of feature ids, or an .npy or .npz matrix
    row_order : whether such a matrix's rows follow the node "table" or the "ids", where both are possible
    ignore : columns to keep out of the features
    categorical, numeric : columns to use as such, whatever they look like
    split : a column of train, val and test, by default one that has only those. Or the number, from 1, of an .npz
        file's published split.
    task : "classification", "regression" or "multilabel". It must be given if the labels look like quantities.
    train_share, val_share, random_state : the split of the labelled nodes, by their ids. The rest are for testing.
    encoder : a fitted `FeatureEncoder` to apply, in place of fitting one

    Examples
    --------
    >>> from fiedler.data import read_dataset
    >>> import pathlib, tempfile
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (folder / "edges.csv").write_text("source,target\\nann,bob\\nbob,cy\\n")
    >>> _ = (folder / "nodes.csv").write_text("id,age,team\\nann,31,A\\nbob,45,\\ncy,28,B\\ndee,50,\\n")
    >>> data = read_dataset(folder / "edges.csv", folder / "nodes.csv", label="team")
    >>> data.graph.nodes.tolist(), data.labels.tolist(), data.class_names
    (['ann', 'bob', 'cy', 'dee'], [0, -1, 1, -1], ('A', 'B'))
    """
    chosen, options = Chosen.of(locals()), remembered(read_graph_options, id=id)
    combine = read_graph_options.pop("combine", "max")
    joined = Joined(read_edges(edges, **read_graph_options), nodes, features, chosen, row_order, options)
    graph, raw, fitted = joined.edges.graph(combine), joined.raw(), joined.encoder()
    return NodeData(
        graph,
        fitted.transform(raw) if fitted.n_features else None,
        encoder=fitted if fitted.n_features else None,
        raw_features=raw,
        edge_list=joined.edges,
        notes=joined.notes,
        **joined.targets.keywords(joined.chosen.task),
    )
