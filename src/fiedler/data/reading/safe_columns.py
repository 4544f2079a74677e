"""Fitting an encoder on the columns that neither name an example nor give its label away."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..encoding import Column, FeatureEncoder, RawFeatures
from ..encoding.raw import listed
from ..files.ids import unescape_formulas
from .targets import repeats_label


def fit_encoder(
    raw: RawFeatures,
    ids: Sequence[pa.Array],
    label: Column | None,
    labels: np.ndarray | None,
    left_out: Mapping[str, str],
    notes: list[str],
) -> FeatureEncoder:
    """The `ids` and labels have an entry for each row. `left_out` has a reason for each column that is ruled out."""
    reasons = reasons_to_leave_out(raw, ids, label, labels, left_out)
    encoder = FeatureEncoder.fit(raw, {name for names in reasons.values() for name in names})
    notes += [*encoder.notes, *(f"Left out ({reason}): {listed(names)}." for reason, names in reasons.items())]
    return encoder


def reasons_to_leave_out(
    raw: RawFeatures,
    ids: Sequence[pa.Array],
    label: Column | None,
    labels: np.ndarray | None,
    left_out: Mapping[str, str],
) -> dict[str, list[str]]:
    """The names of the columns that each reason rules out."""
    reasons: dict[str, list[str]] = {}
    for column in raw.columns:
        filled = np.array(pc.not_equal(column.cells, ""))
        cells = unescape_formulas(column.cells.filter(filled))
        if column.name in left_out:
            reason = left_out[column.name]
        elif filled.any() and any(cells.equals(one.filter(filled)) for one in ids):
            reason = "a copy of the id"
        elif label is not None and labels is not None and repeats_label(column, label, labels):
            reason = "it repeats the label"
        else:
            continue
        reasons.setdefault(reason, []).append(column.name)
    return reasons
