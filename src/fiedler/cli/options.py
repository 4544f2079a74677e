"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Laplacian = Literal["combinatorial", "normalized", "random-walk"]


def _usable(device: str) -> str:
    """Checked as the command line is read, so before any work."""
    if device == "cpu":
        return device
    from ..kernels.devices import check_device

    return check_device(device.lower())


Device = Annotated[str, typer.Option(callback=_usable, metavar="NAME", help="cpu, cuda, or cuda:N for GPU number N.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
WhichLaplacian = Annotated[Laplacian, typer.Option(case_sensitive=False, help="Which Laplacian.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table here, not to standard output.")]
