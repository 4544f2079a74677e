"""The verdict on the graph, the advice, and what drove a prediction. benchmarks/verdict.py has the long count."""

import json

import numpy as np
import pytest

import fiedler as fd
from benchmarks.verdict import KINDS, assessed, random_case, ring_case
from fiedler.learn.evaluation import wording
from fiedler.learn.evaluation.assessment import _better_baselines
from fiedler.learn.evaluation.results import Gain, Results


def test_random_edges_seldom_seem_to_help():
    """An interval of 95% errs on this side once in 40 times."""
    results = [assessed(random_case(seed), seed, "trees") for seed in range(2 * len(KINDS))]
    assert sum(one.graph_helps is True for one in results) <= 1
    assert all(-0.5 < one.graph_gain.low <= one.graph_gain.mean <= one.graph_gain.high < 0.5 for one in results)


def test_auto_finds_a_planted_ring_and_is_not_told_to_try_models():
    results = assessed(ring_case(0), 0, max_epochs=60)
    assert results.graph_helps is True
    assert results.verdict.startswith("The graph helps")
    assert results.graph_gain.base + results.graph_gain.high <= 1 + 1e-9
    assert results.drivers["own columns"] < 0.25
    assert not any(word in step for step in results.next_steps for word in ("auto", "gcn", "mlp"))
    assert json.loads(json.dumps(results.to_dict(), allow_nan=False))["next_steps"] == results.next_steps


def test_five_of_a_rare_class_can_show_a_gain():
    guesses = np.where(np.arange(120) < 5, 3.2, 0.04)
    assert Gain.of(guesses * np.resize([0.1, 0.2, 0.5, 1, 0.3], 120), guesses, guesses).is_real


def test_label_propagation_is_compared_with_a_guess_and_never_with_itself(planted):
    results = assessed(planted, 0, "label-propagation")
    assert (results.graph_helps, results.graph_gain.base) == (True, 0)
    assert '"label propagation"' not in results.summary


@pytest.mark.parametrize("ratio", [1 / 6, 6])
def test_a_difference_between_two_tiny_losses_is_none(ratio):
    others = np.linspace(0.0005, 0.0015, 100)
    gain = Gain.of(ratio * others, others, np.full(100, 0.5))
    assert gain.is_real is False
    assert (gain.mean, gain.base) == pytest.approx(((1 - ratio) * 0.002, 0.998))


def test_the_verdict_has_both_scores_and_the_interval():
    results = Results("gcn", "regression", "node", "test", 40, graph_gain=Gain(0.05, -0.02, 0.12, 0.5))
    text = wording.graph_finding(results, "gcn")
    assert text.startswith("The data cannot tell whether the graph helps: gcn gets 55.0 points with the edges")
    assert "against 50.0 without. That is a change of +5.0 (95% interval: -2.0 to +12.0)." in text


def test_a_good_ranking_does_not_hide_a_loss_to_the_mean():
    scores = {"gcn": {"spearman": 0.5, "r2": -1.0}, "mean": {"spearman": 0.0, "r2": 0.0}}
    beaten_by = _better_baselines("gcn", "mean", "spearman", scores, {})
    assert wording.defeat("gcn", beaten_by) == 'gcn loses to the "mean" baseline, by R squared.'


def test_a_rare_class_is_explained_by_its_own_probability():
    data = random_case(1)
    model = fd.NodeClassifier("mlp", random_state=0).fit(data)
    chances = model.predict_proba(data)[:, 1]
    node = np.flatnonzero((chances >= 0.5) != model.predict(data))[0]  # The threshold overrules the likelier class.
    why = model.explain(data, node)
    assert why.output == pytest.approx(chances[node] if why.prediction else 1 - chances[node], abs=1e-5)
    assert why.usual + sum(why.contributions.values()) == pytest.approx(why.output)
    assert why.contributions["neighbours' columns"] == pytest.approx(0, abs=1e-6)
