"""Compile the Triton kernels for an H100 without one, and print each variant's use of the card as JSON.

The launchers run as usual, on CPU tensors, so Triton sees the specialisations that it would on the card.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from fiedler.kernels.attention import Inputs
from fiedler.kernels.dropout import ELU, IDENTITY, RELU, Mask
from fiedler.kernels.loss import Targets
from fiedler.kernels.pattern import Pattern


def launch_typical_kernels():
    from fiedler.kernels.triton_ops import adam, attention, dropout, head_dropout, loss, sparse

    star = Pattern.from_entries(np.r_[:80, [0] * 80], np.r_[[0] * 80, :80], (80, 80))[0]
    ring, mask = Pattern(np.arange(81), np.roll(np.arange(80), 1), (80, 80)), Mask.with_rate(0.5, 7)
    for pattern, width, dtype in (star, 64, torch.float32), (ring, 1, torch.float16), (ring, 130, torch.bfloat16):
        x, values = torch.ones(80, width, dtype=dtype), torch.ones(pattern.n_entries)
        sparse.step(pattern, values, x, 2, 3, 4, x, x, x[:1], x[:1])
    sparse.transposed_product(ring, values, torch.ones(80, 7))
    for activation, dtype in (IDENTITY, torch.float32), (RELU, torch.bfloat16), (ELU, torch.float32):
        x = torch.ones(80, 64, dtype=dtype)
        dropout.activate_backward(x, dropout.activate(x, activation, mask), activation, mask)
    dropout.activate(torch.ones(1), RELU, Mask())
    for pattern, heads, channels, extras in (star, 8, 8, False), (ring, 1, 7, True):
        dtype = torch.bfloat16 if extras else torch.float32
        values, scores = torch.ones(80, heads * channels, dtype=dtype), torch.ones(80, heads, dtype=dtype)
        by_entry = torch.ones(pattern.n_entries, heads) if extras else None
        arguments = pattern, Inputs(values, scores, scores, by_entry), 0.2, Mask() if extras else mask
        attention.attend_backward(*arguments, attention.attend(*arguments, extras), values, by_entry)
    x, weight, gradient = torch.ones(80, 128), torch.ones(128, 64), torch.ones(80, 64)
    head_dropout.product(None, x, weight, 8, mask)
    head_dropout.weight_gradient(None, x, gradient, 8, mask)
    head_dropout.input_gradient(None, x, weight, gradient, 8, mask)
    head_dropout.weight_gradient(star, torch.ones(star.n_entries), gradient, 8, mask)
    loss.cross_entropy(gradient, Targets(np.arange(9), np.arange(9), (80, 64)), True)
    for count, rate in (1, 0.1), (torch.ones(()).double(), torch.ones(()).double()):
        adam.update(torch.ones(1, 64), torch.ones(1, 64), torch.ones(2, 64), count, rate, 0.0)


def compiled_variants(launch):
    import triton
    from triton.backends.compiler import GPUTarget

    card = {"get_current_target": lambda: GPUTarget("cuda", 90, 32), "get_current_device": int}
    triton.runtime.driver.set_active(SimpleNamespace(**card, get_current_stream=int))
    run, variants = triton.JITFunction.run, {}

    def compile_only(*arguments, **keywords):
        kernel = run(*arguments, **keywords | {"warmup": True})
        variants[kernel.hash] = kernel

    triton.JITFunction.run = compile_only
    launch()
    with tempfile.TemporaryDirectory() as folder:
        for kernel in variants.values():
            (binary := Path(folder, "kernel.cubin")).write_bytes(kernel.asm["cubin"])
            report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", binary], text=True)
            usage = {name.lower(): int(size) for name, size in re.findall(r"(REG|STACK|LOCAL):(\d+)", report)}
            counts = {"atomics": r"\b(atom|red)\.", "barriers": r"\bbar\.sync", "wide_loads": r"ld\.global\.v4"}
            yield {"name": kernel.name, **usage} | {k: len(re.findall(v, kernel.asm["ptx"])) for k, v in counts.items()}


if __name__ == "__main__":
    for variant in compiled_variants(launch_typical_kernels):
        print(json.dumps(variant))
