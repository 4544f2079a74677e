"""Damaged stores, and conversions that die."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fiedler as fd
from fiedler.scale.store import folder
from fiedler.spectral import memory

FORMAT_1 = Path(__file__).with_name("store_format_1")


def command(*arguments, setup="pass"):
    code = f"import os, resource, sys; {setup}; from fiedler.cli import main; main()"
    return [sys.executable, "-c", code, *map(str, arguments)]


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "store")


def array_file(store, name):
    return next(store.glob(f"*/{name}.npy"))


def reseal(store, **changes):
    """Make every size and checksum agree with what is there."""
    manifest = json.loads((store / folder.MANIFEST).read_text())
    del manifest["crc32"]
    manifest["files"] = {
        file.name: {"bytes": file.stat().st_size, "crc32": folder._crc32(file)} for file in store.glob("*/*.npy")
    }
    manifest |= changes
    (store / folder.MANIFEST).write_text(json.dumps(manifest | {"crc32": folder.manifest_crc32(manifest)}))


def assert_refused(store, **options):
    with pytest.raises(ValueError, match="damaged, or from a later release"):
        fd.open_store(store, **options)


def test_format_1_opens(store):
    """Never regenerate this store."""
    reseal(store)
    for opened in map(fd.open_store, (FORMAT_1, store)):
        assert opened.graph.nodes.tolist() == ["ann", "bob", "cy", "d\u00e9e"]
        assert opened.graph.degrees.tolist() == [2, 2.5, 0.5, 0]
        assert opened.graph.changes.describe() == ["dropped 1 self-loop listing"]
        assert opened.features.ravel().tolist() == [-1, 1, -1, 1]
        assert opened.encoder.columns == ["age"]
        assert (opened.labels.tolist(), opened.class_names, opened.label_name) == ([0, 1, 0, -1], ("A", "B"), "team")
        assert [rows.tolist() for rows in opened.splits.values()] == [[0, 1], [], [2]]


def test_any_flipped_cut_or_missing_file_is_refused(store):
    rng = np.random.default_rng(0)
    for file in [*store.glob("*/*.npy"), store / folder.MANIFEST]:
        whole = file.read_bytes()
        for place in rng.integers(len(whole), size=12):
            file.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
            assert_refused(store)
            file.write_bytes(whole[:place])
            assert_refused(store)
        if file.suffix == ".npy":
            file.unlink()
            assert_refused(store)
        file.write_bytes(whole)


def test_swapped_files_are_refused(store):
    shutil.copy(array_file(store, "indptr"), array_file(store, "id_starts"))
    assert_refused(store)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("indices", 1, 4),
        ("indices", 0, -1),
        ("indptr", 1, 99),
        ("indptr", 0, -1),
        ("indptr", 4, 5),
        ("id_starts", 1, 10**9),
        ("id_starts", 0, -5),
        ("id_bytes", 0, 255),
        ("weights", 0, np.nan),
        ("labels", 0, 2),
        ("splits", 3, 1),
        ("splits", 0, 9),
    ],
)
def test_bad_values_under_good_checksums_are_refused(store, name, place, value):
    array = np.load(file := array_file(store, name))
    array[place] = value
    np.save(file, array)
    reseal(store)
    assert_refused(store, checksums=False)


def test_bad_headers_under_good_checksums_are_refused_or_harmless(store):
    rng, file = np.random.default_rng(0), array_file(store, "indices")
    whole = file.read_bytes()
    for place in range(70):
        file.write_bytes(whole[:place] + bytes([rng.choice(list(b"(9'{\0,"))]) + whole[place + 1 :])
        reseal(store)
        try:
            assert fd.open_store(store).graph.indices.tolist() == [1, 0, 2, 1]
        except ValueError:
            assert_refused(store)


@pytest.mark.parametrize(
    "changes",
    [
        {"format": 2},
        {"n_nodes": 5},
        {"n_edges": 10**15},
        {"n_features": 2},
        {"n_features": -1},
        {"folder": "../store"},
        {"changes": {"merged": "x"}},
        {"class_names": ["A"]},
        {"task": "other"},
        {"encoder": {}},
        {"shares": [2, 2]},
        {"files": []},
        {"ids_are_numbers": True},
    ],
)
def test_an_edited_manifest_is_refused(store, changes):
    reseal(store, **changes)
    assert_refused(store)


def test_other_folders_and_files_are_left_alone(tmp_path):
    (mine := tmp_path / "mine.txt").write_text("1 2")
    for out in (tmp_path, mine):
        with pytest.raises(ValueError, match="not a store or an empty folder"):
            fd.convert(mine, out)
    assert list(tmp_path.iterdir()) == [mine]


@pytest.mark.parametrize("is_new", [True, False])
def test_a_killed_conversion(store, tmp_path, is_new):
    (edges := tmp_path / "edges.csv").write_text("1,2\n2,3\n")
    out, signal = tmp_path / "new" if is_new else store, tmp_path / "about to commit"
    stall = f"import time; os.replace = lambda *paths, old=os.replace: (open({str(signal)!r}, 'w'), time.sleep(60))"
    stall += f" if str(paths[1]).endswith({folder.MANIFEST!r}) else old(*paths)"
    with subprocess.Popen(command("convert", edges, "--out", out, setup=stall)) as process:
        try:
            while not signal.exists():
                assert process.poll() is None
                time.sleep(0.02)
            with pytest.raises(ValueError, match="another conversion"):
                fd.convert(edges, out)
        finally:
            process.kill()
    if is_new:
        with pytest.raises(ValueError, match="did not finish"):
            fd.open_store(out)
    else:
        assert fd.open_store(out).graph.n_nodes == 4
    assert fd.convert(edges, out).graph.n_nodes == 3
    assert len(os.listdir(out)) == 2


@pytest.mark.parametrize("stage", ["edges", "features"])
def test_a_full_disk(store, tmp_path, stage):
    n_edges, before = 200_000 if stage == "edges" else 99, sorted(store.rglob("*"))
    (tmp_path / "edges.csv").write_text("".join(f"{row % 99},{row % 99 + 1}\n" for row in range(n_edges)))
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(100, 4000)))
    full = "resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))"
    arguments = command("convert", "edges.csv", "--features", "x.npy", "--out", "store", setup=full)
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: store: File too large.\n")
    assert sorted(store.rglob("*")) == before
    assert fd.open_store(store).graph.n_nodes == 4


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts mappings against these limits.")
def test_blocks_on_disk_are_outside_the_data_limit_and_a_full_disk_is_an_error(tmp_path):
    code = """if True:
        import resource, numpy as np, psutil, pytest
        from fiedler.kernels.blocks import allocate, on_disk
        from fiedler.spectral.memory import check_memory
        limit = psutil.Process().memory_info().data + 2**25
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        pytest.raises(MemoryError, check_memory, limit, "It", "")
        pytest.raises(MemoryError, allocate, 2**20, 32, np.dtype("f4"))
        with on_disk("."):
            allocate(2**20, 32, np.dtype("f4"))[-1] = 1
            resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
            pytest.raises(OSError, allocate, 2**20, 64, np.dtype("f4")).match("TMPDIR")
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_limits_of_control_groups(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/job\n1:cpu:/\n0::/outer/inner\n",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "5\n",
        "sys/fs/cgroup/outer/inner/memory.max": "max\n",
        "sys/fs/cgroup/outer/memory.max": "7\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory._group_limits(tmp_path) == [5, 7]
