"""`fiedler train`"""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fiedler as fd

from .options import AsJson, Source

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..learn import Evaluation

RECIPE = "Changes to the published recipe"


def train(
    source: Source,
    model: Annotated[
        str, typer.Option(help="gcn, chebnet, gat, spectral-cnn, gwnn, graphheat, gmnn, mlp or label-propagation.")
    ] = "gcn",
    runs: Annotated[int, typer.Option(min=1, help="How many seeds to train with.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    largest_component: Annotated[bool, typer.Option("--largest-component", help="Leave out all other nodes.")] = False,
    as_json: AsJson = False,
    hidden: Annotated[int | None, typer.Option(help="Hidden channels.", rich_help_panel=RECIPE)] = None,
    dropout: Annotated[float | None, typer.Option(help="Dropout rate.", rich_help_panel=RECIPE)] = None,
    lr: Annotated[float | None, typer.Option(help="Learning rate.", rich_help_panel=RECIPE)] = None,
    max_epochs: Annotated[int | None, typer.Option(help="The most epochs.", rich_help_panel=RECIPE)] = None,
    propagation: Annotated[
        str | None,
        typer.Option(
            help="For gcn: renormalized, first-order, single-parameter or neighbors-only.",
            rich_help_panel=RECIPE,
        ),
    ] = None,
    others: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as K=4.", rich_help_panel=RECIPE),
    ] = None,
) -> None:
    """Train a node classifier, and report its accuracy on the test nodes."""
    named = {
        "hidden": hidden,
        "dropout": dropout,
        "lr": lr,
        "max_epochs": max_epochs,
        "propagation": propagation,
    }
    settings = {name: value for name, value in named.items() if value is not None} | dict(map(_setting, others or []))
    data, model = fd.datasets.load(source), model.lower()
    fd.models.recipe_for(model, data.name, settings)  # A bad setting is reported before anything else.
    for change in data.graph.changes.describe():
        print(f"{source}: {change}", file=sys.stderr)
    left_out = {}
    if largest_component:
        whole, data = data, fd.largest_component(data)
        left_out = {"nodes": whole.graph.n_nodes - data.graph.n_nodes}
        left_out |= {name: len(rows) - len(data.splits[name]) for name, rows in whole.splits.items()}
        print(
            "{}: left out {nodes:,} nodes outside the largest component, with {train:,} training, {val:,} validation "
            "and {test:,} test labels".format(source, **left_out),
            file=sys.stderr,
        )
    result = evaluate_with_progress(data, model, runs, seed, settings)
    if as_json:
        print(json.dumps({"source": source, "left_out": left_out, **result.to_dict()}))
        return
    print(f"{'seed':>6}{'epochs':>8}{'seconds':>9}{'validation':>12}{'test':>8}")
    for run in result.runs:
        print(f"{run.seed:>6}{run.epochs:>8}{run.seconds:>9.2f}{run.val_accuracy:>12.1%}{run.test_accuracy:>8.1%}")
    print(f"{model} on {source}: test accuracy {describe_accuracy(result)}")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter(f"Expected NAME=VALUE, not {text!r}.", param_hint="--set")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value


def progress_bar() -> "Progress":
    """On standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def evaluate_with_progress(
    data: "fd.NodeData", model: str, runs: int, seed: int, settings: dict[str, Any]
) -> "Evaluation":
    """`fd.evaluate`, with a progress bar."""
    recipe = fd.models.recipe_for(model, data.name, settings)
    with progress_bar() as progress:
        task = progress.add_task(f"{model}: preparing", total=runs)

        def show(run: int, record: dict[str, float]) -> None:
            text = f"{model}: run {run + 1}/{runs}, epoch {record['epoch']:>3}, validation {record['val_accuracy']:.1%}"
            progress.update(task, description=text, completed=run + min(record["epoch"] / recipe.typical_epochs, 0.99))

        return fd.evaluate(data, model, runs=runs, seed=seed, on_epoch=None if progress.disable else show, **settings)


def describe_accuracy(result: "Evaluation") -> str:
    accuracy, runs = result.test_accuracy, len(result.runs)
    return f"{accuracy['mean']:.1%}" + (f" ± {100 * accuracy['std']:.1f} over {runs} runs" if runs > 1 else "")
