"""Where the files of a named data set are found, or downloaded to."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

TIMEOUT_SECONDS = 30


def locate(subfolder: str, url: str, checksums: Mapping[str, str], members: Sequence[str] = ()) -> dict[str, Path]:
    """The path of each file, given their SHA-256 checksums by name and the URL of their folder.

    The user's own copy under `FIEDLER_DATA` is taken as it is. If it has only some of the files, that is an error:
    filling in the rest from the publisher could mix two versions.

    With `members`, what is published is a zip archive, and these are the files in it that are wanted.
    """
    names = members or list(checksums)
    own = Path(root).expanduser() / subfolder if (root := os.environ.get("FIEDLER_DATA")) else None
    if own is not None:
        missing = [name for name in names if not (own / name).is_file()]
        if not missing:
            return {name: own / name for name in names}
        if len(missing) < len(names):
            raise FileNotFoundError(f"The folder {own} lacks {', '.join(missing)}. Get them from {url}")

    import pooch  # Slow to import, and needed only here.

    cache = Path(pooch.os_cache("fiedler")) / subfolder
    store = pooch.create(path=cache, base_url=url, registry=dict(checksums))
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        if not members:
            return {name: Path(store.fetch(name, downloader=downloader)) for name in checksums}
        unpacked = store.fetch(*checksums, processor=pooch.Unzip(), downloader=downloader)
        return {path.name: path for path in map(Path, unpacked) if path.name in members}
    except (OSError, ValueError) as error:
        cause = "a checksum did not match" if isinstance(error, ValueError) else type(error).__name__
        raise FileNotFoundError(
            f"The data set is not on this machine, and its download failed ({cause}).\n"
            f"Get these files from {url}\n  {' '.join(checksums)}\n"
            f"and put them in {own or cache}, or in the subfolder {subfolder} of a folder that FIEDLER_DATA names."
            + (f" Under FIEDLER_DATA, that subfolder needs the unpacked {', '.join(members)}." if members else "")
        ) from error
