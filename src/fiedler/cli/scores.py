"""Scores as text for a terminal."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..learn import Evaluation, Results


def figure(value: float | None, task: str) -> str:
    return "-" if value is None else f"{value:.4g}" if task == "regression" else f"{value:.1%}"


def describe_accuracy(result: "Evaluation") -> str:
    (mean, std), runs, task = result.test_accuracy.values(), len(result.runs), result.best.task
    if runs == 1 or mean is None:
        return figure(mean, task)
    return f"{figure(mean, task)} ± {figure(std, task).rstrip('%')} over {runs} runs"


def print_runs(result: "Evaluation") -> None:
    print(f"{'seed':>6}{'epochs':>8}{'seconds':>9}{'validation':>12}{'test':>10}")
    for run in result.runs:
        val, test = (figure(score, result.best.task) for score in (run.val_accuracy, run.test_accuracy))
        print(f"{run.seed:>6}{run.epochs:>8}{run.seconds:>9.2f}{val:>12}{test:>10}")


def print_baselines(results: "Results") -> None:
    if results.explanation:
        print("\n" + textwrap.fill(results.explanation, 100))
    if results.metrics:
        names = list(results.metrics[results.model])
        print(
            f"\n{f'On {results.n_scored:,} {results.split} {results.unit}s':<26}"
            + "".join(f"{name:>11}" for name in names)
        )
        for row, scores in results.metrics.items():
            print(f"{row:<26}" + "".join(f"{figure(scores.get(name), results.task):>11}" for name in names))
    if len(results.by_component_size) > 1:
        print(f"\n{'Component size':<16}{'nodes':>10}" + "".join(f"{row:>19}" for row in results.metrics))
        for group in results.by_component_size:
            cells = "".join(f"{figure(group[row], results.task):>19}" for row in results.metrics)
            print(f"{group['size']:<16}{group['n_nodes']:>10,}{cells}")
    print(f"\n{results.verdict}")
