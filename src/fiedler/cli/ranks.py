"""The command as one of the processes of a `torchrun` job."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import fiedler as fd

from .data_source import DataSource
from .output import note

COMMANDS = "train", "filter"


def are_several() -> bool:
    return {"RANK", "MASTER_ADDR"} <= os.environ.keys() and os.environ.get("WORLD_SIZE", "1") != "1"


def is_first() -> bool:
    """Whether this is the process that prints and writes."""
    return not are_several() or os.environ["RANK"] == "0"


@contextmanager
def job(arguments: list[str]) -> Iterator[None]:
    """Join the other ranks, if there are any."""
    with ExitStack() as stack:
        if are_several():
            if not is_first():
                stack.enter_context(_silenced())
            stack.enter_context(fd.ranks.joined(_device(arguments), _timeout()))
            if arguments and arguments[0] not in COMMANDS and "--help" not in arguments:
                raise ValueError(
                    f"Only {' and '.join(COMMANDS)} run across ranks. Run {arguments[0]} without torchrun."
                )
        try:
            yield
        except SystemExit as end:  # Typer ends in this way when all is well, too.
            if end.code or not are_several():
                raise


def shared(source: DataSource) -> Any:
    """This rank's share of labelled nodes. One rank on each machine checks the whole of a store for damage."""
    store = source.store(checksums=os.environ.get("LOCAL_RANK", "0") == "0")
    whole: Any = store or source.data()
    data = fd.ranks.SharedNodes(whole, _method())
    _describe(data.graph)
    return data


def filtered(chosen: Any, graph: Any, signals: Any, **options: Any) -> Any:
    """`chosen.apply`, with each rank computing its own rows."""
    share = fd.ranks.Share(graph, _method())
    _describe(share)
    return share.gather(share.filter(chosen, signals[share.rows], **options))


def _describe(share: Any) -> None:
    note(f"{os.environ['WORLD_SIZE']} ranks, with {share.n_cut:,} of {share.n_edges:,} edges between them")


def _device(arguments: list[str]) -> str:
    """The ranks meet before the command line is parsed, and how they meet depends on this option."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--device", nargs="?")
    return (parser.parse_known_args(arguments)[0].device or "cpu").lower()


def _method() -> Any:
    return os.environ.get("FIEDLER_PARTITION", "auto")


def _timeout() -> float:
    text = os.environ.get("FIEDLER_RANK_TIMEOUT", f"{fd.ranks.SILENT_SECONDS:.0f}")
    if not text.isdecimal() or int(text) == 0:
        raise ValueError(f"FIEDLER_RANK_TIMEOUT must be a whole number of seconds from 1 up, not {text!r}.")
    return float(text)


@contextmanager
def _silenced() -> Iterator[None]:
    """By descriptor, since PyTorch's C++ code prints too."""
    copies = {stream: os.dup(stream.fileno()) for stream in (sys.stdout, sys.stderr)}
    with open(os.devnull, "w") as nowhere:
        for stream in copies:
            os.dup2(nowhere.fileno(), stream.fileno())
    try:
        yield
    finally:
        for stream, copy in copies.items():
            stream.flush()
            os.dup2(copy, stream.fileno())
            os.close(copy)
