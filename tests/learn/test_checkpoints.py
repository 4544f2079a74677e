import subprocess
import sys
import time

import numpy as np
import pytest

import fiedler as fd
from fiedler.learn.training.loop import Trainer


class Crash(Exception):
    pass


def count_epochs(monkeypatch, crash_at=None):
    done, epoch = [], Trainer._epoch

    def counted(*arguments):
        if len(done) == crash_at:
            raise Crash
        done.append(1)
        return epoch(*arguments)

    monkeypatch.setattr(Trainer, "_epoch", counted)
    return done


@pytest.mark.parametrize(
    ("name", "settings", "crash_at"),
    [
        ("gcn", {"max_epochs": 20, "lr_decay": 0.9}, 7),
        ("gat", {"max_epochs": 60, "patience": 5, "lr": 0.3}, 4),
        ("gmnn", {"max_epochs": 6}, 8),
        ("gmnn", {"max_epochs": 6}, 15),
        ("auto", {"max_epochs": 55, "hidden": 8, "max_models": 3}, -20),
    ],
)
def test_a_resumed_fit_does_only_the_rest_and_ends_the_same(planted, tmp_path, monkeypatch, name, settings, crash_at):
    def fit(crash_at=None, **saving):
        monkeypatch.undo()
        done = count_epochs(monkeypatch, crash_at)
        return fd.NodeClassifier(name, random_state=1, **settings).fit(planted, **saving), len(done)

    whole, total = fit()
    crash_at %= total
    with pytest.raises(Crash):
        fit(crash_at, checkpoint=tmp_path, checkpoint_every=0)
    for expected in (total - crash_at, 0):
        resumed, epochs = fit(checkpoint=tmp_path)
        assert (epochs, resumed.history_) == (expected, whole.history_)
        np.testing.assert_array_equal(resumed.predict_proba(planted), whole.predict_proba(planted))


def test_mini_batches_resume_in_the_same_order(rng, tmp_path, monkeypatch):
    X, y = rng.normal(size=(40, 9)), np.arange(40) % 2
    model = fd.SignalClassifier("chebnet", fd.generators.ring(9), K=2, max_epochs=5, dense=8, random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    count_epochs(monkeypatch, 3)
    with pytest.raises(Crash):
        model.fit(X, y, checkpoint=tmp_path, checkpoint_every=0)
    monkeypatch.undo()
    np.testing.assert_array_equal(model.fit(X, y, checkpoint=tmp_path).predict_proba(X), expected)


def test_another_job_and_a_damaged_file_are_refused(planted, tmp_path):
    def fit(data=planted, **settings):
        fd.NodeClassifier("gcn", **{"random_state": 0, "max_epochs": 2} | settings).fit(data, checkpoint=tmp_path)

    fit()
    others = {
        "settings": {"lr": 0.1},
        "seed": {"random_state": 1},
        "labels": {"data": planted.with_splits(planted.train[1:], planted.val)},
        "data": {"data": fd.NodeData(planted.graph, planted.features[::-1], planted.labels, **planted.splits)},
    }
    for name, change in others.items():
        with pytest.raises(ValueError, match=f"differs in its {name}"):
            fit(**change)
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    for damaged in (content[:-9], content[:-6000] + bytes([content[-6000] ^ 1]) + content[-5999:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            fit()


def test_a_killed_command_resumes_to_the_same_predictions(tmp_path):
    def command(out, *more):
        line = "-m fiedler train digits --model gcn --max-epochs 400 --set early_stopping=false --out"
        return [sys.executable, *line.split(), tmp_path / out, *more]

    saving = "--checkpoint", tmp_path / "saved", "--checkpoint-every", "0"
    with subprocess.Popen(command("resumed", *saving)) as job:
        while not (tmp_path / "saved" / "seed-0" / "stage-1.safetensors").exists() and job.poll() is None:
            time.sleep(0.01)
        time.sleep(0.1)
        job.kill()
    assert not (tmp_path / "resumed" / "predictions.csv").exists()
    subprocess.run(command("resumed", *saving[:2]), check=True)
    expected = fd.NodeClassifier("gcn", random_state=0, max_epochs=400, early_stopping=False)
    data = fd.datasets.load("digits")
    resumed = fd.load_model(tmp_path / "resumed" / "model.fiedler")
    np.testing.assert_array_equal(resumed.predict_proba(data), expected.fit(data).refit(data).predict_proba(data))
