import io
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score, precision_recall_curve

import fiedler as fd
from fiedler.plot import scene
from fiedler.plot.style import UNKNOWN
from tests.support import awkward_graphs, python, run_code

NAMES = [r"$\nonsense{$", "_hidden", "$5 to $9"]


def render(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return figure.axes[0]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().texts]


@pytest.mark.parametrize("name", awkward_graphs())
def test_awkward_graphs_are_drawn_whole(name):
    graph = awkward_graphs()[name]
    for figure in [fd.plot.signal(graph, graph.degrees), fd.plot.components(graph), fd.plot.eigenvectors(graph, [0])]:
        edges, nodes = render(figure).collections
        assert (len(nodes.get_offsets()), len(edges.get_segments())) == (graph.n_nodes, graph.n_edges)


@pytest.mark.parametrize("limit", [1000, 20])
def test_each_value_is_drawn_at_its_own_node(monkeypatch, limit):
    monkeypatch.setattr(scene, "MAX_NODES", limit)
    graph, points = fd.generators.sensor(60)
    figure = Figure()
    ax = figure.subplots()
    assert fd.plot.signal(graph, points[:, 0] - 0.2, points, ax=ax) is figure
    nodes = ax.collections[1]
    np.testing.assert_allclose(nodes.get_array(), nodes.get_offsets()[:, 0] - 0.2)
    assert nodes.norm(0) == pytest.approx(0.5)
    assert [text.get_text() for text in ax.texts] == ["Showing 20 of 60 nodes."] * (limit == 20)


def test_missing_values_are_grey():
    nodes = render(fd.plot.signal(fd.generators.path(3), [1, np.nan, 2])).collections[1]
    assert [to_hex(color) for color in nodes.get_facecolors()].count(UNKNOWN) == 1


def test_names_are_never_formulas():
    ax = render(fd.plot.signal(fd.generators.path(4), [0, 1, 2, -1], classes=NAMES, title=NAMES[0]))
    assert legend_of(ax) == [*NAMES, "unknown"]
    assert legend_of(render(fd.plot.signal(fd.generators.path(3), NAMES))) == sorted(NAMES)
    ax = render(fd.plot.confusion([[3, 1, 0], [0, 0, 0], [0, 0, 2]], NAMES))
    assert [label.get_text() for label in ax.get_xticklabels()] == NAMES
    assert ax.images[0].get_array().tolist() == [[0.75, 0.25, 0], [0, 0, 0], [0, 0, 1]]


def test_rare_classes_share_a_color():
    ax = fd.plot.signal(fd.generators.path(14), [*"abcdefghijklzz"]).axes[0]
    assert legend_of(ax) == [*"abcdefghiz", "3 more"]


def test_the_spectrum_of_an_eigenvector_is_one_spike():
    basis = fd.fourier_basis(fd.generators.path(6))
    [line] = fd.plot.spectrum(basis, basis.eigenvectors[:, 2]).axes[0].lines
    np.testing.assert_allclose(line.get_data(), [basis.eigenvalues, np.eye(6)[2]], atol=1e-12)


def test_the_estimated_density_is_near_the_true_one():
    graph = fd.generators.block_model([350, 350], 0.02, 0.002)
    heights = [bar.get_height() for bar in fd.plot.density(graph).axes[0].patches]
    np.testing.assert_allclose(heights, fd.eigenvalue_density(graph, 21, "normalized", exact=True)[0] / 700, atol=0.01)


def test_responses_cover_the_graphs_spectrum():
    heat, *wavelets = (
        fd.plot.responses([fd.filters.Heat(2), fd.filters.TightFrame(3)], fd.generators.ring(8)).axes[0].lines
    )
    assert heat.get_xdata()[-1] == pytest.approx(4)
    np.testing.assert_allclose(heat.get_ydata(), np.exp(-2 * heat.get_xdata()))
    np.testing.assert_allclose(sum(line.get_ydata() ** 2 for line in wavelets), 1)


@pytest.mark.parametrize("kind", ["sym", None, "shared", "free", "spline"])
def test_learned_responses_are_what_the_layer_does(rng, kind):
    graph = fd.generators.path(9)
    layer = (
        fd.nn.ChebConv(3, 4, 4, kind, False) if kind in ("sym", None) else fd.nn.SpectralConv(3, 4, 6, kind, 5, False)
    )
    for weight in layer.parameters():
        torch.nn.init.normal_(weight)
    basis = fd.fourier_basis(graph, 6, "normalized" if kind else "combinatorial")
    ax = fd.plot.responses(layer, graph).axes[0]
    assert len(ax.lines) == 6
    for line, name in zip(ax.lines, legend_of(ax), strict=True):
        source, target = map(int, name.split()[1::2])
        x = torch.zeros(9, 3)
        x[:, source] = torch.from_numpy(basis.eigenvectors.sum(axis=1))
        gains = basis.transform(layer(x, graph)[:, target].detach().numpy())
        np.testing.assert_allclose(np.interp(basis.eigenvalues, *line.get_data()), gains, atol=2e-3)


def test_training_draws_validation_only_if_there_was_any(results):
    loss, _ = fd.plot.training(results.history).axes
    assert [line.get_ydata()[1] for line in loss.lines] == [0.5, 1]
    alone = fd.plot.training([{"epoch": 1, "train_loss": 1.0, "train_accuracy": 0.5}])
    assert legend_of(alone.axes[1]) == ["training"]


@pytest.mark.parametrize(("key", "labels"), [("r2", ["loss", "R²"]), ("score", ["loss", "score"]), ("loss", ["loss"])])
def test_training_draws_the_score_that_the_history_has(key, labels):
    history = [{"epoch": 1, "train_loss": 2, "val_loss": 3, "penalty": 1, f"train_{key}": 0.5, f"val_{key}": 0.25}]
    axes = fd.plot.training(history).axes
    assert [panel.get_ylabel() for panel in axes] == labels
    assert [line.get_ydata()[0] for line in axes[-1].lines] == [0.5, 0.25]


def test_the_area_under_the_curve_is_the_average_precision(rng):
    scores = rng.normal(is_rare := rng.random(300) < 0.1).round(1)
    curve, chance = render(fd.plot.precision_recall(*precision_recall_curve(is_rare, scores)[:2])).lines
    assert np.trapezoid(*curve.get_path().vertices.T[::-1]) == pytest.approx(average_precision_score(is_rare, scores))
    assert chance.get_ydata()[0] == pytest.approx(is_rare.mean())


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda graph: fd.plot.signal(graph, [1, 2]), "each of the 3 nodes"),
        (lambda graph: fd.plot.signal(graph, [1, 2, 3], np.zeros((3, 3))), "positions"),
        (lambda graph: fd.plot.signal(graph, [0, 1, 2], classes=["a", "b"]), "from -1 to 1"),
        (lambda graph: fd.plot.eigenvectors(graph, [3]), "from 0 to 2"),
        (lambda graph: fd.plot.eigenvectors(graph, ax=Figure().subplots()), "3 axes"),
        (lambda graph: fd.plot.responses(fd.nn.SpectralConv(1, 1, 2)), "only on a graph"),
        (lambda graph: fd.plot.training([]), "empty"),
        (lambda graph: fd.plot.precision_recall([1, 0.5], [1]), "each threshold"),
        (lambda graph: fd.plot.confusion([[1, 2]]), "square"),
    ],
)
def test_mistakes_are_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw(fd.generators.path(3))


def test_plotting_imports_neither_pytorch_nor_pyplot(tmp_path):
    code = f"import sys, fiedler as fd; fd.plot.write_report({str(tmp_path / 'a.html')!r}, fd.generators.ring(5))"
    assert run_code(code + "; print({'torch', 'fiedler.learn', 'matplotlib.pyplot'} & set(sys.modules))") == "set()"


def test_the_articles_figures(data_folder, tmp_path):
    done = python(Path(__file__).parents[2] / "examples" / "article_figures.py", tmp_path)
    assert done.returncode == 0, done.stderr
    assert [path.stat().st_size > 10_000 for path in tmp_path.glob("figure?.png")] == [True] * 8
