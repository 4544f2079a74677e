"""The door for Series and DataFrames of pandas, polars and Arrow: values come in by id, and go back as they came."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from .ids import as_arrow, as_text, as_typed, is_text, positions_in

# What a column of ids is called, in the form that `simplified` gives.
ID_NAMES = ("id", "nodeid", "node", "nodes", "vertex", "vertexid")
_KINDS = {"pandas": ("Series", "DataFrame"), "polars": ("Series", "DataFrame")}
_KINDS["pyarrow"] = ("Array", "ChunkedArray", "Table", "RecordBatch")  # type: ignore[assignment]
BY_POSITION = "To go by position, pass a NumPy array."


def simplified(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def listed(names: Sequence[Any], limit: int = 6) -> str:
    """Names for a message, cut short if there are many."""
    rest = len(names) - limit
    return ", ".join(map(repr, names[:limit])) + (f" and {rest:,} more" if rest > 0 else "")


def library_of(x: object) -> str | None:
    """The library whose Series or table this is, if any. Whoever has one has imported it."""
    for library, kinds in _KINDS.items():
        if (module := sys.modules.get(library)) and isinstance(x, tuple(getattr(module, kind) for kind in kinds)):
            return library
    return None


@dataclass(frozen=True)
class Frame:
    """A Series or a table of any of the three libraries. Only pandas has an `index`."""

    given: Any
    library: str
    names: list[Any]
    index: Any = None

    @classmethod
    def of(cls, x: Any) -> "Frame | None":
        if (library := library_of(x)) is None:
            return None
        names = x.column_names if hasattr(x, "column_names") and library == "pyarrow" else None
        if names is None:
            names = list(x.columns) if len(getattr(x, "shape", ())) == 2 else [getattr(x, "name", None)]
        return cls(x, library, names, x.index if library == "pandas" else None)

    @property
    def is_series(self) -> bool:
        return len(getattr(self.given, "shape", ())) < 2

    @property
    def has_own_index(self) -> bool:
        """Whether there is an index that does more than number the rows."""
        if self.index is None:
            return False
        is_plain = self.index.names == [None] and self.index.dtype.kind == "i"
        return not (is_plain and np.array_equal(self.index, np.arange(len(self.index))))

    def __len__(self) -> int:
        return len(self.given)

    def column(self, position: int) -> pa.Array:
        if self.is_series:
            return as_arrow(self.given)
        if self.library == "pandas":
            return as_arrow(self.given.iloc[:, position])
        return as_arrow(self.given[self.names[position] if self.library == "polars" else position])

    def row_labels(self) -> pa.Array:
        return as_text(self.index if self.has_own_index else np.arange(len(self)))

    def own_ids(self) -> np.ndarray:
        """Those in a column whose name says so or a first one of text, or else in the index."""
        keys = [at for at, name in enumerate(self.names) if simplified(name) in ID_NAMES]
        keys += [0] * (len(self.names) > 1 and is_text(self.column(0).type))
        own = self.column(keys[0]) if keys else as_arrow(self.index if self.has_own_index else np.arange(len(self)))
        return as_typed(as_text(own), own.type)

    def numbers(self, positions: Sequence[int]) -> np.ndarray:
        """`(n_rows, len(positions))` with NaN for gaps: float32 if all these columns are, and otherwise float64."""
        if self.library == "pandas" and not self.is_series:  # A wide frame is one block, and slow column by column.
            part = self.given if list(positions) == list(range(len(self.names))) else self.given.iloc[:, positions]
            if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in set(part.dtypes)):
                return part.to_numpy(np.float32 if set(part.dtypes) == {np.dtype(np.float32)} else np.float64)
        columns = [self.column(position) for position in positions]
        kind = pa.float32() if all(column.type == pa.float32() for column in columns) else pa.float64()
        for position, column in zip(positions, columns, strict=True):
            if not is_number(column.type):
                raise ValueError(f"The column {self.names[position]!r} holds {column.type}, not numbers. Leave it out.")
        values = [column.cast(kind, safe=False).to_numpy(zero_copy_only=False) for column in columns]
        return np.column_stack(values) if values else np.empty((len(self), 0))


def is_number(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null
    return any(test(kind) for test in tests)


def fit_of(labels: pa.Array, known: pa.Array) -> float:
    """The share of the known ids that these labels name, or 0 unless they are all known and distinct."""
    rows = positions_in(labels, known)
    return len(rows) / len(known) if len(rows) and rows.min() >= 0 and np.bincount(rows).max() == 1 else 0.0


def are_across(row_fit: float, column_fit: float, cure: str) -> bool:
    """Whether a table has its nodes as columns, from the `fit_of` the labels on each side."""
    if row_fit == column_fit > 0:
        raise ValueError(f"Both the rows and the columns are named after nodes, so either could be them. {cure}")
    return column_fit > row_fit


@dataclass(frozen=True)
class Match:
    """Where a frame has each id. With `across` the ids are the names of `columns`, and otherwise they label rows."""

    frame: Frame
    ids: Any
    rows: np.ndarray  # The place among the ids of each of the frame's own.
    columns: list[int]  # The positions of those that hold values.
    across: bool = False

    @classmethod
    def of(cls, frame: Frame, ids: Any, unit: str = "node", complete: bool = True, either_way: bool = False) -> "Match":
        known, every = as_text(ids), list(range(len(frame.names)))
        key = _id_column(frame, known, unit)
        labels = frame.row_labels() if key is None else as_text(frame.column(key))
        match = cls(frame, ids, positions_in(labels, known), [at for at in every if at != key])
        is_named = key is not None or (frame.index is not None and simplified(frame.index.name) in ID_NAMES)
        if either_way and not frame.is_series and not is_named:
            places = positions_in(as_text([str(name) for name in frame.names]), known)
            nodes = np.flatnonzero(places >= 0).tolist()
            # Beside the nodes there may be only the time. pandas numbers unnamed columns, which says nothing.
            is_unnamed = frame.names == every and len(frame) == len(known)
            if nodes and not is_unnamed and nodes[0] <= 1 and len(nodes) == len(every) - nodes[0]:
                cure = "Call the index or the column of ids 'id', after transposing if need be."
                if are_across(fit_of(labels, known), len(set(places[nodes])) / len(known), cure):
                    match, labels = cls(frame, ids, places[nodes], nodes, True), known.take(places[nodes])
        match._check(labels, known, unit, complete, key is not None or frame.has_own_index)
        return match

    def _check(self, labels: pa.Array, known: pa.Array, unit: str, complete: bool, has_labels: bool) -> None:
        what = "Series" if self.frame.is_series else "table"
        counts = np.bincount(self.rows[self.rows >= 0], minlength=len(known))
        if (self.rows < 0).any():
            strays = listed(labels.filter(self.rows < 0).to_pylist(), 3)
            problem = f"has ids that are not {unit}s: {strays}" if has_labels else "has no ids, only row numbers"
            cure = f"Give it the {unit}s' ids, such as {known[:1].to_pylist()}, as its index or in a column called 'id'"
            raise ValueError(f"The {what} {problem}. {cure}. {BY_POSITION}")
        if (counts > 1).any():
            raise ValueError(f"The {what} has the id {listed(known.filter(counts > 1).to_pylist(), 3)} more than once.")
        if complete and not counts.all():
            raise ValueError(f"The {what} lacks the {unit}s {listed(known.filter(counts == 0).to_pylist(), 3)}.")

    @property
    def places(self) -> np.ndarray:
        """The frame's row, or with `across` its column of values, for each id. -1 if it has none."""
        places = np.full(len(self.ids), -1)
        places[self.rows] = np.arange(len(self.rows))
        return places

    def only_column(self, what: str) -> pa.Array:
        """The values in the order of the ids, whatever their type."""
        if len(self.columns) != 1:
            raise ValueError(f"The {what} must be one column beside the ids, not {len(self.columns)}.")
        return self.frame.column(self.columns[0]).take(pa.array(places := self.places, mask=places < 0))


def _id_column(frame: Frame, known: pa.Array, unit: str) -> int | None:
    """A column whose name says so, or else a first one that holds ids, unless the index does."""
    if frame.is_series or (frame.has_own_index and fit_of(frame.row_labels(), known) and frame.index.name):
        return None
    names = [simplified(name) for name in frame.names]
    if named := [names.index(name) for name in (unit, *ID_NAMES) if name in names]:
        return named[0]
    if len(names) < 2 or pa.types.is_floating((first := frame.column(0)).type) or not fit_of(as_text(first), known):
        return None
    if is_text(first.type) or names[0].endswith("id") or not fit_of(labels := frame.row_labels(), known):
        return 0
    if frame.has_own_index or (frame.index is not None and labels.equals(as_text(first))):
        return None
    raise ValueError(
        f"The column {frame.names[0]!r} may hold the ids, or may be values beside row numbers that are the ids. "
        "Call the column of ids 'id'."
    )


@dataclass(frozen=True)
class Values:
    """Numbers with a row for each id, in their order, and how to give results the form in which these came."""

    values: Any
    match: Match | None = None
    unlabelled: Frame | None = None  # A Series that has no index.

    @property
    def names(self) -> list[Any]:
        """The labels of the signals."""
        if self.match is None:
            return []
        frame, columns = self.match.frame, self.match.columns
        if not self.match.across:
            return [frame.names[at] for at in columns]
        if columns[0]:
            return frame.column(0).to_pylist()
        return list(range(len(frame)) if frame.index is None else frame.index)

    def like(self, result: Any, names: list[Any] | None = None) -> Any:
        """A result with a row for each id, in the user's order, followed by any ids that were not given.

        Its last axis may be new: one that follows each signal, as a bank's filters do. `names` replaces the signals'.
        """
        if self.match is None:
            return self.along(result)
        match, frame = self.match, self.match.frame
        absent = np.flatnonzero(match.places < 0)
        block, added = result[np.concatenate([match.rows, absent])], match.ids[absent]
        if match.across and result.shape == self.values.shape:
            kept = {frame.names[0]: _own_column(frame, 0)} if match.columns[0] else {}
            return _table(frame, kept, frame.index, [*frame.names[match.columns[0] :], *added.tolist()], block.T)
        if match.across:
            return self.along(result, names, id=match.ids)
        keys = [at for at in range(len(frame.names)) if at not in match.columns]
        kept, index = {frame.names[at]: _own_column(frame, at, added) for at in keys}, frame.index
        if len(added) and index is not None:
            index = (
                None if keys else index.append(sys.modules["pandas"].Index(added, name=index.name).astype(index.dtype))
            )
        return self._built(frame, kept, index, block, names)

    def along(self, result: Any, names: list[Any] | None = None, **axis: np.ndarray) -> Any:
        """A result for the same signals whose rows are something else, such as modes. `axis` labels them."""
        frame = self.match.frame if self.match else self.unlabelled
        if frame is None:
            return result
        if frame.library != "pandas":
            return self._built(frame, {} if frame.is_series else axis, None, result, names)
        pandas = sys.modules["pandas"]
        index = pandas.MultiIndex.from_arrays(list(axis.values()), names=list(axis))
        return self._built(frame, {}, index if len(axis) > 1 else index.get_level_values(0), result, names)

    def split(self, size: int) -> tuple["Values", list[Any] | None]:
        """Undo `like` for a last axis of this size: the values with that axis again, and the signals' names."""
        pairs = [name if isinstance(name, tuple) else str(name).rpartition("_")[::2] for name in self.names]
        names = list(dict.fromkeys(name for name, _ in pairs))
        places = {(name, str(part)): at for at, (name, part) in enumerate(pairs)}
        wanted = [(name, str(part)) for name in names for part in range(size)]
        if not pairs or set(wanted) != set(places):
            return self, None
        values = self.values[:, [places[pair] for pair in wanted]].reshape(len(self.values), len(names), size)
        return (replace(self, values=values[:, 0]), None) if names == [""] else (replace(self, values=values), names)

    def per_signal(self, result: Any) -> Any:
        """A result with one number for each signal."""
        if self.match is None or self.match.frame.is_series:
            return result
        if self.match.frame.library == "pandas":
            return sys.modules["pandas"].Series(result, self.names)
        return self.along(result[None])

    def _built(self, frame: Frame, kept: dict[Any, Any], index: Any, block: np.ndarray, names: Any) -> Any:
        if block.ndim == 1:
            name = frame.names[0] if frame.is_series else None
            if frame.library == "pandas":
                return sys.modules["pandas"].Series(block, index if not kept else next(iter(kept.values())), name=name)
            if not kept:
                return pa.array(block) if frame.library == "pyarrow" else sys.modules["polars"].Series(name, block)
        names = names or ([] if frame.is_series else self.names)
        if block.ndim == 3:
            names = [(name, part) for name in names for part in range(block.shape[2])]
        block = block.reshape(len(block), -1)
        return _table(frame, kept, index, names if len(names) == block.shape[1] else range(block.shape[1]), block)


def _own_column(frame: Frame, position: int, added: Any = ()) -> Any:
    column = frame.column(position)
    if len(added):
        column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        return pa.concat_arrays([column, as_text(added).cast(column.type)])
    return frame.given.iloc[:, position].array if frame.library == "pandas" else column


def _table(frame: Frame, kept: dict[Any, Any], index: Any, names: Sequence[Any], block: np.ndarray) -> Any:
    """A table of the frame's library: the `kept` columns, and then those of the block."""
    if frame.library == "pandas":
        table = sys.modules["pandas"].DataFrame(block, index)
        pairs = len(names) and all(isinstance(name, tuple) for name in names)
        table.columns = sys.modules["pandas"].MultiIndex.from_tuples(names) if pairs else names
        for position, (name, column) in enumerate(kept.items()):
            name = name[0] if isinstance(name, tuple) and not any(name[1:]) else name  # As pandas pads it.
            table.insert(position, name, column.to_numpy(False) if isinstance(column, pa.Array) else column)
        return table
    spelled = ["_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in (*kept, *names)]
    table = pa.table([*kept.values(), *map(np.ascontiguousarray, block.T)], names=spelled)
    return table if frame.library == "pyarrow" else sys.modules["polars"].from_arrow(table)


def by_id(x: Any, ids: Any, unit: str = "node", complete: bool = True) -> Values:
    """Signals in the order of the ids. A table may have those as its rows or as its columns.

    A bare array stays as it is, and so does a Series that has no index. Unless `complete`, absent ids get NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> given = by_id(pd.Series({"b": 2, "a": 1}), np.array(["a", "b"]))
    >>> given.values, given.like(10 * given.values).to_dict()
    (array([1., 2.]), {'b': 20.0, 'a': 10.0})
    """
    if (frame := Frame.of(x)) is None:
        return Values(x)
    if frame.is_series and frame.index is None:
        return Values(frame.numbers([0])[:, 0], None, frame)
    match = Match.of(frame, ids, unit, complete, either_way=True)
    block = frame.numbers(match.columns)
    block, places = block.T if match.across else block, match.places
    values = block[places] if len(block) else np.empty((len(places), block.shape[1]))
    values[places < 0] = np.nan
    return Values(values[:, 0] if frame.is_series else values, match)


def column_by_id(x: Any, ids: Any, what: str, unit: str = "node", complete: bool = True) -> Any:
    """One value of any type for each id, as an Arrow array. What is no Series or table stays as it is."""
    if (frame := Frame.of(x)) is None:
        return x
    if frame.is_series and frame.index is None:
        return frame.column(0)
    return Match.of(frame, ids, unit, complete).only_column(what)


def same_signals(first: Values, second: Values) -> Values:
    """The second, with its columns in the order of the first's if both are tables."""
    if any(one.match is None or one.match.frame.is_series for one in (first, second)):
        return second
    if set(first.names) != set(second.names):
        raise ValueError(f"The tables have different signals: {listed(first.names)}, and {listed(second.names)}.")
    return replace(second, values=second.values[:, [second.names.index(name) for name in first.names]])


def chosen_rows(given: Any, ids: Any, unit: str = "node") -> np.ndarray:
    """Row indices or a mask. Text, and whatever pandas, polars or Arrow holds, names ids or is a mask by id."""
    is_index = "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].Index)
    if library_of(given) and pa.types.is_boolean(as_arrow(given).type):
        return np.array(column_by_id(given, ids, "mask", unit, complete=False).fill_null(False))
    if not (is_index or library_of(given) or np.asarray(given).dtype.kind in "UO"):
        return np.asarray(given)
    rows = positions_in(text := as_text(given), as_text(ids))
    if (rows < 0).any():
        raise ValueError(f"These are not ids of {unit}s: {listed(text.filter(rows < 0).to_pylist(), 3)}. {BY_POSITION}")
    return rows


def in_order_of(model: Any, other: Any) -> Any:
    """A pandas object that has the model's labels in another order, in the model's. Anything else as it is."""
    if not library_of(model) == library_of(other) == "pandas" or other.index.equals(model.index):
        return other
    return other.loc[model.index] if other.index.is_unique and model.index.isin(other.index).all() else other
