"""Fitting an encoder on the features that neither name an example nor give its label away.

Only training labels are looked at, so no test label can change a prediction.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ...graph.frames import listed
from ..encoding import FeatureEncoder, RawFeatures
from ..encoding.terms import folded
from ..labels import class_keys
from ..scaling import ranks
from ..tables import Column
from ..tables.table import unescape_formulas

# A column is a copy if the class removes this share of the errors in guessing its value. One that spells out the
# classes themselves needs only the lower share, from which on any other is pointed out.
COPY, NEAR_COPY = 0.88, 0.75
# Or, for numbers, if the label explains this share of their variance. A rank correlation is squared for that.
COPY_OF_NUMBERS = 0.995
# A column must agree with the labels on this many more examples than it could not help agreeing on.
MIN_EVIDENCE = 4


def fit_encoder(
    raw: RawFeatures,
    ids: Sequence[pa.Array],
    training: RawFeatures,
    labels: np.ndarray,
    class_names: Sequence[Any] | None,
    given: Mapping[str, str],
    notes: list[str],
    n_rows: int | None = None,
) -> FeatureEncoder:
    """The `ids` have an entry for each row of `raw`, and the labels for each of `training`.

    `given` has the kind of a column, or a reason to leave it out, where that is already settled.
    """
    given, doubtful = dict(given), []
    if labels.ndim > 1:  # Each combination of labels counts as a class.
        labels, class_names = np.unique(np.packbits(labels == 1, axis=1), axis=0, return_inverse=True)[1].ravel(), None
    for whole, column in zip(raw.columns, training.columns, strict=True):
        if column.name in given:
            continue
        cells = unescape_formulas(whole.sample())
        filled = np.array(pc.not_equal(cells, ""))
        if filled.any() and any(cells.filter(filled).equals(one[: len(cells)].filter(filled)) for one in ids):
            given[column.name] = "a copy of the id"
        elif (likeness := _likeness(column, labels, class_names)) >= COPY:
            given[column.name] = "it repeats the label; --numeric or --categorical keeps it"
        elif likeness >= NEAR_COPY:
            doubtful.append(column.name)
    copies = [] if training.matrix is None else _copies_in(training.matrix, labels)
    encoder = FeatureEncoder.fit(raw, given, copies, n_rows)
    notes += encoder.notes
    if copies:
        names = [raw.matrix_names[at] if raw.matrix_names else at + 1 for at in copies]
        notes.append(f"Left out of the matrix (it repeats the label): {listed(names)}.")
    if doubtful:
        notes.append(
            f"Kept, though close to the label: {listed(doubtful)}. If it is known only afterwards, --ignore it."
        )
    return encoder


def _likeness(column: Column, labels: np.ndarray, class_names: Sequence[Any] | None) -> float:
    """How nearly the column is the label again, perhaps recoded, grouped, one-hot or in other units.

    Blanks may be gaps in such a copy, or may be how it says "no".
    """
    try:
        numbers = column.numbers()
    except ValueError:
        numbers = np.full(len(labels), np.nan)
    given = ~np.isnan(numbers)
    if labels.dtype.kind == "f" or _are_copied_numbers(numbers[given], labels[given]):
        return float(labels.dtype.kind != "f" or _are_copied_numbers(numbers[given], labels[given]))
    values = folded(column.cells).dictionary_encode().indices.to_numpy()
    filled = np.array(pc.not_equal(column.cells, ""))
    share = max(_errors_removed(values[rows], labels[rows]) for rows in (filled, slice(None)))
    if share >= NEAR_COPY and class_names is not None and (len(class_names) > 2 or isinstance(class_names[0], str)):
        own = class_keys(np.array(class_names)).take(labels[filled])
        return 1.0 if np.mean(pc.equal(class_keys(column.cells.filter(filled)), own)) >= NEAR_COPY else share
    return share


def _copies_in(matrix: Any, labels: np.ndarray) -> list[int]:
    """Only the columns that a quick pass finds close to the label are looked at one by one."""
    if len(labels) <= MIN_EVIDENCE:
        return []
    matrix = np.nan_to_num(matrix) if isinstance(matrix, np.ndarray) else scipy.sparse.csc_array(matrix)
    groups = ranks(labels) * 10 // len(labels) if labels.dtype.kind == "f" else labels
    copies = []
    for at in np.flatnonzero(_explained(matrix, groups.astype(int)) > 0.1):
        values = matrix[:, at] if isinstance(matrix, np.ndarray) else matrix[:, [at]].toarray()[:, 0]
        codes = np.unique(values, return_inverse=True)[1]
        if _are_copied_numbers(values, labels) or (labels.dtype.kind != "f" and _errors_removed(codes, labels) >= COPY):
            copies.append(int(at))
    return copies


def _errors_removed(values: np.ndarray, classes: np.ndarray) -> float:
    """Goodman and Kruskal's lambda. A class's first member agrees with itself, which is no evidence."""
    pairs, counts = np.unique(classes.astype(np.int64) << 32 | values, return_counts=True)
    agreeing = np.zeros(classes.max(initial=0) + 1, int)
    np.maximum.at(agreeing, pairs >> 32, counts)
    commonest = np.bincount(values, minlength=1).argmax()
    is_other = (pairs & 0xFFFFFFFF != commonest) & (counts == agreeing[pairs >> 32])
    errors = np.count_nonzero(values != commonest) - len(np.unique(pairs[is_other] >> 32))
    return 1 - (len(values) - agreeing.sum()) / errors if errors >= MIN_EVIDENCE else 0.0


def _are_copied_numbers(values: np.ndarray, labels: np.ndarray) -> bool:
    if labels.dtype.kind != "f":  # A lone outlier in a class of its own would explain everything.
        common = np.bincount(labels, minlength=1)[labels] > MIN_EVIDENCE
        return bool(common.any()) and _explained(values[common, None], labels[common])[0] >= COPY_OF_NUMBERS
    if min(len(one) - np.unique(one, return_counts=True)[1].max(initial=0) for one in (values, labels)) <= MIN_EVIDENCE:
        return False
    usual = labels == np.median(labels)  # Two columns that are mostly zero agree there.
    correlation = np.corrcoef(ranks(values), ranks(labels))[0, 1]
    return (values == labels)[~usual].mean() >= NEAR_COPY or correlation**2 >= COPY_OF_NUMBERS


def _explained(matrix: Any, groups: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between the groups."""
    matrix, sizes = matrix.astype(np.float64), np.bincount(groups)
    with np.errstate(all="ignore"):
        matrix = matrix - matrix.mean(axis=0) if isinstance(matrix, np.ndarray) else matrix
        sums = scipy.sparse.csr_array((sizes[groups] ** -0.5, (groups, np.arange(len(groups))))) @ matrix
        constant = matrix.sum(axis=0) ** 2 / len(groups)
        total = (matrix * matrix).sum(axis=0) - constant
        return np.where(total > 1e-9 * constant, ((sums * sums).sum(axis=0) - constant) / total, 0)
