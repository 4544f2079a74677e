"""A program that turns the .mat file on its input into an .npz file on its output.

SciPy's reader can crash on a damaged file, so it gets a process of its own. The argument is the most values to read.
"""

import contextlib
import io
import json
import math
import sys
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse


def convert(file: io.BytesIO, most: int) -> dict[str, Any]:
    """`claims` has the shape of each variable and whether it is sparse. The others are read only if all fit."""
    claims = []
    with contextlib.suppress(TypeError):  # Raised for MATLAB's own objects, which have no shape.
        # A sparse matrix of truth values is listed as logical.
        claims = [([*map(int, shape)], kind in ("sparse", "logical")) for _, shape, kind in scipy.io.whosmat(file)]
    arrays: dict[str, Any] = {"claims": json.dumps(claims)}
    if any((max(shape) if is_sparse else math.prod(shape)) > most for shape, is_sparse in claims):
        return arrays
    variables = scipy.io.loadmat(file, spmatrix=False)
    if (problem := variables.get("Problem")) is not None:  # How SuiteSparse wraps its matrices.
        variables = {name: problem[name][0, 0] for name in problem.dtype.names}
    for name, value in variables.items():
        if getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biufc":
            if scipy.sparse.issparse(value) and value.format == "csc":
                value.check_format(full_check=True)
            entries = scipy.sparse.coo_array(value.astype(value.dtype.newbyteorder("=")))
            arrays |= {f"{name} {part}": getattr(entries, part) for part in ("data", "coords", "shape")}
    return arrays


if __name__ == "__main__":
    np.savez(content := io.BytesIO(), **convert(io.BytesIO(sys.stdin.buffer.read()), int(sys.argv[1])))
    sys.stdout.buffer.write(content.getvalue())
