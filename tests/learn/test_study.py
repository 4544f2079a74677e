import numpy as np
import pytest
import scipy.stats

import fiedler as fd
from fiedler.learn.evaluation.study import redraw


@pytest.mark.parametrize(("n_test", "shrinks"), [(200, False), (810, True)])
def test_redrawn_splits_are_fair(planted, n_test, shrinks):
    data = planted.with_splits(planted.train, planted.val, planted.test[:n_test])
    inside = fd.components(data.graph) == 0
    for seed in range(10):
        new = data.with_splits(*redraw(data, inside, seed))  # Which checks that they do not overlap.
        assert all(inside[rows].all() for rows in new.splits.values())
        assert not np.isin(new.test, [*data.train, *data.val]).any()
        assert np.ptp(np.bincount(data.labels[new.train])) <= shrinks
        if not shrinks:
            assert [len(rows) for rows in new.splits.values()] == [30, 60, 200]


def test_figures_match_separate_fits_and_scipys_paired_interval(planted):
    data = planted.with_splits(planted.train, planted.val, planted.test[:200])
    result, inside = fd.study(data, "gcn", runs=3, seed=5, max_epochs=30), fd.components(data.graph) == 0
    runs, largest = result.runs["gcn"], fd.largest_component(data)
    model = fd.NodeClassifier("gcn", random_state=6, max_epochs=30).fit(data)
    assert runs["whole"][1] == pytest.approx(model.score(data))
    assert runs["whole_outside"][1] == pytest.approx(model.score(data.with_splits(test=data.test[~inside[data.test]])))
    assert runs["whole_on_article"][1] == pytest.approx(model.score(data.with_splits(test=redraw(data, inside, 6)[2])))
    assert runs["largest_inside"][1] == pytest.approx(model.fit(largest).score(largest))
    gain = result.summary("gcn")["same_test_nodes"]
    expected = scipy.stats.ttest_rel(runs["article"], runs["whole_on_article"]).confidence_interval()
    assert (gain["low"], gain["high"]) == pytest.approx(expected)


def test_a_model_that_ignores_other_components_gains_nothing(planted):
    summary = fd.study(planted, "label-propagation", runs=2).summary("label-propagation")
    assert summary["same_split"]["mean"] == summary["surviving_labels"]["mean"] == 0


def test_bad_use(planted):
    with pytest.raises(ValueError, match="at least 2 runs"):
        fd.study(planted, runs=1)
    with pytest.raises(ValueError, match="needs val nodes"):
        fd.study(planted.with_splits(planted.train, None, planted.test))
