"""The sum and the maximum over each group of a block's rows."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..pattern import Pattern
from .blocks import once_per_device, readable, upload
from .pattern import entry_columns, pointers, reduce_rows


@once_per_device
def _group_of_each_row(groups: Pattern, device: torch.device) -> Tensor:
    owners = np.zeros(groups.shape[1], np.int64)
    owners[groups.indices] = groups.rows()
    return upload(owners, device)


def _members(groups: Pattern, x: Tensor) -> Tensor:
    return x.index_select(0, entry_columns(groups, x.device))


def reduce(groups: Pattern, x: Tensor, with_sums: bool, with_maxima: bool) -> list[Any]:
    members, maxima = _members(groups, readable(x, (groups.shape[1], x.shape[1]), x)), None
    if with_maxima:
        maxima = reduce_rows(groups, members, "max").masked_fill_(pointers(groups, x.device).diff()[:, None] == 0, 0)
    return [reduce_rows(groups, members) if with_sums else None, maxima]


def spread_back(groups: Pattern, x: Any, maxima: Any, to_sums: Any, to_maxima: Any, given: Tensor) -> Tensor:
    (n_groups, n_rows), width, owners = groups.shape, given.shape[1], _group_of_each_row(groups, given.device)
    maxima, to_sums, to_maxima = (readable(block, (n_groups, width), given) for block in (maxima, to_sums, to_maxima))
    if to_maxima is None:
        return to_sums.index_select(0, owners)
    loses = readable(x, (n_rows, width), given) < maxima.index_select(0, owners)
    winners = reduce_rows(groups, _members(groups, ~loses).to(maxima.dtype))
    to_x = (to_maxima / winners).index_select(0, owners).masked_fill_(loses, 0)
    return to_x if to_sums is None else to_x.add_(to_sums.index_select(0, owners))
