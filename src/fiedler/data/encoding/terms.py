"""Categories and free text, as a 0 or 1 for each term of a bounded vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ...graph.ids import TEXT
from ..drift import warn
from ..tables import Column

# These scripts put no spaces between words, so each character counts as one.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
MAX_TERMS = 2000
# Among more categories than this, one that a single node has would only name that node.
FEW_CATEGORIES = 50


@dataclass(frozen=True)
class Categories:
    """One-hot, in any letter case. A blank or an unseen category is all zeros."""

    column: str
    terms: list[str]

    keeps_all_up_to: ClassVar[int] = FEW_CATEGORIES

    def __post_init__(self) -> None:
        if len(set(self.terms)) < len(self.terms):
            raise ValueError(f"a term of {self.column!r} is repeated")

    @property
    def n_features(self) -> int:
        return len(self.terms)

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.column}={term}" for term in self.terms]

    @classmethod
    def fit(cls, column: Column) -> Self:
        terms = pc.unique(cls._split(column.cells)[1]).sort()
        terms = terms.filter(pc.not_equal(terms, ""))
        counts = cls._presence(column.cells, terms).sum(axis=0)
        commonest = np.argsort(-counts, kind="stable")[:MAX_TERMS]
        if len(terms) > cls.keeps_all_up_to:
            commonest = commonest[counts[commonest] > 1]
        return cls(column.name, terms.take(np.sort(commonest)).to_pylist())

    def transform(self, columns: Mapping[str, Column]) -> scipy.sparse.csr_array:
        cells = columns[self.column].cells
        presence, filled = self._presence(cells, pa.array(self.terms, TEXT)), np.array(pc.not_equal(cells, ""))
        unseen = np.flatnonzero(filled & (np.diff(presence.indptr) == 0))
        if not filled.any():
            warn(self.column, "has gone blank")
        elif type(self) is Categories and len(unseen) > filled.sum() * (
            0.2 if len(self.terms) < FEW_CATEGORIES else 0.9
        ):
            example = f"{cells[unseen[0]].as_py()!r}, are not among the model's, such as {self.terms[0]!r}"
            warn(self.column, f"has lost its categories: {len(unseen):,} of {filled.sum():,} values, such as {example}")
        return presence

    @classmethod
    def _presence(cls, cells: pa.Array, terms: pa.Array) -> scipy.sparse.csr_array:
        rows, found = cls._split(cells)
        places = pc.index_in(found, terms)
        if places.null_count and cls is Categories:  # A spreadsheet saves the code 02139 as 2139.
            places = places.fill_null(
                pc.index_in(*(pc.replace_substring_regex(one, r"^0+(\d+)$", r"\1") for one in (found, terms)))
            )
        places = places.fill_null(-1).to_numpy()
        entries = rows[places >= 0], places[places >= 0]
        matrix = scipy.sparse.csr_array((np.ones(len(entries[0]), np.float32), entries), (len(cells), len(terms)))
        matrix.data[:] = 1
        return matrix

    @staticmethod
    def _split(cells: pa.Array) -> tuple[np.ndarray, pa.Array]:
        """Each term's row, and the terms."""
        # A column of whole numbers is saved with ".0" as soon as it has a blank.
        return np.arange(len(cells)), pc.replace_substring_regex(folded(cells), r"^(-?\d+)\.0+$", r"\1")


@dataclass(frozen=True)
class Words(Categories):
    """A bag of the commonest words that at least two nodes use."""

    keeps_all_up_to: ClassVar[int] = 0

    @staticmethod
    def _split(cells: pa.Array) -> tuple[np.ndarray, pa.Array]:
        spaced = pc.replace_substring_regex(folded(cells), f"({UNSPACED})", r" \1 ")
        words = pc.split_pattern_regex(spaced, r"[^\pL\pN\pM]+")
        return pc.list_parent_indices(words).to_numpy(), words.flatten()


def folded(cells: pa.Array) -> pa.Array:
    """Text in a form that does not depend on letter case, or on how an accent was typed."""
    return pc.utf8_lower(pc.utf8_normalize(cells, "NFKD"))
