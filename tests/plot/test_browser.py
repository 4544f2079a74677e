"""The report as a browser shows it."""

import html
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import fiedler as fd
from fiedler.plot.style import PALETTE

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
MARKUP = ["<script>document.body.remove()</script>", '"><marquee>a &amp; b', r"$\frac{$ {{ 7 * 7 }} 图"]

pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")


def browse(page, *options):
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [BROWSER, *FLAGS.split(), *sandbox, f"--user-data-dir={page.parent / 'profile'}", *options, page.as_uri()]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout


def test_markup_in_names_stays_text(tmp_path, results):
    graph = fd.Graph(1 - np.eye(3), nodes=[f"id {text}" for text in MARKUP])
    data = fd.NodeData(graph, None, [0, 1, 2], class_names=[f"label {text}" for text in MARKUP], notes=MARKUP)
    texts = dict.fromkeys(["summary", "defeat", "graph_finding", "explanation", "rare_class"], MARKUP[0])
    scores = {"precision": 0.5, "recall": 0.5}
    vars(results).update(texts, classes=MARKUP, next_steps=MARKUP, threshold=0.2, precision_recall=([1], [1]))
    vars(results).update(model=MARKUP[1], metrics={MARKUP[1]: {"accuracy": 1, MARKUP[0]: 1}}, by_component_size=[])
    results.top.append(scores | {"k": 1, "lift": 2})
    results.by_label.append(scores | {"label": MARKUP[0], "count": 1, "average_precision": 1})
    fd.plot.write_report(tmp_path / "page.html", data, results, title=f"</title>{MARKUP[0]}")
    dom = browse(tmp_path / "page.html", "--dump-dom")
    assert not {"script", "marquee", "link", "a"} & set(re.findall(r"<(\w+)", dom))
    assert set(re.findall(r'src="([^,]*)', dom)) == {"data:image/png;base64"}
    texts = {html.unescape(text) for text in re.findall(">([^<]+)<", dom)}
    assert {prefix + text for prefix in ["id ", "label ", ""] for text in MARKUP} <= texts


@pytest.mark.parametrize("width", [1200, 500])
def test_the_page_shows_the_graph_and_fits_the_window(tmp_path, planted, results, width):
    fd.plot.write_report(tmp_path / "page.html", planted, results, title="long" * 40)
    browse(
        tmp_path / "page.html",
        "--hide-scrollbars",
        f"--screenshot={tmp_path / 'page.png'}",
        f"--window-size={width},4000",
    )
    pixels = imread(tmp_path / "page.png")[..., :3]
    # The third class's colour is in the picture and its legend, and the legend alone has under 100 pixels.
    assert (abs(pixels - to_rgb(PALETTE[2])).max(axis=2) < 0.05).sum() > 400
    assert np.ptp(pixels[:3500, -8:], axis=(0, 1)).max() < 0.01
