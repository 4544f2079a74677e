"""`read_dataset`: the graph, the node table and the feature file, joined by id."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph import Graph
from ..encoding import Column, FeatureEncoder, RawFeatures
from ..encoding.raw import listed
from ..files import read_graph
from ..files.frames import GivenSource, Source, as_source, name_of
from ..files.ids import as_text
from ..files.table import simplified
from ..labels import ClassNames, Task, check_task, checked_labels
from ..node_data import NodeData
from .arrays import Benchmark, read_benchmark
from .feature_files import read_features
from .joining import rows_of_nodes, with_listed_nodes
from .node_table import Choice, as_choices, columns_of, find_column, read_node_table, remembered_widths
from .safe_columns import fit_encoder
from .splitting import Splitter, split_by_masks
from .targets import read_labels


@dataclass
class _Joined:
    """What the files hold, in the graph's row order."""

    graph: Graph
    raw: RawFeatures
    notes: list[str] = field(default_factory=list)
    table_ids: pa.Array | None = None
    label: Column | None = None
    split: Column | None = None
    ignored: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=lambda: {"options": {}})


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
    >>> folder = getfixture("tmp_path")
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
    benchmark = read_benchmark(path, graph.n_nodes)
    masks = {} if benchmark is None or label is not None else benchmark.masks
    joined = _Joined(graph, RawFeatures(graph.n_nodes, matrix=benchmark.features if benchmark else None))
    ignored = as_choices(ignore)
    split_column = None if masks else split
    if nodes is not None:
        ignored = _add_table(joined, as_source(nodes), id, label, split_column, ignored, encoder, features)
    elif label is not None or id is not None or split_column is not None:
        raise ValueError("label, id and split are columns of a node table. Give its path with nodes= (--nodes).")
    if features is not None:
        ignored = _add_features(joined, as_source(features), ignored)
    if ignored:
        raise ValueError(f"There is no column {ignored[0]!r} to ignore, in a node table or a table of features.")

    meaningful = {name: read_graph_options.get(name) for name in ("columns", "combine", "variable")} | {"id": id}
    joined.reading["options"] |= {name: value for name, value in meaningful.items() if value is not None}

    labels, class_names = _labels(joined, benchmark, task, path)
    encoder_notes: list[str] = []
    if encoder is None:
        left_out = {joined.split.name: "the split"} if joined.split else {}
        left_out |= dict.fromkeys(joined.ignored, "as asked")
        ids = [as_text(joined.graph.nodes)]
        encoder = fit_encoder(joined.raw, ids, joined.label, labels, left_out, encoder_notes)
    if not encoder.n_features:
        encoder_notes.append("There are no usable features, so each node is known only by its place in the graph.")
    data = NodeData(
        joined.graph,
        encoder.transform(joined.raw) if encoder.n_features else None,
        labels,
        task=task or "classification",
        class_names=class_names,
        label_name=joined.label.name if joined.label else None,
        encoder=encoder if encoder.n_features else None,
        raw_features=replace(joined.raw, reading=joined.reading),
        notes=joined.notes,
    )
    if masks and labels is not None:
        origin = f"published split {1 if split is None else split} of {path.name}"
        split_by_masks(data, _published(masks, split, path), origin)
    else:
        splitter.split(data, joined.split)
    data.notes += encoder_notes
    return data


def _add_table(
    joined: _Joined,
    source: Source,
    id: Choice | None,
    label: Choice | None,
    split: Choice | None,
    ignore: list[Choice],
    encoder: FeatureEncoder | None,
    features: GivenSource | None,
) -> list[Choice]:
    """Returns the columns to ignore that are left for the feature file."""
    choices = [choice for choice in (label, split) if choice is not None]
    if features is None:  # Then these too can only be in this table, and show that it has a header.
        choices += [*ignore, *(encoder.columns if encoder else [])]
    keyed, path = read_node_table(source, as_text(joined.graph.nodes), id, choices), name_of(source)
    if not len(keyed.ids):
        raise ValueError(f"{path}: there is a header, but no node below it.")
    label_at, split_at = (
        None if choice is None else find_column(keyed.table, choice, option)
        for option, choice in (("label", label), ("split", split))
    )
    if keyed.id_column in (label_at, split_at):
        name = keyed.table.name(keyed.id_column)
        raise ValueError(f"{path}: column {name} is read as the ids. Choose the column of ids with id= (--id).")
    joined.graph = with_listed_nodes(joined.graph, keyed.ids, path, joined.notes)
    rows = rows_of_nodes(joined.graph, keyed.ids, path, joined.notes)
    columns = [column.take(rows) for column in columns_of(keyed.table)]
    joined.table_ids = keyed.ids
    joined.reading |= remembered_widths(keyed.table, label_at)
    if keyed.table.names and any(name.isdecimal() for name in keyed.table.names) and keyed.table.names[keyed.id_column]:
        joined.reading["options"]["id"] = keyed.table.names[keyed.id_column]  # Only a name shows that this is a header.
    joined.label, joined.split = (None if at is None else columns[at] for at in (label_at, split_at))
    others = [column for at, column in enumerate(columns) if at not in (keyed.id_column, label_at)]
    joined.raw = replace(joined.raw, n_rows=len(rows), columns=others)
    left = []
    for choice in ignore:
        try:
            joined.ignored.append(columns[find_column(keyed.table, choice, "ignore")].name)
        except ValueError:
            if features is None:
                raise
            left.append(choice)
    return left


def _add_features(joined: _Joined, source: Source, ignore: list[Choice]) -> list[Choice]:
    """Returns the columns to ignore that this file lacks too."""
    path = name_of(source)
    ids, raw = read_features(source, as_text(joined.graph.nodes), joined.table_ids)
    if joined.table_ids is None:
        joined.graph = with_listed_nodes(joined.graph, ids, path, joined.notes)
    raw = raw.take(rows_of_nodes(joined.graph, ids, path, joined.notes))
    unwanted = {
        simplified(str(choice)) for choice in (*ignore, *joined.ignored, *([joined.label.name] if joined.label else []))
    }
    if dropped := [name for name in raw.matrix_names or [] if simplified(name) in unwanted and not name.isdecimal()]:
        joined.notes.append(f"Left out of {path.name} (the label, or as asked): {listed(dropped)}.")
        raw = raw.without({simplified(name) for name in dropped})
        ignore = [choice for choice in ignore if simplified(str(choice)) not in map(simplified, dropped)]
    taken = {column.name for column in (*joined.raw.columns, joined.label) if column}
    if twice := [column.name for column in raw.columns if column.name in taken]:
        joined.notes.append(f"Left out of {path.name} (also in the node table): {listed(twice)}.")
    joined.raw = replace(raw, columns=joined.raw.columns + [c for c in raw.columns if c.name not in taken])
    names = {simplified(column.name): column.name for column in raw.columns}
    joined.ignored += [names[key] for choice in ignore if (key := simplified(str(choice))) in names]
    return [choice for choice in ignore if simplified(str(choice)) not in names]


def _labels(
    joined: _Joined, benchmark: Benchmark | None, task: Task | None, path: Path
) -> tuple[np.ndarray | None, ClassNames]:
    if joined.label is not None:
        return read_labels(joined.label, task, joined.notes)
    if benchmark is None or benchmark.labels is None:
        return None, None
    names = None if task == "regression" else benchmark.class_names
    try:
        return checked_labels(benchmark.labels, joined.graph.n_nodes, task or "classification", names)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _published(masks: dict[str, np.ndarray], number: Choice | None, path: Path) -> dict[str, np.ndarray]:
    n_splits, text = len(next(iter(masks.values()))), "1" if number is None else str(number)
    if not (text.isdecimal() and 1 <= int(text) <= n_splits):
        raise ValueError(f"{path} has no split {number!r}. Give split= (--split) a number from 1 to {n_splits}.")
    return {name: mask[int(text) - 1] for name, mask in masks.items()}
