"""Fused Triton kernels in float32, which replace those of `torch_ops` when FIEDLER_CUDA=triton.

Offsets have 64 bits, loads are cast to float32 at once, and every result has one writer, so results repeat.
A pointer that is None removes its term when the kernel is compiled. Widths and strides are compiled in too,
because Triton otherwise uses vector loads only for multiples of 16.
"""
