"""Whether an edge list has a header, and which of its columns hold what."""

import warnings
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from .numbers import MISSING, NUMBER_IN_ANY_STYLE, is_numeric, looks_numeric
from .rows import SAMPLE, TEXT, matches
from .table import Table, simplified

_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination")]
END_NAMES = [
    *[(first + ending, second + ending) for first, second in _ENDS for ending in ("", "id", "node", "nodeid")],
    *[(stem + a, stem + b) for stem in ("id", "node", "vertex") for a, b in ("12", "ab")],
]
WEIGHT_NAMES = ("weight", "weights", "edgeweight", "w")
CHOOSE = "Choose the source, the target and any weight with columns= (--columns)."
Columns = Sequence[str | int]


def named_ends(cells: list[str]) -> list[int]:
    """The positions of the source and the target if these cells name them, and otherwise none."""
    names = [simplified(cell) for cell in cells]
    return next(([names.index(a), names.index(b)] for a, b in END_NAMES if a in names and b in names), [])


def has_header(table: Table, columns: Columns | None) -> bool:
    """Whether the first row names the columns. Taking an edge for a header would lose it, so doubt is an error."""
    first = table.row(0)
    if columns and any(_number_of(column) is None for column in columns):
        return True
    ends = named_ends(first)
    has_value = matches(pa.array([cell for cell in first if cell], TEXT), f"{NUMBER_IN_ANY_STYLE}|{MISSING}").any()
    if ends:
        if not has_value and not _is_one_of_a_series(table, ends):
            return True
    elif first[0] == "" and len(first) > 2:  # The corner above a column of row names.
        return True
    else:
        ends = [_find(table, column) for column in (columns or [1, 2])[:2]]
        if has_value or any(pc.index(table.columns[a][1:], first[b]).as_py() >= 0 for a in ends for b in ends):
            return False
        # Numbers at one end alone prove nothing, since ids may be a mixture.
        numeric = {index for index, column in enumerate(table.columns) if is_numeric(column[1:])}
        if numeric.difference(ends):
            return True
        if numeric.issuperset(ends):
            message = (
                f"{', '.join(map(repr, first[:3]))} is taken for the names of the columns. If it is an edge, pass "
                "header=False (--no-header); header=True (--header) confirms it."
            )
            warnings.warn(str(table.error(0, None, message)), stacklevel=2)
            return True
    raise table.error(
        0,
        None,
        f"{', '.join(map(repr, first[:3]))} may be an edge or the names of the columns. Call the columns "
        "'source' and 'target', or pass header=True (--header) or header=False (--no-header).",
    )


def choose_columns(table: Table, columns: Columns | None) -> list[int]:
    """The positions of the source, the target and, if there is one, the weight."""
    if columns is not None:
        chosen = [_find(table, column) for column in columns]
        if len(set(chosen)) != len(chosen):
            raise ValueError(f"columns must all differ, unlike {list(columns)}.")
        return chosen
    width, names = len(table.columns), [simplified(name) for name in table.names or []]
    weight = [names.index(name) for name in WEIGHT_NAMES if name in names][:1]
    ends = named_ends(table.names or [])
    if not ends:
        others = [column for column in range(width) if column not in weight]
        starts_with_row_names = len(others) > 2 and names[:1] in ([""], ["id"], ["index"])
        if len(others) < 2 or starts_with_row_names or (width > 4 and not names):
            raise ValueError(
                f"{table.path}: it is not clear that these {width} columns are an edge list. {CHOOSE} "
                "An adjacency matrix needs the same ids in its first row and its first column."
            )
        ends = others[:2]
    if table.names is None and width > 2:
        if not looks_numeric(table.columns[2][:SAMPLE]).any():
            raise table.error(0, 2, f"{table.row(0)[2]!r} is not a weight. {CHOOSE}")
        weight = [2]
    unused = [column for column in range(width) if column not in ends + weight]
    numeric = [table.name(column) for column in unused if looks_numeric(table.columns[column][:SAMPLE]).any()]
    if numeric and not weight:
        warnings.warn(f"{table.path}: column {numeric[0]} is not used as weights. {CHOOSE}", stacklevel=4)
    return ends + weight


def _is_one_of_a_series(table: Table, ends: list[int]) -> bool:
    """node1,node2 is no sure header above ids such as node3."""
    name = table.row(0)[ends[0]]
    if not name.endswith("1"):
        return False
    return any(pc.any(pc.starts_with(table.columns[end][1:], name[:-1])).as_py() for end in ends)


def _number_of(column: str | int) -> int | None:
    return int(column) if str(column).strip().isdecimal() else None


def _find(table: Table, column: str | int) -> int:
    """The position of a column that is given by its name, or by its number from 1."""
    if (number := _number_of(column)) is None:
        names = [name.casefold() for name in table.names or []]
        if (wanted := str(column).strip().casefold()) in names:
            return names.index(wanted)
    elif 1 <= number <= len(table.columns):
        return number - 1
    present = ", ".join(map(table.name, range(min(len(table.columns), 10))))
    raise ValueError(
        f"{table.path}: there is no column {column!r}, only {present}. An edge list needs a source and a target, "
        "separated by a comma, semicolon, tab or space."
    )
