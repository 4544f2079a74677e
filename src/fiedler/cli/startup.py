"""A short command spends most of its time importing and exiting. The process is ours, so it may cut both."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 10_000


class _WithoutCompanions:
    """Arrow imports pandas and LightGBM imports scikit-learn, in case they are given objects of those."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        is_in_lightgbm = "lightgbm" in sys.modules and not hasattr(sys.modules["lightgbm"], "__all__")
        if name == "pandas" or (name == "sklearn" and is_in_lightgbm):
            raise ModuleNotFoundError(f"The command does without {name}.", name=name)


@contextmanager
def quickly() -> Iterator[None]:
    thresholds, n_modules = gc.get_threshold(), len(sys.modules)

    def spare_modules(phase: str, _: object) -> None:
        """Importing PyTorch makes a million objects that last. Searching them for cycles took a fifth of the time."""
        nonlocal n_modules
        if phase == "stop" and n_modules != (n_modules := len(sys.modules)):
            gc.freeze()

    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    gc.callbacks.append(spare_modules)
    atexit.register(gc.freeze)  # Python would search everything again, several times, on its way out.
    sys.meta_path.insert(0, _WithoutCompanions)
    try:
        yield
    finally:
        allow_every_import()
        gc.callbacks.remove(spare_modules)
        gc.set_threshold(*thresholds)


def allow_every_import() -> None:
    """Call it before any code of the user's runs."""
    if _WithoutCompanions in sys.meta_path:
        sys.meta_path.remove(_WithoutCompanions)
