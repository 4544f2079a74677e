"""`read_dataset`: the graph, the node table and the feature file, joined by id."""

from collections.abc import Iterable
from typing import Any

from ..encoding import FeatureEncoder
from ..files import read_graph
from ..files.frames import GivenSource, as_source, name_of
from ..labels import Task, check_task
from ..node_data import NodeData
from .joining import Nodes
from .node_files import NO_FEATURES, join_files
from .node_table import Choice
from .safe_columns import fit_encoder
from .splitting import Splitter


def read_dataset(
    edges: GivenSource,
    nodes: GivenSource | None = None,
    *,
    label: Choice | None = None,
    id: Choice | None = None,
    features: GivenSource | None = None,
    ignore: Choice | Iterable[Choice] = (),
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
        An .npz file of the gnn-benchmark or heterophilous-graphs kind brings its own features, labels and splits.
    nodes : path of a table, or DataFrame, with a row for each node. Its other columns become features.
    label : the column to predict. A blank is unknown. Without it there are no labels or splits.
    id : the column of ids; by default the one called `id`, or else the first
    features : path of a wide table, long triples, JSON lists of feature ids, or an .npy or .npz matrix
    ignore : columns to keep out of the features
    split : a column of train, val and test; or the number of an .npz file's published split, from 1
    task : "classification" or "regression". It must be given if the labels look like quantities.
    train_share, val_share, random_state : the stratified split of the labelled nodes. The rest are for testing.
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
    check_task(task or "classification")
    splitter = Splitter(train_share, val_share, random_state)
    path = name_of(as_source(edges))
    graph = read_graph(edges, **read_graph_options)
    joined = join_files(path, Nodes.of(graph), nodes, features, label, id, ignore, split, task, encoder)
    joined.remember(id, read_graph_options)
    raw = joined.raw()
    encoder_notes: list[str] = []
    if encoder is None:
        encoder = fit_encoder(raw, [joined.nodes.ids], joined.label, joined.labels, joined.left_out, encoder_notes)
    if not encoder.n_features:
        encoder_notes.append(NO_FEATURES)
    data = NodeData(
        joined.nodes.applied_to(graph),
        encoder.transform(raw) if encoder.n_features else None,
        joined.labels,
        task=task or "classification",
        class_names=joined.class_names,
        label_name=joined.label.name if joined.label else None,
        encoder=encoder if encoder.n_features else None,
        raw_features=raw,
        notes=joined.notes,
    )
    joined.set_splits(data, splitter)
    data.notes += encoder_notes
    return data
