"""Scores as text for a terminal. This imports PyTorch, so commands import it late."""

import textwrap

from ..learn import Evaluation, Results
from ..learn.evaluation.wording import figure, spelled

# Those that fit a terminal, of the many that a rare class has.
MAX_COLUMNS = 5


def describe_score(result: Evaluation) -> str:
    (mean, std), runs = result.summary("test", result.headline).values(), len(result.runs)
    if runs == 1 or mean is None:
        return figure(mean, result.headline)
    return f"{figure(mean, result.headline)} ± {figure(std, result.headline).rstrip('%')} over {runs} runs"


def print_results(evaluation: Evaluation, results: Results, source: str) -> None:
    """The result and what to do come first, and the last line repeats the score, over all the runs."""
    print()
    if len(evaluation.runs) > 1:
        why = f", which did best on the validation {results.unit}s" * bool(evaluation.runs[0].val)
        print(f"With seed {evaluation.best.random_state}{why}:")
    for text in filter(None, [results.defeat, results.summary, results.graph_finding]):
        _paragraph(text)
    if results.next_steps:
        print("\nWhat to do next")
    for step in results.next_steps:
        _paragraph(f"- {step}", indent="  ")
    if results.metrics:
        _print_scores(results)
    if results.explanation:
        print()
        _paragraph(results.explanation)
    metric = evaluation.headline
    runs = [
        [
            str(run.seed),
            str(run.epochs),
            f"{run.seconds:.2f}",
            *(figure(own.get(metric), metric) for own in (run.val, run.test)),
        ]
        for run in evaluation.runs
    ]
    _table(["Seed", "epochs", "seconds", "validation", "test"], runs)
    print(f"\n{evaluation.model} on {source}: test {spelled(metric)} {describe_score(evaluation)}")


def _print_scores(results: Results) -> None:
    names = results.metric_names[:MAX_COLUMNS]
    _table(
        [f"On {results.n_scored:,} {results.split} {results.unit}s", *map(spelled, names)],
        [[row, *(figure(own.get(name), name) for name in names)] for row, own in results.metrics.items()],
    )
    if results.top:
        names = ["precision", "recall", "lift"]
        rows = [[f"top {top['k']:,}", *(figure(top[name], name) for name in names)] for top in results.top]
        _table([f'Likeliest "{results.rare_class}"', *names], rows)
    if len(results.by_component_size) > 1:
        metric = results.size_metric
        rows = [
            [group["size"], f"{group['n_nodes']:,}", *(figure(group[row], metric) for row in results.metrics)]
            for group in results.by_component_size
        ]
        _table([f"Component size, by {spelled(metric)}", "nodes", *results.metrics], rows)


def _paragraph(text: str, indent: str = "") -> None:
    print(textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False))


def _table(header: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for first, *cells in [header, *rows]:
        print(first.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="   ")
