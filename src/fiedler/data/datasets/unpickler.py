"""Reads pickles of numeric arrays, CSR matrices and plain containers, and runs no code that they name.

Even NumPy's own classes are not handed to the pickle, because a crafted dtype can make an array treat its
bytes as pointers. Stand-ins collect the state, and the arrays are built from it afterwards.
"""

import io
import pickle
import re
from typing import Any

import numpy as np
import scipy.sparse


class _StandIn:
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Dtype(_StandIn):
    def build(self) -> np.dtype:
        code = f"{self.state[1]}{self.arguments[0]}"
        if not re.fullmatch(r"[<>|=][biuf][1248]", code):
            raise pickle.UnpicklingError(f"it holds an array of {code!r}, not of numbers")
        return np.dtype(code)


class _Array(_StandIn):
    def build(self) -> np.ndarray:
        _, shape, dtype, fortran, content = self.state
        content = content.encode("latin1") if isinstance(content, str) else content
        values = np.frombuffer(content, _Dtype.build(dtype))
        return values.reshape(shape, order="F" if fortran else "C").astype(values.dtype.newbyteorder("="))


class _Matrix(_StandIn):
    def build(self) -> scipy.sparse.csr_array:
        arrays = tuple(_Array.build(self.state[name]) for name in ("data", "indices", "indptr"))
        return scipy.sparse.csr_array(arrays, shape=self.state["_shape"])


# Each name as Python 2 wrote it, and as Python 3 does for files that were saved again.
_ADMITTED: dict[str, Any] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy._core.multiarray._reconstruct": _Array,
    "scipy.sparse.csr.csr_matrix": _Matrix,
    "scipy.sparse._csr.csr_matrix": _Matrix,
    "collections.defaultdict": lambda factory: {},
    "__builtin__.list": _StandIn,
    "builtins.list": _StandIn,
    "_codecs.encode": lambda text, encoding: text,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        admitted = _ADMITTED.get(f"{module}.{name}")
        if admitted is None:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is not an array class")
        # A pickle can set attributes on whatever it is given, so it gets a throwaway.
        if isinstance(admitted, type):
            return type(name, (admitted,), {})
        return lambda *arguments: admitted(*arguments)


def load_arrays(content: bytes) -> Any:
    """The array, matrix or plain container in a pickle. Anything else raises `ValueError`."""
    try:
        result = _Unpickler(io.BytesIO(content), encoding="latin1").load()
        if isinstance(result, _Array):
            return _Array.build(result)
        return _Matrix.build(result) if isinstance(result, _Matrix) else result
    except Exception as error:  # The pickle module documents no closed list of errors for damaged input.
        raise ValueError(str(error) or type(error).__name__) from error
