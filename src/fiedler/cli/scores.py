"""Scores as text for a terminal."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..learn import Evaluation, Results

# Those that fit a terminal, of the many that a rare class has.
MAX_COLUMNS = 5


def spelled(metric: str) -> str:
    return "R squared" if metric == "r2" else metric.replace("_", " ")


def figure(value: float | None, metric: str) -> str:
    is_share = metric in ("accuracy", "precision", "recall") or metric.endswith("f1")
    return "-" if value is None else f"{value:.1%}" if is_share else f"{value:.4g}"


def describe_score(result: "Evaluation") -> str:
    (mean, std), runs = result.summary("test", result.headline).values(), len(result.runs)
    if runs == 1 or mean is None:
        return figure(mean, result.headline)
    return f"{figure(mean, result.headline)} ± {figure(std, result.headline).rstrip('%')} over {runs} runs"


def print_runs(result: "Evaluation") -> None:
    print(f"{'seed':>6}{'epochs':>8}{'seconds':>9}{'validation':>12}{'test':>10}")
    for run in result.runs:
        val, test = (figure(scores.get(result.headline), result.headline) for scores in (run.val, run.test))
        print(f"{run.seed:>6}{run.epochs:>8}{run.seconds:>9.2f}{val:>12}{test:>10}")


def print_baselines(results: "Results") -> None:
    if results.explanation:
        print("\n" + textwrap.fill(results.explanation, 100))
    if results.metrics:
        names = results.metric_names[:MAX_COLUMNS]
        title = f"On {results.n_scored:,} {results.split} {results.unit}s"
        print(f"\n{title:<26}" + "".join(f"{name:>{max(11, len(name) + 2)}}" for name in names))
        for row, scores in results.metrics.items():
            print(
                f"{row:<26}" + "".join(f"{figure(scores.get(name), name):>{max(11, len(name) + 2)}}" for name in names)
            )
    if results.top:
        print(f"\n{f'Likeliest {results.rare_class!r}':<26}{'precision':>11}{'recall':>11}{'lift':>11}")
        for top in results.top:
            print(f"top {top['k']:<22,}{top['precision']:>11.1%}{top['recall']:>11.1%}{top['lift']:>11.1f}")
        print(f"It is predicted from a probability of {results.threshold:.3g} up, as chosen on validation.")
    if len(results.by_component_size) > 1:
        metric = "rmse" if results.task == "regression" else "accuracy"
        print(f"\n{'Component size':<16}{'nodes':>10}" + "".join(f"{row:>19}" for row in results.metrics))
        for group in results.by_component_size:
            cells = "".join(f"{figure(group[row], metric):>19}" for row in results.metrics)
            print(f"{group['size']:<16}{group['n_nodes']:>10,}{cells}")
    print("\n" + textwrap.fill(results.verdict, 100, break_on_hyphens=False))
