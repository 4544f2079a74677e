"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Laplacian = Literal["combinatorial", "normalized", "random-walk"]

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
WhichLaplacian = Annotated[Laplacian, typer.Option(case_sensitive=False, help="Which Laplacian.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table here, not to standard output.")]
