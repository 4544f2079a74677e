"""Progress bars, on standard error if that is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import fiedler as fd

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..learn import Evaluation


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def evaluate_with_progress(
    data: Any, model: str, runs: int, seed: int, settings: dict[str, Any], **options: Any
) -> "Evaluation":
    recipe = fd.models.recipe_for(model, data.name, settings, data.unit)
    with progress_bar() as progress:
        task = progress.add_task(f"{model}: preparing", total=runs)

        def show(run: int, record: dict[str, float]) -> None:
            text = f"{model}: run {run + 1}/{runs}, epoch {record['epoch']:>3}, loss {record['train_loss']:.3f}"
            progress.update(
                task,
                description=text,
                completed=run + min(record["epoch"] / getattr(recipe, "typical_epochs", 1000), 0.99),
            )

        return fd.evaluate(
            data, model, runs=runs, seed=seed, on_epoch=None if progress.disable else show, **options, **settings
        )


@contextmanager
def counting_epochs(task: str) -> Iterator[Callable[[dict[str, float]], None] | None]:
    """For work of unknown length."""
    with progress_bar() as progress:
        bar = progress.add_task(task, total=None)
        yield (
            None
            if progress.disable
            else lambda record: progress.update(bar, description=f"{task}: epoch {record['epoch']}")
        )
