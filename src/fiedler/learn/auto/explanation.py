"""What `auto` chose and why, in plain words."""

from typing import Any

from ...models.auto import Profile


def explain(
    profile: Profile,
    trials: list[dict[str, Any]],
    metric: str,
    score: float | None,
    n_val: int,
    retrained: bool | None,
    hurried: bool,
) -> str:
    """`score` is None if nothing was compared, and `retrained` is None if no labels were held out."""
    sentences = [_findings(profile)]
    sentences += _choice(profile, trials, metric, score, n_val)
    if retrained is not None:
        then = "the choice was then trained" if retrained else "there was no time to train all of the choice"
        sentences.append(f"Those were held out from the training labels, and {then} on them all.")
    if hurried:
        sentences.append("The time budget cut the search short.")
    return " ".join(sentences)


def _findings(profile: Profile) -> str:
    labels = f"{profile.n_labels:,} of the {profile.n_nodes:,} nodes have a training label"
    if profile.smoothness is None:
        found = "the labelled pairs of neighbours are too few or too uniform to tell whether the graph matters"
    else:
        found = "neighbours often differ" if profile.is_heterophilous else "neighbours tend to be alike"
        found += f" ({profile.smoothness:.2f}, where 0 is chance and 1 is always alike)"
    return f"{labels}, and {found}."


def _choice(profile: Profile, trials: list[dict[str, Any]], metric: str, score: float | None, n_val: int) -> list[str]:
    if score is None:
        return [f"There are too few labels to compare models or to calibrate, so it used {trials[0]['description']}."]

    def figure(value: float) -> str:
        return (
            f"{value:.1%}"
            if metric == "accuracy"
            else f"{metric.replace('_', ' ').replace('r2', 'R squared')} {value:.3f}"
        )

    def listed(some: list[dict[str, Any]]) -> str:
        seeds = {one["description"]: f", {one['seeds']} seeds" * (one["seeds"] > 1) for one in some}
        shares = {one["description"]: f", weight {one['weight']:.2f}" * (0 < one["weight"] < 1) for one in some}
        return "; ".join(
            f"{(name := one['description'])} ({figure(one['score'])}{seeds[name]}{shares[name]})" for one in some
        )

    chosen = sorted((trial for trial in trials if trial["weight"]), key=lambda trial: -trial["weight"])
    others = [trial for trial in trials if not trial["weight"]]
    n_dropped = sum(trial["dropped"] for trial in others)
    verb, measure = "chose" if len(chosen) == 1 else "averages", "log-loss" if profile.n_classes else "loss"
    sentences = [f"It {verb} {listed(chosen)}."]
    if others:
        early = f", and stopped {n_dropped} of them early" if n_dropped else ""
        sentences.append(f"It also tried {listed(others)}{early}.")
    judged = f"It judged by the {measure}" if len(trials) > 1 else "It tried nothing else, and checked that"
    return [
        *sentences,
        f"{judged} on the {n_val:,} validation node{'s' * (n_val > 1)}, where it scores {figure(score)}.",
    ]
