"""Where a command's results go."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..data.files.writing import NamedColumns


def note(text: str) -> None:
    print(text, file=sys.stderr)


def save(table: "NamedColumns", out: Path) -> None:
    from ..data.files import write_table

    write_table(out, table)
    note(f"Wrote {len(table[0][1]):,} rows to {out}")


def deliver(table: "NamedColumns", facts: dict[str, Any], out: Path | None, as_json: bool) -> None:
    """The table goes to `out`. Without one it is printed: as CSV, or inside the JSON object."""
    from ..data.files import print_table

    if out is not None:
        save(table, out)
    elif as_json:
        cells = [[None if cell != cell else cell for cell in values.tolist()] for _, values in table]
        facts = {**facts, "columns": [name for name, _ in table], "rows": list(zip(*cells, strict=True))}
    else:
        print_table(table)
    if as_json:
        print(json.dumps(facts))


def first_few(sizes: list[int]) -> str:
    return ", ".join(map(str, sizes[:10])) + ", ..." * (len(sizes) > 10)
