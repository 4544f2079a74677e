"""The node table, a graph file's own attributes and the feature file, joined to the graph's nodes by id."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph.frames import listed, simplified
from ...graph.ids import matches, positions_in
from .. import label_sets
from ..encoding import FeatureEncoder, RawFeatures
from ..files.arrays import Benchmark, read_benchmark
from ..files.edge_list import EdgeList, KeyedTable, check_overlap
from ..labels import Task, checked_labels, is_known
from ..tables import Column, GivenSource, Table, as_source, name_of
from ..tables.columns import Choice, find_column, look_up
from .choices import Chosen, RowOrder
from .feature_files import read_features
from .leaks import fit_encoder
from .targets import UNKNOWN_LABEL, Targets, find_split

NO_FEATURES = "There are no usable features, so each node is known only by its place in the graph."
KINDS = {"ignore": "as asked", "categorical": "categories", "numeric": "numbers"}


class Joined:
    """What the files hold. `targets` are in the nodes' order, and features stay in that of their files until asked for.

    The arguments are those of `read_dataset`. `edges` gains the nodes that the files add.
    """

    def __init__(
        self,
        edges: EdgeList,
        nodes: GivenSource | None,
        features: GivenSource | None,
        chosen: Chosen,
        row_order: RowOrder | None,
        options: dict[str, Any],
    ) -> None:
        self.edges, self.chosen, self.notes, self.dropped = edges, chosen, list[str](), set[str]()
        self.reading: dict[str, Any] = {"options": options}
        benchmark = read_benchmark(edges.path, len(edges.ids))
        masks = {} if benchmark is None or chosen.label is not None else benchmark.masks
        self.matrix = RawFeatures(0, matrix=benchmark.features if benchmark else None)
        self.matrix_rows = np.arange(len(edges.ids))
        split = None if masks else chosen.split
        tables = [] if nodes is None else [self._read_node_table(nodes, split, features is None)]
        listed_ids = tables[0].ids if tables else None
        tables += [edges.attributes] if edges.attributes else []
        if features is not None:
            tables += self._read_features(features, listed_ids, row_order)
        if not tables and (chosen.label is not None or chosen.id is not None or split is not None):
            raise ValueError("label, id and split are columns of a node table. Give its path with nodes= (--nodes).")
        self.tables = tables
        self.columns = self._gather_columns()
        labels = [self._find(choice, "label") for choice in chosen.labels]
        if labels and tables[0].table.names:
            task = chosen.task or "classification"
            options["known_labels"] = {"label": labels, "task": task}
        elif not labels and chosen.known_labels:
            self.given, self.targets = {}, self._known_targets(**chosen.known_labels)
            return
        split = None if split is None else self._find(split, "split")
        self.given = self._kinds()
        label_columns = list(map(self._in_node_order, labels))
        self.columns = {name: pair for name, pair in self.columns.items() if name not in labels}
        if labels and split is None:
            found = find_split(column for name, (column, _) in self.columns.items() if name not in self.given)
            split = None if found is None else found.name
        self.given |= {} if split is None else {split: "the split"}
        self.targets = self._targets(label_columns, benchmark)
        if "known_labels" in options and np.ndim(self.targets.labels) > 1:  # type: ignore[arg-type]
            options["known_labels"]["task"] = "multilabel"
        if masks and self.targets.labels is not None:
            origin = f"published split {1 if chosen.split is None else chosen.split} of {edges.path.name}"
            self.targets.split_by(_published(masks, chosen.split, edges.path), origin, self.notes, "node")
        else:
            column = None if split is None else self._in_node_order(split)
            self.targets.split(column, chosen.draw, edges.ids, self.notes, "node")

    def raw(self, nodes: slice | np.ndarray = slice(None)) -> RawFeatures:
        """The features of these nodes."""
        columns = [column.take(rows[nodes]) for column, rows in self.columns.values()]
        return replace(self.matrix.take(self.matrix_rows[nodes]), columns=columns, reading=self.reading)

    def encoder(self, max_rows: int | None = None) -> FeatureEncoder:
        """The one that was given, or one that is fitted on all nodes or on a sample of them."""
        n_nodes, targets, encoder = len(self.edges.ids), self.targets, self.chosen.encoder
        if encoder is None:
            rows = _sample(np.arange(n_nodes), max_rows)
            train = _sample(targets.splits.get("train", rows[:0]), max_rows)
            if len(rows) < n_nodes and (self.columns or self.matrix.matrix is not None):
                self.notes.append(f"The features' kinds and scales come from a sample of {len(rows):,} nodes.")
            labels = train if targets.labels is None else targets.labels[train]
            known = self.raw(train), labels, targets.class_names
            encoder = fit_encoder(self.raw(rows), [self.edges.ids.take(rows)], *known, self.given, self.notes, n_nodes)
        self.notes += [] if encoder.n_features else [NO_FEATURES]
        return encoder

    def _read_node_table(self, nodes: GivenSource, split: Choice | None, has_all_columns: bool) -> KeyedTable:
        chosen, edges = self.chosen, self.edges
        # A column that can only be in this table shows that it has a header.
        others = [] if edges.attributes else [*chosen.labels, split]
        if has_all_columns and not edges.attributes:
            others += [*chosen.of_features, *(chosen.encoder.columns[:1] if chosen.encoder else [])]
        keyed = KeyedTable.read(as_source(nodes), edges.ids, chosen.decimal, chosen.id, others)
        table, label_at = keyed.table, look_up(keyed.table, chosen.labels[-1]) if chosen.labels else None
        self.reading |= remembered_widths(table, label_at)
        if table.names and keyed.key is not None and any(map(str.isdecimal, table.names)) and table.names[keyed.key]:
            self.reading["options"].setdefault("id", table.names[keyed.key])  # Only a name shows that this is a header.
        return edges.add_table(keyed, self.notes)

    def _read_features(
        self, given: GivenSource, listed_ids: pa.Array | None, order: RowOrder | None
    ) -> list[KeyedTable]:
        """A wide table is returned, and anything else becomes the matrix."""
        source = as_source(given)
        ids, content = read_features(source, self.edges.ids, listed_ids, order, self.chosen.decimal, self.notes)
        if listed_ids is None:
            self.edges.add_nodes(ids, name_of(source), self.notes)
        if isinstance(content, KeyedTable):
            return [content]
        unwanted = {simplified(name) for name in (*self.chosen.labels, *self.chosen.kinds["ignore"])}
        if dropped := [
            name for name in content.matrix_names or [] if simplified(name) in unwanted and not name.isdecimal()
        ]:
            self.notes.append(f"Left out of {name_of(source).name} (the label, or as asked): {listed(dropped)}.")
            self.dropped = set(map(simplified, dropped))
        self.matrix, self.matrix_rows = content.without(self.dropped), self._rows_of_nodes(ids, name_of(source))
        return []

    def _gather_columns(self) -> dict[str, tuple[Column, np.ndarray]]:
        """Each with the row of each node. Of two that have one name, the earlier table's is kept."""
        columns: dict[str, tuple[Column, np.ndarray]] = {}
        if self.matrix.matrix is None:
            self.matrix_rows = np.arange(len(self.edges.ids))
        for keyed in self.tables:
            rows = self._rows_of_nodes(keyed.ids, keyed.table.path)
            own = [column for at, column in enumerate(columns_of(keyed.table)) if at != keyed.key]
            if twice := [column.name for column in own if column.name in columns]:
                self.notes.append(f"Left out of {keyed.table.path.name} (also in the node table): {listed(twice)}.")
            columns |= {column.name: (column, rows) for column in own if column.name not in columns}
        return columns

    def _rows_of_nodes(self, ids: pa.Array, path: Path) -> np.ndarray:
        """The file's row for each node, or -1."""
        nodes = self.edges.ids
        absent = np.flatnonzero((rows := positions_in(nodes, ids)) < 0)
        check_overlap(len(absent) < len(rows), path, nodes)
        if len(absent):
            example = nodes[absent[0]].as_py()
            self.notes.append(
                f"Nodes missing from {path.name}: {len(absent):,}, such as {example!r}. They are kept, as blanks."
            )
        if n_unused := len(ids) - (len(rows) - len(absent)):
            self.notes.append(f"Ids in {path.name} that are not nodes: {n_unused:,}. They are left out.")
        return rows

    def _find(self, choice: Choice, option: str) -> str:
        """The name of a column, from the first table that has it."""
        if not self.tables:
            raise ValueError(
                f"There is no column {choice!r} for {option}= (--{option}). Give a node table with --nodes."
            )
        keyed = next((one for one in self.tables if look_up(one.table, choice) is not None), self.tables[0])
        if (position := find_column(keyed.table, choice, option)) == keyed.key and option != "ignore":
            name = keyed.table[position].label
            raise ValueError(f"{keyed.table.path}: column {name} is read as the ids. Choose the ids with id= (--id).")
        return keyed.table[position].name

    def _kinds(self) -> dict[str, str]:
        pairs = [(option, choice) for option, choices in self.chosen.kinds.items() for choice in choices]
        return {
            self._find(choice, option): KINDS[option]
            for option, choice in pairs
            if simplified(choice) not in self.dropped
        }

    def _in_node_order(self, name: str) -> Column:
        column, rows = self.columns[name]
        return column.take(rows)

    def _known_targets(self, label: list[str], task: Task) -> Targets:
        by_name = {simplified(name): name for name in self.columns}
        columns = [self._in_node_order(by_name[name]) for name in map(simplified, label) if name in by_name]
        if len(columns) < len(label) or all(matches(column.cells, UNKNOWN_LABEL).all() for column in columns):
            return Targets()
        self.chosen = replace(self.chosen, task=task)
        targets = self._targets(columns, None)
        targets.splits = {"train": np.flatnonzero(is_known(np.asarray(targets.labels)))}
        self.notes.append(f"Labels in {listed(label)} that the model may use: {len(targets.splits['train']):,}.")
        return targets

    def _targets(self, columns: list[Column], benchmark: Benchmark | None) -> Targets:
        task = self.chosen.task
        if len(columns) > 1:
            if task not in (None, "multilabel"):
                raise ValueError(f"Several columns are several labels of yes or no. For {task}, give one column.")
            return Targets(*label_sets.from_columns(columns))
        if columns or benchmark is None or benchmark.labels is None:
            return Targets.read(next(iter(columns), None), task, self.notes, "node")
        names = None if task == "regression" else benchmark.class_names
        try:
            return Targets(*checked_labels(benchmark.labels, len(self.edges.ids), task or "classification", names))
        except ValueError as error:
            raise ValueError(f"{self.edges.path}: {error}") from None


def columns_of(table: Table) -> list[Column]:
    columns: dict[str, Column] = {}
    for position, column in enumerate(map(table.__getitem__, range(table.width))):
        if columns.setdefault(column.name, column) is not column:
            raise ValueError(
                f"{table.path}: two columns are called {column.name!r}. Rename or remove column {position + 1}."
            )
    return list(columns.values())


def remembered_widths(table: Table, label_at: int | None) -> dict[str, int | list[int]]:
    """For a table without a header, the entries of `RawFeatures.reading` that keep its columns from shifting."""
    if table.names:
        return {}
    return {"width": table.width, "widths": [table.width, table.width - (label_at == table.width - 1)]}


def _sample(rows: np.ndarray, size: int | None) -> np.ndarray:
    if size is None or len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def _published(masks: dict[str, np.ndarray], number: Choice | None, path: Path) -> dict[str, np.ndarray]:
    n_splits, text = len(next(iter(masks.values()))), "1" if number is None else str(number)
    if not (text.isdecimal() and 1 <= int(text) <= n_splits):
        raise ValueError(f"{path} has no split {number!r}. Give split= (--split) a number from 1 to {n_splits}.")
    return {name: mask[int(text) - 1] for name, mask in masks.items()}
