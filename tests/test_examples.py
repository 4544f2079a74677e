import re
from pathlib import Path

from tests.support import python

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_graph_beats_the_mean_on_molene(data_folder):
    output = python(EXAMPLES / "molene.py", data_folder / "molene", PYTHONUTF8="1").stdout
    noisy, mean, filtered, mean_fill, harmonic_fill = map(float, re.findall(r"([\d.]+) ±", output))
    assert filtered < min(noisy, mean)
    assert harmonic_fill < mean_fill


def test_wavelets_on_minnesota(data_folder, tmp_path):
    output = python(EXAMPLES / "minnesota.py", data_folder / "formats" / "minnesota.mat", tmp_path / "out.png").stdout
    assert float(re.search(r"error: (\S+)", output)[1]) < 1e-6
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_the_readmes_picture(tmp_path):
    done = python(EXAMPLES / "readme_picture.py", tmp_path / "picture.png")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "picture.png").stat().st_size > 50_000


def test_tuning_chooses_by_the_folds():
    done = python(EXAMPLES / "tuning.py")
    scores = {settings: float(score) for score, settings in re.findall(r"([\d.]+) \+- [\d.]+ +(.*)", done.stdout)}
    chosen, accuracy = re.search(r"Chose (.*)\. Test accuracy: ([\d.]+)", done.stdout).groups()
    assert (len(scores), scores[chosen]) == (4, max(scores.values()))
    assert float(accuracy) > 0.85
