import numpy as np
import pytest
import torch

import fiedler as fd
from fiedler.learn.training.loop import Trainer
from fiedler.learn.training.optimizer import Optimizer


@pytest.mark.parametrize("features_in_p", [False, True])
def test_the_stages_pass_on_what_the_paper_says(planted, monkeypatch, features_in_p):
    stages, run = [], Trainer.run

    def watched(trainer, training, *arguments, **keywords):
        run(trainer, training, *arguments, **keywords)
        with torch.no_grad():
            scores = trainer.network(training.features, training.graph) if stages else None
        stages.append((trainer.network, training, scores))

    monkeypatch.setattr(Trainer, "run", watched)
    model = fd.NodeClassifier(
        "gmnn", random_state=0, max_epochs=20, rounds=2, temperature=0, features_in_p=features_in_p
    )
    model.fit(planted)
    (q, _, _), _, (_, _, q_scores), (p, m_step, p_scores), (last, e_step, _) = stages
    known = np.eye(3)[planted.labels[planted.train]]
    drawn, beliefs = np.eye(3)[q_scores.argmax(1)], p_scores.softmax(1).numpy()
    drawn[planted.train] = beliefs[planted.train] = known

    assert q is last is model.network_ is not p
    assert m_step.features.shape == (900, 3 + 60 * features_in_p)
    np.testing.assert_array_equal(m_step.targets.T, drawn)
    np.testing.assert_allclose(e_step.targets.T, beliefs, atol=1e-6)
    assert len(model.history_) == 60
    assert model.score(planted, "val") == pytest.approx(max(record["val_accuracy"] for record in model.history_[40:]))


def test_rmsprop_matches_torch_and_a_snapshot_resumes_exactly(rng):
    ours, theirs = fd.models.GMNN(4, 2), fd.models.GMNN(4, 2)
    theirs.load_state_dict(ours.state_dict())
    optimizer, reference = (
        Optimizer(ours, ours.recipe),
        torch.optim.RMSprop(theirs.parameters(), 0.05, weight_decay=5e-4),
    )
    for step in range(6):
        if step == 3:  # A detour, undone.
            snapshot = optimizer.snapshot(with_moments=True)
            sum(parameter.sum() for parameter in ours.parameters()).backward()
            optimizer.step()
            optimizer.restore(snapshot)
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = other.grad = torch.randn_like(one)
        optimizer.step()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
