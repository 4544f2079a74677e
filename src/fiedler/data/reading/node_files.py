"""The node table and the feature file, joined to a graph's nodes by id."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..encoding import Column, FeatureEncoder, RawFeatures
from ..encoding.raw import listed
from ..files.frames import GivenSource, Source, as_source, name_of
from ..files.graphs import GRAPH_OPTIONS
from ..files.table import simplified
from ..labelled import Labelled
from ..labels import ClassNames, Task, checked_labels
from .arrays import Benchmark, read_benchmark
from .feature_files import read_features
from .joining import Nodes, rows_of_nodes
from .node_table import Choice, as_choices, columns_of, find_column, read_node_table, remembered_widths
from .splitting import Splitter, split_by_masks
from .targets import read_labels

NO_FEATURES = "There are no usable features, so each node is known only by its place in the graph."


@dataclass
class Joined:
    """What the files hold. Labels and splits are in the nodes' order, and features stay in that of their files."""

    nodes: Nodes
    features: RawFeatures
    feature_rows: np.ndarray | None = None  # The row of each node, or -1. None if they are the nodes' own.
    columns: list[Column] = field(default_factory=list)
    table_rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    table_ids: pa.Array | None = None
    notes: list[str] = field(default_factory=list)
    label: Column | None = None
    labels: np.ndarray | None = None
    class_names: ClassNames = None
    split: Column | None = None
    published: tuple[dict[str, np.ndarray], str] | None = None  # The masks of a benchmark's split, and its name.
    ignored: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=lambda: {"options": {}})

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that may not be a feature."""
        return ({self.split.name: "the split"} if self.split else {}) | dict.fromkeys(self.ignored, "as asked")

    def raw(self, nodes: slice | np.ndarray | None = None) -> RawFeatures:
        """The features of these nodes, by default all."""
        chosen, raw = slice(None) if nodes is None else nodes, self.features
        if self.feature_rows is not None:
            raw = raw.take(self.feature_rows[chosen])
        elif nodes is not None:
            raw = raw.take(np.arange(*nodes.indices(raw.n_rows)) if isinstance(nodes, slice) else nodes)
        columns = [column.take(self.table_rows[chosen]) for column in self.columns]
        return replace(raw, columns=columns + raw.columns, reading=self.reading)

    def remember(self, id: Choice | None, read_graph_options: dict[str, Any]) -> None:
        """Keep the options with which a model must read other files."""
        meaningful = {name: read_graph_options.get(name) for name in GRAPH_OPTIONS} | {"id": id}
        self.reading["options"] |= {name: value for name, value in meaningful.items() if value is not None}

    def set_splits(self, data: Labelled, splitter: Splitter) -> None:
        if self.published:
            split_by_masks(data, *self.published)
        else:
            splitter.split(data, self.split)


def join_files(
    path: Path,
    nodes: Nodes,
    table: GivenSource | None,
    features: GivenSource | None,
    label: Choice | None,
    id: Choice | None,
    ignore: Choice | Iterable[Choice],
    split: Choice | None,
    task: Task | None,
    encoder: FeatureEncoder | None,
) -> Joined:
    """`path` is the graph's file. The other arguments are those of `read_dataset`."""
    benchmark = read_benchmark(path, len(nodes.ids))
    masks = {} if benchmark is None or label is not None else benchmark.masks
    joined = Joined(nodes, RawFeatures(len(nodes.ids), matrix=benchmark.features if benchmark else None))
    ignored = as_choices(ignore)
    split_column = None if masks else split
    if table is not None:
        ignored = _add_table(joined, as_source(table), id, label, split_column, ignored, encoder, features)
        joined.features = replace(joined.features, n_rows=len(joined.nodes.ids))
    elif label is not None or id is not None or split_column is not None:
        raise ValueError("label, id and split are columns of a node table. Give its path with nodes= (--nodes).")
    if features is not None:
        ignored = _add_features(joined, as_source(features), ignored)
    if ignored:
        raise ValueError(f"There is no column {ignored[0]!r} to ignore, in a node table or a table of features.")
    joined.labels, joined.class_names = _labels(joined, benchmark, task, path)
    if masks and joined.labels is not None:
        origin = f"published split {1 if split is None else split} of {path.name}"
        joined.published = _published(masks, split, path), origin
    return joined


def _add_table(
    joined: Joined,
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
    keyed, path = read_node_table(source, joined.nodes.ids, id, choices), name_of(source)
    if not len(keyed.ids):
        raise ValueError(f"{path}: there is a header, but no node below it.")
    label_at, split_at = (
        None if choice is None else find_column(keyed.table, choice, option)
        for option, choice in (("label", label), ("split", split))
    )
    if keyed.id_column in (label_at, split_at):
        name = keyed.table.name(keyed.id_column)
        raise ValueError(f"{path}: column {name} is read as the ids. Choose the column of ids with id= (--id).")
    joined.nodes = joined.nodes.with_listed(keyed.ids, path, joined.notes)
    rows = joined.table_rows = rows_of_nodes(joined.nodes.ids, keyed.ids, path, joined.notes)
    columns = columns_of(keyed.table)
    joined.table_ids = keyed.ids
    joined.reading |= remembered_widths(keyed.table, label_at)
    if keyed.table.names and any(name.isdecimal() for name in keyed.table.names) and keyed.table.names[keyed.id_column]:
        joined.reading["options"]["id"] = keyed.table.names[keyed.id_column]  # Only a name shows that this is a header.
    joined.label, joined.split = (None if at is None else columns[at].take(rows) for at in (label_at, split_at))
    joined.columns = [column for at, column in enumerate(columns) if at not in (keyed.id_column, label_at)]
    left = []
    for choice in ignore:
        try:
            joined.ignored.append(columns[find_column(keyed.table, choice, "ignore")].name)
        except ValueError:
            if features is None:
                raise
            left.append(choice)
    return left


def _add_features(joined: Joined, source: Source, ignore: list[Choice]) -> list[Choice]:
    """Returns the columns to ignore that this file lacks too."""
    path = name_of(source)
    ids, raw = read_features(source, joined.nodes.ids, joined.table_ids)
    if joined.table_ids is None:
        joined.nodes = joined.nodes.with_listed(ids, path, joined.notes)
    joined.feature_rows = rows_of_nodes(joined.nodes.ids, ids, path, joined.notes)
    unwanted = {
        simplified(str(choice)) for choice in (*ignore, *joined.ignored, *([joined.label.name] if joined.label else []))
    }
    if dropped := [name for name in raw.matrix_names or [] if simplified(name) in unwanted and not name.isdecimal()]:
        joined.notes.append(f"Left out of {path.name} (the label, or as asked): {listed(dropped)}.")
        raw = raw.without({simplified(name) for name in dropped})
        ignore = [choice for choice in ignore if simplified(str(choice)) not in map(simplified, dropped)]
    taken = {column.name for column in (*joined.columns, joined.label) if column}
    if twice := [column.name for column in raw.columns if column.name in taken]:
        joined.notes.append(f"Left out of {path.name} (also in the node table): {listed(twice)}.")
    joined.features = replace(raw, columns=[c for c in raw.columns if c.name not in taken])
    names = {simplified(column.name): column.name for column in raw.columns}
    joined.ignored += [names[key] for choice in ignore if (key := simplified(str(choice))) in names]
    return [choice for choice in ignore if simplified(str(choice)) not in names]


def _labels(
    joined: Joined, benchmark: Benchmark | None, task: Task | None, path: Path
) -> tuple[np.ndarray | None, ClassNames]:
    if joined.label is not None:
        return read_labels(joined.label, task, joined.notes)
    if benchmark is None or benchmark.labels is None:
        return None, None
    names = None if task == "regression" else benchmark.class_names
    try:
        return checked_labels(benchmark.labels, len(joined.nodes.ids), task or "classification", names)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _published(masks: dict[str, np.ndarray], number: Choice | None, path: Path) -> dict[str, np.ndarray]:
    n_splits, text = len(next(iter(masks.values()))), "1" if number is None else str(number)
    if not (text.isdecimal() and 1 <= int(text) <= n_splits):
        raise ValueError(f"{path} has no split {number!r}. Give split= (--split) a number from 1 to {n_splits}.")
    return {name: mask[int(text) - 1] for name, mask in masks.items()}
