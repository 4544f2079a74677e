"""The Triton kernels without a GPU: run in the interpreter, and compiled for an H100."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
import torch

from fiedler.kernels import dropout
from tests.support import python

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs triton, which is for Linux")
HERE = Path(__file__).parent


def test_conformance_in_the_interpreter():
    fused = "sparse or no_columns or step or attention or hub or autocast or activations or seed or dropout"
    fused += " or cross_entropy or adam"
    result = python(
        "-m", "pytest", "-q", "-k", f"cpu-triton and ({fused})", str(HERE / "test_conformance.py"), TRITON_INTERPRET="1"
    )
    assert result.returncode == 0, result.stdout


def test_kernels_compile_with_no_spills_or_atomics():
    result = python(str(HERE / "compile_for_gpu.py"), TRITON_INTERPRET="0")
    assert result.returncode == 0, result.stderr
    variants = [json.loads(line) for line in result.stdout.splitlines()]
    names = {"_step", "_activate", "_normalize", "_attend", "_mean_gradient", "_attend_backward"}
    names |= {"_sparse", "_cross_entropy", "_update"}
    dense = {"_product", "_weight_gradient", "_input_gradient"}  # Their tiles load by asynchronous copies.
    assert {variant["name"] for variant in variants} == names | dense
    assert {variant["name"] for variant in variants if variant["wide_loads"]} >= names - {"_normalize"}
    assert [v for v in variants if v["stack"] or v["local"] or v["atomics"] or v["reg"] > 160] == []


@pytest.mark.parametrize(
    ("choice", "dtype", "expected"),
    [
        ("triton", torch.bfloat16, "triton_ops"),
        ("triton", torch.float64, "torch_ops"),
        ("", torch.float32, "torch_ops"),
    ],
)
def test_triton_runs_only_on_request(monkeypatch, choice, dtype, expected):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.setenv("FIEDLER_CUDA", choice)
    monkeypatch.setattr("fiedler.kernels.torch_ops.dispatch._find", lambda backend, *_: lambda *_: backend)
    assert dropout.activate(torch.ones(1, dtype=dtype), dropout.RELU, dropout.Mask()) == expected


def test_segments_are_bounded_and_cover_each_entry_once(rng):
    from fiedler.kernels.triton_ops.segments import MAX_LENGTH, _cut

    lengths = rng.permutation([0, 1, 64, 65, 4096, 4097, 300_000, *rng.integers(200, size=50)])
    entries = rng.integers(2**30, size=lengths.sum())
    expected, sums = [part.sum() for part in np.split(entries, lengths.cumsum()[:-1])], np.zeros(len(lengths), int)
    for table, n_partials in _cut(lengths):
        assert table[:, 1].max() <= MAX_LENGTH
        partials = np.zeros(n_partials, int)
        for start, length, row, slot in table:
            (sums if slot < 0 else partials)[row if slot < 0 else slot] += entries[start : start + length].sum()
        entries = partials
    assert sums.tolist() == expected
