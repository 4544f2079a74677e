"""Where a command's results go."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..data.files.writing import NamedColumns, TableOrBlocks


def note(text: str) -> None:
    print(text, file=sys.stderr)


def save(table: "TableOrBlocks", out: Path) -> None:
    from ..data.files import write_table

    heights = []

    def blocks() -> Iterator["NamedColumns"]:
        for block in table if isinstance(table, Iterator) else [table]:
            heights.append(len(block[0][1]))
            yield block

    write_table(out, blocks())
    note(f"Wrote {sum(heights):,} rows to {out}")


def deliver(table: "TableOrBlocks", facts: dict[str, Any], out: Path | None, as_json: bool) -> None:
    """The table goes to `out`. Without one it is printed: as CSV, or inside the JSON object."""
    from ..data.files import print_table

    if out is not None:
        save(table, out)
    elif as_json:
        rows: list[Any] = []
        for block in table if isinstance(table, Iterator) else [table]:
            cells = [[None if cell != cell else cell for cell in values.tolist()] for _, values in block]
            rows += zip(*cells, strict=True)
            facts = {**facts, "columns": [name for name, _ in block], "rows": rows}
    else:
        print_table(table)
    if as_json:
        print(json.dumps(facts))


def first_few(sizes: list[int]) -> str:
    return ", ".join(map(str, sizes[:10])) + ", ..." * (len(sizes) > 10)
