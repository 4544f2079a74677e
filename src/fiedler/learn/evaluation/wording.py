"""An assessment in words, the same for the terminal and the report."""

import numpy as np

from .results import GUESSES, WITHOUT, Results

# Any other metric is called as its task calls it, with spaces.
SPELLINGS = {"r2": "R squared", "rmse": "RMSE", "mae": "MAE", "roc_auc": "ROC-AUC", "spearman": "Spearman correlation"}
SHARES = "accuracy", "precision", "recall", "precision_at_k", "micro_f1", "macro_f1"
LOSSES = {"classification": "log-loss", "multilabel": "log-loss", "regression": "squared error"}
FINDINGS = {
    True: "The graph helps",
    False: "The graph does not help",
    None: "The data cannot tell whether the graph helps",
}
# The baselines that are the model itself.
TWINS = {("label-propagation", "node"): "label propagation", ("gcn", "graph"): "flat gcn"}
TWINS |= {("mlp", unit): WITHOUT for unit in ("node", "graph", "sample")}
FEW_SCORED = 100
# Features that alone have this much skill may hold the label.
SUSPECT = 0.98


def spelled(metric: str) -> str:
    return SPELLINGS.get(metric, metric.replace("_f1", "-F1").replace("_", " "))


def figure(value: float | None, metric: str) -> str:
    if value is None or not np.isfinite(value):
        return "n/a"
    if metric in ("rmse", "mae"):
        return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"
    return f"{value:.1%}" if metric in SHARES else f"{value:.1f}" if metric.startswith("lift") else f"{value:z.3f}"


def summary(results: Results) -> str:
    metric = results.headline
    scores = {row: own.get(metric, -np.inf) for row, own in results.metrics.items()}
    scores.pop(TWINS.get((results.model, results.unit), ""), None)
    score, best = scores.pop(results.model), max(scores, key=scores.__getitem__)
    subject = f'For the rare class "{results.rare_class}", ' if results.rare_class else ""
    doubt = ": ahead, but not clearly better" * (scores[best] > score and best not in results.beaten_by)
    return (
        f"{subject}{results.model} has {spelled(metric)} {figure(score, metric)} on {_counted(results)}. "
        f'The best baseline, "{best}", has {figure(scores[best], metric)}{doubt}.'
    )


def defeat(name: str, beaten_by: dict[str, str]) -> str:
    """`beaten_by` has the metric by which each of those baselines is ahead."""
    losses = ", and ".join(f'to the "{row}" baseline, by {spelled(metric)}' for row, metric in beaten_by.items())
    return losses and f"{name} loses {losses}."


def graph_finding(results: Results, user: str | None) -> str:
    """`user` is the model that was given the edges."""
    if (gain := results.graph_gain) is None:
        return "Nothing was trained both with and without the graph, to show if it helps."
    base, change = round(100 * gain.base, 1), round(100 * gain.mean, 1)
    interval = f" (95% interval: {100 * gain.low:+z.1f} to {100 * gain.high:+z.1f})" * (results.n_scored > 1)
    loss = LOSSES.get(results.task, "loss") + " of about the logarithms" * (results.headline == "spearman")
    return (
        f"{FINDINGS[results.graph_helps]}: {user} gets {base + change:z.1f} points with the edges, against {base:z.1f} "
        f"without. That is a change of {change:+z.1f}{interval}. "
        f"The points measure the {loss}: guessing gets 0, and perfect predictions 100."
    )


def next_steps(results: Results, can_try_auto: bool) -> list[str]:
    """Only a model that the user chose gets advice on models, since auto has compared them already."""
    units, gain, steps = f"{results.unit}s", results.graph_gain, []
    if set(results.beaten_by) & set(GUESSES):
        steps += [
            f"Do not use these predictions. Check the labels, add columns that bear on them, or label more {units}."
        ]
    elif results.beaten_by and results.model == "auto":
        steps += [f"Label more {units}. auto has already compared the models, and needs more to choose well."]
    elif results.beaten_by:
        steps += [f'Prefer the "{results.beaten_by[0]}" baseline to this model.']
    else:
        steps += _uses(results)
    if can_try_auto and results.model != "auto":
        steps += ["Try the default model, auto, which compares several and averages the best."]
    if gain and gain.base > SUSPECT and WITHOUT in results.metrics:
        steps += ["The features alone are almost perfect. If a column gives the label away, leave it out (--ignore)."]
    elif results.graph_helps is False:
        steps += ["These edges add little or nothing here. Look for other columns, or another kind of edge."]
    elif results.graph_helps and results.model == "mlp":
        steps += ["mlp ignores the edges, so a model that uses them may do better."]
    elif results.graph_helps:
        steps += [f"When you score new {units}, give their edges too." if results.unit == "node" else "Keep the edges."]
    elif gain:
        steps += [f"To settle whether the edges matter, test on more {units}. Four times as many halve the interval."]
    if results.split != "test":
        steps += [f"Hold out some test {units}. The validation {units} guided training, so these scores flatter it."]
    elif results.n_scored < FEW_SCORED:
        steps += [f"With {_counted(results)} the scores are rough. fd.cross_validate gives steadier ones."]
    return steps


def _uses(results: Results) -> list[str]:
    """What the predictions are good for, in the terms of the task."""
    own, units = results.metrics[results.model], f"{results.unit}s"
    if results.rare_class and "recall" in own:
        return [
            f'Review the {units} in order of their probability of "{results.rare_class}". Flagging those from '
            f"{results.threshold:.3g} up finds {own['recall']:.0%} of the class, "
            f"and {own['precision']:.0%} of the flags are right."
        ]
    if results.by_label:
        return [
            f"Check the scores of the labels that matter to you. Each is predicted from a probability of "
            f"{results.threshold:.3g} up; for fewer false alarms, use a higher threshold."
        ]
    if results.true_and_predicted:
        typical = figure(float(np.median(abs(np.subtract(*results.true_and_predicted)))), "mae")
        ranking = f" Trust the order of the {units} more than the largest values." * (results.headline == "spearman")
        return [f"Allow for the error: half of the predictions are within {typical} of the true value.{ranking}"]
    if results.confusion is not None and (wrong := results.confusion * ~np.eye(len(results.classes), dtype=bool)).any():
        true, taken = (results.classes[place] for place in np.unravel_index(wrong.argmax(), wrong.shape))
        return [
            f'Check the least confident predictions first. The commonest mistake is to take "{true}" for "{taken}".'
        ]
    return []


def _counted(results: Results) -> str:
    split = "test" if results.split == "test" else "validation"
    return f"{results.n_scored:,} {split} {results.unit}{'s' * (results.n_scored != 1)}"
