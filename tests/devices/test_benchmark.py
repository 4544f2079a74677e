import torch

from benchmarks import epochs, gpu


def rows_of(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("| toy")]


def test_the_benchmark_runs_at_a_toy_size(capsys):
    gpu.main(["--device", "cpu", "--graphs", "toy"])
    *by_model, filters = rows_of(capsys.readouterr().out)
    assert [(row[1], len(row)) for row in by_model] == [(model, len(gpu.EPOCH_HEADER)) for model in gpu.MODELS]
    assert all(cell.endswith("x**)") for cell in [*filters[2:], *by_model[0][4:6]])


def test_it_goes_on_where_the_peer_does_not_fit(capsys, monkeypatch):
    def overflow(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(epochs, "peer_fit", overflow)
    gpu.main(["--device", "cpu", "--graphs", "toy", "--models", "gcn"])
    row, _ = rows_of(capsys.readouterr().out)
    assert (row[2], float(row[4]) > 0) == ("does not fit", True)
