"""Arguments that several commands share."""

from typing import Annotated

import typer

Source = Annotated[str, typer.Argument(help="A data set: cora, citeseer, pubmed or digits.", metavar="SOURCE")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
