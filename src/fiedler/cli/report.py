"""`fiedler report`"""

import json
from pathlib import Path
from typing import Annotated

import typer

import fiedler as fd

from .data_source import DataSource
from .options import AsJson
from .output import note


def report(
    source: DataSource,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Write the page here.")] = Path("report.html"),
    title: Annotated[str | None, typer.Option(help="By default the source's name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write one self-contained HTML page on a graph, its spectrum and its labels."""
    from ..plot.report import check_report_path

    out = out.expanduser()
    check_report_path(out)
    source.check_outputs([out])
    fd.plot.write_report(out, source.contents(), title=title or Path(source.source).name)
    note(f"Wrote {out}")
    if as_json:
        print(json.dumps({"report": str(out), "bytes": out.stat().st_size}))
