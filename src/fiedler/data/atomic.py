"""Writing a file whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory


def check_writable(path: Path) -> None:
    """Raise unless a file can go there."""
    if not path.resolve().parent.is_dir():
        raise ValueError(f"{path}: there is no folder {path.resolve().parent}. Make it first.")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a device. Give the output the name of a file.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft of the same name, which takes the place of `path` only if the block ends without an error."""
    check_writable(path)
    target = path.resolve()
    with TemporaryDirectory(prefix=".fiedler-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        try:
            yield draft
        except OSError as error:  # A full disk names no file, and the draft's name means nothing to the user.
            if error.errno and (not error.filename or Path(error.filename).is_relative_to(folder)):
                error.filename = str(path)
            raise
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
