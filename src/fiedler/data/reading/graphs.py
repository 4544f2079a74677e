"""`read_graphs`: many labelled graphs, from a TU folder or from tables."""

from pathlib import Path
from typing import Any

from ..encoding import FeatureEncoder
from ..files import tu
from ..graph_data import GraphData
from ..labels import Task
from ..tables import GivenSource, as_source, name_of
from ..tables.columns import Choice
from ..tables.frames import parquet_parts
from .choices import Choices, Chosen
from .graph_tables import read_graph_tables
from .tu_folder import read_tu


def read_graphs(
    source: GivenSource,
    nodes: GivenSource | None = None,
    *,
    graph_id: Choice | None = None,
    graphs: GivenSource | None = None,
    label: Choice | None = None,
    id: Choice | None = None,
    ignore: Choices = (),
    categorical: Choices = (),
    numeric: Choices = (),
    split: Choice | None = None,
    task: Task | None = None,
    encoder: FeatureEncoder | None = None,
    train_share: float = 0.8,
    val_share: float = 0.1,
    random_state: int | None = 0,
    **read_graph_options: Any,
) -> GraphData:
    """Read many graphs, with their nodes' features and a label for each graph. The `notes` say what was done.

    Parameters
    ----------
    source : a TU folder or its NAME_A.txt, which bring their own features and labels; or an edge list
    graph_id : the edge list's column that says which graph an edge is in. Node ids are local to a graph.
    nodes : a table with the same column and a row for each node. Its other columns become features.
    graphs : a table with a row for each graph, keyed by the same column, or else by `id` or its first
    label, split : columns of `graphs`, or else of `nodes` or the edge list, with one value for each graph
    id, ignore, categorical, numeric, task, encoder, train_share, val_share, random_state : as for `read_dataset`

    Further keywords are those of `read_graph` for an edge list.

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "bonds.csv"
    >>> _ = path.write_text("molecule,source,target,toxic\\nm1,1,2,no\\nm2,1,2,yes\\nm2,2,3,yes\\n")
    >>> data = fd.read_graphs(path, graph_id="molecule", label="toxic")
    >>> data.ids.tolist(), data.sizes.tolist(), data.labels.tolist(), data.class_names
    (['m1', 'm2'], [2, 3], [0, 1], ('no', 'yes'))
    """
    chosen, edges = Chosen.of(locals()), as_source(source)
    notes: list[str] = []
    if read_graph_options.pop("variable", None) is not None:
        raise ValueError("variable is for .mat, .npz, .graphml and .gml files, but many graphs are read from tables.")
    if isinstance(edges, Path) and edges.is_dir() and not parquet_parts(edges):
        edges = tu.edge_file(edges)
    if isinstance(edges, Path) and (indicator := tu.beside(edges, tu.INDICATOR)):
        given = {"nodes": nodes, "graph_id": graph_id, "graphs": graphs, "label": label, "id": id, "split": split}
        given |= {option: choices or None for option, choices in chosen.kinds.items()}
        if extra := [name for name, value in given.items() if value is not None]:
            raise ValueError(f"{edges} is a TU data set, which has its own files for everything. Leave out {extra[0]}.")
        members = read_tu(edges, indicator, chosen, notes, **read_graph_options)
    elif graph_id is None:
        raise ValueError(
            f"{name_of(edges)}: nothing says which graph an edge is in. Name that column with graph_id= "
            f"(--graph-id), or for a TU data set put NAME{tu.INDICATOR} beside NAME{tu.EDGES}."
        )
    else:
        sources = [edges, *(None if table is None else as_source(table) for table in (nodes, graphs))]
        members = read_graph_tables(sources, graph_id, chosen, notes, **read_graph_options)
    has_features = members.encoder.n_features > 0
    if not has_features:
        notes.append("There are no usable features, so each node is described by its number of neighbours.")
    return GraphData.from_joined(
        members.graph,
        members.sizes,
        members.encoder.transform(members.raw) if has_features else None,
        ids=members.ids,
        member_nodes=members.nodes,
        encoder=members.encoder if has_features else None,
        raw_features=members.raw,
        notes=notes,
        **members.targets.keywords(task),
    )
