"""Refusing, before any work, what the machine cannot hold."""

import psutil

USABLE_SHARE = 0.8


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    present = psutil.virtual_memory().total
    if n_bytes > USABLE_SHARE * present:
        raise MemoryError(
            f"{what} would need about {n_bytes / 1e9:,.0f} GB, and this machine has {present / 1e9:,.0f} GB. {advice}"
        )
