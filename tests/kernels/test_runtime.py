"""Threads, forks, caches and other processors. Most of these need a process of their own."""

import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
import scipy.sparse
import torch

import fiedler as fd
from fiedler.kernels import cores, runtime
from tests.support import python, run_code

# Large enough to run on several threads.
STEP = """
import numpy as np, scipy.sparse, fiedler as fd
matrix = scipy.sparse.random_array((3000, 3000), density=0.07, format="csr", rng=0)
operator, x = fd.Operator.from_matrix(matrix), np.random.default_rng(0).random((3000, 8))
def step():
    return bool(np.allclose(operator.step(x), matrix @ x))
"""
needs_threads = pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")


def test_importing_is_light():
    code = "import sys, fiedler.cli; print([m for m in ('torch', 'numba', 'numpy') if m in sys.modules])"
    assert run_code(code) == "[]"
    assert run_code(STEP + "import sys; print(step(), 'torch' in sys.modules)") == "True False"


def test_shares_balance_a_hub_against_many_short_rows():
    indptr = np.concatenate([[0], 50_000 + np.arange(10_001)])

    @numba.njit
    def shares(indptr):
        return runtime.share(indptr, 0, 2), runtime.share(indptr, 1, 2)

    assert shares(indptr) == ((0, 1), (1, 10_001))


@needs_threads
@pytest.mark.parametrize(
    ("prelude", "environment"),
    [
        ("import torch; torch.set_num_threads(1)", {}),
        ("", {"OMP_NUM_THREADS": "1"}),
        ("", {"NUMBA_NUM_THREADS": "1"}),
    ],
)
def test_one_thread_means_no_pool(prelude, environment):
    started = "import numba.np.ufunc.parallel as pool; print(step(), pool._is_initialized)"
    assert run_code(prelude + STEP + started, **environment) == "True False"


@needs_threads
def test_thread_counts_are_left_as_they_were():
    code = "import torch, numba; torch.set_num_threads(2)" + STEP
    code += "print(step(), numba.threading_layer() != '', torch.get_num_threads(), numba.get_num_threads())"
    assert run_code(code, NUMBA_NUM_THREADS="3") == "True True 2 3"


@needs_threads
def test_results_do_not_depend_on_the_thread_count(rng):
    graph = fd.Graph.from_edges(*rng.integers(60_000, size=(2, 240_000)), nodes=np.arange(60_000))
    layer, x = fd.nn.GCNConv(40, 16, bias=False), torch.randn(60_000, 40)
    before, gradients = torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            gradients += torch.autograd.grad(layer(x, graph), layer.lin.weight, x[:, :16])
    finally:
        torch.set_num_threads(before)
    assert torch.equal(*gradients)


def test_python_threads_can_share_an_operator(rng):
    matrix = scipy.sparse.random_array((3000, 3000), density=0.02, format="csr", rng=rng)
    operator, blocks = fd.Operator.from_matrix(matrix), rng.random((16, 3000, 8))
    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_allclose(list(threads.map(operator.step, blocks)), [matrix @ x for x in blocks])


def test_the_fallback_pool_survives_python_threads():
    code = "from concurrent.futures import ThreadPoolExecutor as T; print(all(T(4).map(lambda _: step(), range(60))))"
    assert run_code(STEP + code, NUMBA_THREADING_LAYER="workqueue") == "True"


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_forked_data_loader_workers_survive():
    code = """
import torch
assert step()
def collate(_):
    torch.set_num_threads(2)
    return step()
print(list(torch.utils.data.DataLoader(range(2), num_workers=2, collate_fn=collate, multiprocessing_context="fork")))
"""
    assert run_code(STEP + code) == "[True, True]"


def test_kernels_compile_once(tmp_path):
    code = STEP + "step(); from fiedler.kernels.sparse import _step\n"
    code += "print([sum(kernel.stats.cache_hits.values()) for kernel in _step._variants.values()])"
    assert [run_code(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)] == ["[0]", "[1]"]


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    # Files in the place of the folders block even the superuser, whom permissions do not.
    shutil.copytree(Path(fd.__file__).parent, tmp_path / "fiedler", ignore=shutil.ignore_patterns("__pycache__"))
    blocked = tmp_path / "fiedler" / "kernels" / "__pycache__"
    blocked.touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    output = run_code(STEP + "print(step(), fd.__file__)", PYTHONPATH=str(tmp_path), **folders)
    assert output == f"True {tmp_path / 'fiedler' / '__init__.py'}"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for older x86 processors")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx,+avx2,+fma"), ("x86-64", "")])
def test_other_processors(cpu, features):
    tests = Path(__file__).parent.parent
    chosen = "(step_matches and (135 or 3-)) or 23-135 or (gat_matches and odd)"
    chosen += " or (numba and (activations or adam or (entropy and float64)))"
    files = [
        str(tests / name)
        for name in ("kernels/test_products.py", "kernels/test_conformance.py", "nn/test_against_pyg.py")
    ]
    result = python("-m", "pytest", "-q", "-k", chosen, *files, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features)
    assert result.returncode == 0, result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs mprotect")
def test_nothing_past_the_end_of_a_block_is_touched():
    code = """
import ctypes, mmap, numpy as np, fiedler as fd
from fiedler.kernels import dense, dropout
def at_the_edge(rows, width):
    memory = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + mmap.PAGESIZE), mmap.PAGESIZE, 0) == 0
    return memory[mmap.PAGESIZE - 4 * rows * width : mmap.PAGESIZE].view(np.float32).reshape(rows, width)
operator = fd.Operator.from_matrix(np.ones((5, 5), np.float32))
for width in (3, 7, 17, 135):
    x, out = at_the_edge(5, width), at_the_edge(5, width)
    x[:] = 1
    assert (operator.step(x, b=1, out=out) == 6).all()
    assert (dense.product(at_the_edge(5, 5), x, x, out) == 1).all()
    assert (dense.transposed_product(x, out) == 5).all()
    assert (dropout.activate(x, dropout.RELU, dropout.Mask()) == 1).all()
print("intact")
"""
    assert run_code(code) == "intact"


def test_a_damaged_cache_is_compiled_again(tmp_path):
    for suffix in (".nbc", ".nbi", None):
        assert run_code(STEP + "print(step())", NUMBA_CACHE_DIR=str(tmp_path)) == "True"
        for path in tmp_path.rglob(f"*{suffix}"):
            path.write_bytes(path.read_bytes()[:100])


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_child_can_fit_after_its_parent_has_used_threads():
    code = """
import multiprocessing, torch, fiedler as fd
def fit(_):
    data = fd.NodeData(fd.generators.grid(150, 150), torch.ones(22500, 40).exp().numpy(), [0, 1] * 11250, [0, 1])
    return fd.NodeClassifier("gcn", max_epochs=2).fit(data).predict_proba(data).shape
torch.randn(10**6).exp()
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map_async(fit, [0]).get(100) == [fit(0)], end=" ")
"""
    assert run_code(code, OMP_NUM_THREADS="2", NUMBA_NUM_THREADS="2") == "True True"


def test_a_fit_gives_pytorch_its_threads_back(planted):
    before, seen = torch.get_num_threads(), []
    asked = cores.requested_threads()
    model = fd.NodeClassifier("gcn", max_epochs=1)
    model.fit(planted, lambda _: seen.append((torch.get_num_threads(), cores.requested_threads())))
    assert (seen, torch.get_num_threads()) == ([(1, asked)], before)
