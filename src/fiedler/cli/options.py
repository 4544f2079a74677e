"""Arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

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


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's first parameter, a kind of `GraphSource`, in its place."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(first.annotation(**{name: arguments.pop(name) for name in shared}), **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
