"""The one policy for what a table's columns are.

Known names decide. A table that is plainly just edges is read. Whatever else can be read in two ways is an error
that shows the option which settles it.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph.frames import ID_NAMES, listed, simplified
from ...graph.ids import TEXT, matches, positions_in, whole_numbers
from .dates import DATE, looks_like_dates
from .numbers import ANY_NUMBER, MISSING, looks_numeric
from .table import Column, Table, unescape_formulas

# A column's name, or its number from 1, or from -1 at the end.
Choice: TypeAlias = str | int

# The names of an edge's ends differ in one such pair of words. The first four are sure enough to decide among others.
_END_WORDS = re.findall(
    r"(\w+)/(\w+)",
    """source/target from/to src/dst source/destination src/dest src/tgt src/trg start/end origin/destination
    origin/dest orig/dest head/tail subject/object sender/receiver sender/recipient parent/child follower/followee
    follower/followed follower/following citing/cited caller/callee payer/payee employee/manager user/friend
    node/neighbor node/neighbour left/right row/col row/column 1/2 0/1 a/b u/v i/j s/t x/y""",
)
_ABOUT_NODES = re.compile("(node|vertex)?(id)?")
_NOT_NODES = re.compile("time|date|year|^(lat|lon|lng|long|latitude|longitude)$")
WEIGHT_NAMES = ("weight", "weights", "edgeweight", "w")
TIME_NAMES = ("time", "timestamp", "date", "datetime", "ts")
ROW_NUMBER_NAMES = ("", "index", "unnamed0")
_EDGE_ID_NAMES = (*ROW_NUMBER_NAMES, "id", "edgeid", "eid", "edge", "key")
_FIRST_COLUMN_NAMES = (*ID_NAMES, *ROW_NUMBER_NAMES, "key", "label", "name")


def number_of(choice: Choice) -> int | None:
    return int(choice) if re.fullmatch(r"\s*-?\d+", str(choice)) else None


def as_choices(given: Choice | Iterable[Choice]) -> list[Choice]:
    return [given] if isinstance(given, str | int) else list(given)


def names_among(choices: Iterable[Choice | None]) -> list[str]:
    return [str(choice) for choice in choices if choice is not None and number_of(choice) is None]


def look_up(table: Table, choice: Choice) -> int | None:
    """The position of a column given by its name, in any letter case, or by its number."""
    number = number_of(choice)
    for spelling in (str, str.casefold, simplified) if number is None else (str,) * isinstance(choice, str):
        found = [at for at, name in enumerate(table.names or []) if spelling(name) == spelling(str(choice))]
        if len(found) > 1:
            raise ValueError(f"{table.path}: {len(found)} columns are called {choice!r}. Rename all but one.")
        if found:
            return found[0]
    return (number - (number > 0)) % table.width if number and abs(number) <= table.width else None


def find_column(table: Table, choice: Choice, option: str) -> int:
    if (position := look_up(table, choice)) is None:
        raise ValueError(
            f"{table.path}: there is no column {choice!r} for {option}= (--{option.replace('_', '-')}). "
            + (f"The first row has {listed(table.names, 20)}. " if table.names else "")
            + f"Give a name from the header, or a number from 1 to {table.width}, or -1 for the last."
        )
    return position


def _named_pairs(cells: Sequence[str]) -> list[tuple[int, int, bool]]:
    """The positions of each two names that look like an edge's ends, and whether they surely are."""
    names, pairs = [simplified(cell) for cell in cells[:100]], list[tuple[int, int, bool]]()
    for rank, (first, second) in enumerate(_END_WORDS):
        for source, name in enumerate(names):
            twins = [(second + name.removeprefix(first), name.removeprefix(first))] * name.startswith(first)
            twins += [(name.removesuffix(first) + second, name.removesuffix(first))] * name.endswith(first)
            for twin, stem in twins:
                is_pair = twin in names and not _NOT_NODES.search(stem) and bool(stem or not first.isdigit())
                is_pair &= not (first.isdigit() and f"{stem}{int(second) + 1}" in names)  # As R's V1, V2, V3.
                is_sure = bool(_ABOUT_NODES.fullmatch(stem)) and (rank < 4 or bool(stem))
                if is_pair and (source, names.index(twin)) not in [pair[:2] for pair in pairs]:
                    pairs.append((source, names.index(twin), is_sure))
    return pairs


def names_the_ends(cells: Sequence[str]) -> bool:
    """Whether two of these are surely the names of an edge's ends. node1 and node2 may as well be ids."""
    return any(is_sure and not cells[source][-1].isdigit() for source, _, is_sure in _named_pairs(cells))


def has_known_names(cells: Sequence[str]) -> bool:
    return bool(_named_pairs(cells)) or simplified(cells[0]) in ID_NAMES


def _are_values(cells: Sequence[str]) -> np.ndarray:
    return matches(pa.array(cells, TEXT), f"{ANY_NUMBER}|{DATE}|{MISSING}") & (np.array(cells) != "")


def _names_numbers(table: Table) -> list[int]:
    """The columns that have a word above nothing but numbers or dates."""
    samples = [table[at].sample().to_pylist() for at in range(min(table.width, 100))]
    flags = [_are_values(cells[:1] + [cell for cell in cells[1:] if cell]) for cells in samples]
    return [at for at, flag in enumerate(flags) if len(flag) > 1 and samples[at][0] and not flag[0] and flag[1:].all()]


def edges_have_header(table: Table, columns: Sequence[Choice] | None) -> bool:
    """Taking an edge for a header would lose it, and the reverse would invent two nodes."""
    first, pairs = table.row(0), _named_pairs(table.row(0))
    ends = list(pairs[0][:2]) if pairs else [look_up(table, choice) or 0 for choice in (columns or [1, 2])[:2]]
    below = pa.concat_arrays([table[end].cells[1:] for end in ends])
    if first == list(map(str, range(table.width))) and len(table) > 1:  # As pandas names columns, or a first edge.
        whole = [matches(table[at].cells[1:], r"^\d+$").any() for at in range(table.width)]
        if all(whole) or (all(whole[:2]) and len(table) < 10):
            return False
        if not any(whole[:2]):
            return True
    elif not first[0] and table.width > 2:  # The corner above the rows' names.
        return True
    elif _are_values(first).any():
        if not (pairs and pairs[0][2]):
            return False
    else:
        name, recurs = first[ends[0]], any(pc.index(below, first[end]).as_py() >= 0 for end in ends)
        # node1,node2 is no sure header above node3, nor a,b above c.
        like_name = rf"^{re.escape(name[:-1])}\pL$" if name[-1:].isalpha() else rf"^{re.escape(name[:-1])}\d"
        is_in_series = bool(pairs) and first[ends[1]][:-1] == name[:-1] and matches(below, like_name).any()
        if pairs and not is_in_series and (pairs[0][2] or not recurs):
            return True
        if recurs:
            return False
        numbers = _names_numbers(table)
        if set(numbers) - set(ends) or len(numbers) > (len(table) < 10):  # Ids may be a mixture.
            return True
    raise table.origin.error(
        0,
        f"{listed(first, 4)} may be an edge or the names of the columns. Call the columns 'source' and 'target', "
        "or add --header or --no-header (header=True or False).",
    )


def check_no_lower_header(table: Table) -> None:
    """Notes as wide as the table cannot be told from edges."""
    rows = list(zip(*(table[at].sample()[:20].to_pylist() for at in range(min(table.width, 100))), strict=True))
    lower = [row for row, cells in enumerate(rows) if names_the_ends(cells)]
    if lower and lower[0]:
        raise table.origin.error(
            0,
            f"this is above what looks like the header, on {table.origin.unit} {table.origin.lines[lower[0]]}. Start "
            "each line of notes with '# ', or add --no-header (header=False) if they are all edges.",
        )


class Roles(NamedTuple):
    """Positions in an edge list. `are_kinds` is whether its ends' names may mean two kinds of thing."""

    source: int
    target: int
    weight: int | None = None
    time: int | None = None
    are_kinds: bool = False


def edge_roles(table: Table, columns: Sequence[Choice] | None) -> Roles:
    if table.width < 2:
        raise ValueError(
            f"{table.path}: there is only one column, but an edge needs a source and a target. "
            "Separate them by a comma, semicolon, tab or space."
        )
    names = [simplified(name) for name in table.names or []]
    weight, time = (next((names.index(n) for n in known if n in names), None) for known in (WEIGHT_NAMES, TIME_NAMES))
    pairs = _named_pairs(names)
    if columns is not None:
        numbers = [choice if number_of(choice) is None else int(choice) for choice in columns]
        source, target, *chosen = positions = [find_column(table, choice, "columns") for choice in numbers]
        if len(set(positions)) < len(positions):
            raise ValueError(f"columns must all differ, unlike {list(columns)}.")
        are_kinds = bool(names) and all(names[end].endswith("id") for end in (source, target))
        are_kinds &= not any({source, target} == set(pair[:2]) for pair in pairs)
        return Roles(source, target, chosen[0] if chosen else None, None if time in positions else time, are_kinds)
    if table.names is None:
        return _unnamed_roles(table)
    pairs = [pair for pair in pairs if not _is_time(table[pair[0]], by_size=False)]
    if sure := [pair for pair in pairs if pair[2]]:
        return Roles(*sure[0][:2], weight, time)
    # Other names must be the first that could hold ids, apart from those that number the edges or give their kind.
    candidates = [at for at in range(table.width) if at not in (weight, time) and _may_be_ids(table[at])]
    rest = [at for at in candidates if names[at] not in (*_EDGE_ID_NAMES, "type", "relation", "predicate")]
    if len(pairs) == 1 and set(pairs[0][:2]) == set(rest[:2]):
        return Roles(*pairs[0][:2], weight, time)
    candidates = candidates[len(candidates) > 2 and names[candidates[0]] in ROW_NUMBER_NAMES :]
    words = [at for at in candidates if not looks_numeric(table[at].sample()).any()]
    if len(candidates) == 2 or (words == candidates[:2] and len(words) == 2 and _overlap(table, *words)):
        source, target = candidates[:2]
        return Roles(source, target, weight, time, not _are_values([names[source], names[target]]).all())
    raise _doubt(
        table, "it is not clear which columns are the ends of an edge", pairs[0][:2] if pairs else rest, weight
    )


def _unnamed_roles(table: Table) -> Roles:
    """Two columns of ids, and then perhaps a weight, a date, or a weight and a time."""
    if table.width > 4 or not (_may_be_ids(table[0]) and _may_be_ids(table[1])):
        raise _doubt(table, "it is not clear that this is an edge list", range(table.width))
    if table.width == 2:
        return Roles(0, 1)
    if table.width == 3 and _is_time(table[2], by_size=False):
        return Roles(0, 1, time=2)
    if not looks_numeric(table[2].sample()).any():
        raise _doubt(table, f"{table.row(0)[2]!r} in column 3 is not a weight", range(table.width))
    if _is_time(table[2]):
        raise _doubt(table, "column 3 may be times or weights", [0, 1], 2)
    serial = whole_numbers(table[0].cells) if len(table) > 2 else None
    is_numbered = serial is not None and (np.diff(serial) == 1).all() and _overlap(table, 1, 2) > _overlap(table, 0, 1)
    if is_numbered or (table.width == 4 and not _is_time(table[3])):
        raise _doubt(table, "it is not clear which columns are the ends and the weight", range(table.width))
    return Roles(0, 1, 2, 3 if table.width == 4 else None)


def _may_be_ids(column: Column) -> bool:
    cells = column.sample()
    is_measured = len(cells) > 1 and looks_numeric(cells).all() and matches(cells, r"[.,]\d*[1-9]\d*$").mean() > 0.5
    return not (is_measured or _is_time(column, by_size=False))


def _is_time(column: Column, by_size: bool = True) -> bool:
    """Dates, or `by_size`, years, days such as 20240131, or seconds and their thousandths since 1970."""
    sizes = r"^((19|20)\d\d([01]\d[0-3]\d)?|([3-9]\d{8}|[12]\d{9})(\d{3}){0,3})(\.\d*)?$|^1\.\d+[eE]\+?(0?9|12)$"
    cells = column.sample()
    return len(cells) > 0 and bool((looks_like_dates(cells) | (by_size & matches(cells, sizes))).all())


def _overlap(table: Table, first: int, second: int) -> float:
    """The share of two columns' distinct cells that are in both."""
    one, other = (pc.unique(table[at].take(slice(100_000)).cells) for at in (first, second))
    shared = (positions_in(one, other) >= 0).sum()
    return shared / max(len(one) + len(other) - shared, 1)


def _doubt(table: Table, problem: str, candidates: Sequence[int], weight: int | None = None) -> ValueError:
    """Lists the columns, and suggests the two that share the most ids."""
    pairs = [pair for pair in permutations(candidates[:6], 2) if pair[0] < pair[1]] or [(0, 1)]
    ends = max(pairs, key=lambda pair: _overlap(table, *pair))

    def option(*positions: int) -> str:
        chosen = [
            table[at].name if table.names and names_among([table.names[at] or None]) else at + 1 for at in positions
        ]
        chosen = [at + 1 if "," in str(name) else name for at, name in zip(positions, chosen, strict=True)]
        return f"--columns {shlex.quote(','.join(map(str, chosen)))} (columns={chosen})"

    first = table.row(0) if len(table) else [""] * table.width
    columns = ", ".join(f"{table[at].label} ({first[at][:20]})" for at in range(min(table.width, 12)))
    weighted = "a third column gives the weights" if weight is None else f"for weights, {option(*ends, weight)}"
    return ValueError(
        f"{table.path}: {problem}. The columns are {columns}{', ...' * (table.width > 12)}. "
        f"Name the source and the target, as with {option(*ends)}; {weighted}."
    )


def keyed_table_has_header(table: Table, known: pa.Array, id: Choice | None = None, all_known: bool = False) -> bool:
    """For a table with a row for each id. With `all_known` there may be no other ids, which settles every case."""
    first, at = table.row(0), 0 if id is None else find_column(table, id, "id")
    names, are_values = [simplified(cell) for cell in first], _are_values(first)
    if "id" in names[1:] and not are_values[1:].any():
        return True
    if positions_in(unescape_formulas(pa.array(first[at : at + 1], TEXT)), known)[0] >= 0:
        return False
    if all_known or "id" in names or (names[at] in _FIRST_COLUMN_NAMES and not are_values[at]):
        return True
    numbers = _names_numbers(table)
    if at in numbers or are_values.any() or numbers:
        return at in numbers or not are_values.any()
    raise table.origin.error(0, f"{first[at]!r} may be a node or a column's name. Add a header that calls it 'id'.")


def id_column(table: Table, known: pa.Array) -> int | None:
    """The column whose name says that it has the ids, or else the first. None stands for pandas' unnamed index."""
    names = [simplified(name) for name in table.names or []]
    named = [names.index(name) for name in ID_NAMES if name in names]
    if not len(known) or not len(table):
        return [*named, 0][0]

    def coverage(cells: pa.Array) -> float:
        """The share of the known ids that it has, or of its cells that are known, if they are distinct."""
        rows = positions_in(cells, known)
        return len(np.unique(rows[rows >= 0])) / min(len(known), len(cells))

    chosen, own = [*named, 0][0], table[[*named, 0][0]].cells
    share = coverage(unescape_formulas(own))
    if named and share:
        return chosen
    is_plain = table.index is not None and not (names and names[0].endswith("id"))
    others = {None: table.index.cast(TEXT)} if is_plain and not named else {}  # type: ignore[union-attr]
    if share < 1 or (names and names[0] in ROW_NUMBER_NAMES):
        others |= {at: table[at].cells for at in range(min(table.width, 20)) if at != chosen}  # type: ignore[misc]
    rivals = [at for at, cells in others.items() if coverage(cells) >= max(share, 0.9) and not cells.equals(own)]
    if rivals == [None] and (not share or len(pc.unique(own)) < len(own)):
        return None
    if rivals:
        name = "the index" if rivals[0] is None else f"column {table[rivals[0]].label}"
        option = "call the index 'id'" if rivals[0] is None else f"add --id {shlex.quote(table[rivals[0]].name)} (id=)"
        problem = "may hold the ids, and so may" if share else "has none of the graph's ids, unlike"
        raise ValueError(
            f"{table.path}: column {table[chosen].label} {problem} {name}. To take {name}, {option}. "
            "Where there is no such option, call the column of ids 'id'."
        )
    return chosen


def distinct_cells(column: Column) -> pa.Array:
    """A column of ids, none of which repeats."""
    ids = column.ids()
    firsts = positions_in(ids, ids)
    if (repeats := np.flatnonzero(firsts != np.arange(len(ids)))).size:
        row, origin = repeats[0], column.origin
        raise column.error(
            row,
            f"the id {ids[row].as_py()!r} is also on {origin.unit} {origin.lines[firsts[row]]}. "
            "Keep one row for it, or for a node table choose the column of ids with id= (--id).",
        )
    return ids
