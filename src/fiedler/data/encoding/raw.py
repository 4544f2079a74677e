"""Features as they were read, with a row for each node of the graph."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import scipy.sparse

from ...graph.frames import listed, simplified
from ..tables import Column


@dataclass(frozen=True)
class RawFeatures:
    """Columns as they came, and a matrix of numbers whose columns are known by `matrix_names` or else by position."""

    n_rows: int
    columns: list[Column] = field(default_factory=list, repr=False)
    matrix: np.ndarray | scipy.sparse.csr_array | None = field(default=None, repr=False)
    matrix_names: list[str] | None = field(default=None, repr=False)
    # What a model must remember to read other files alike: `options` of `read_dataset`, and for a table without
    # a header, its `width` and the `widths` at which its columns keep their numbers.
    reading: dict[str, Any] = field(default_factory=dict, repr=False)

    def without(self, names: set[str]) -> Self:
        """Less the matrix's columns that have these simplified names."""
        kept = [at for at, name in enumerate(self.matrix_names or []) if simplified(name) not in names]
        if self.matrix is None or self.matrix_names is None or len(kept) == len(self.matrix_names):
            return self
        return replace(self, matrix=self.matrix[:, kept], matrix_names=[self.matrix_names[at] for at in kept])

    def take(self, rows: np.ndarray) -> Self:
        """The features of these rows. Row -1 is blank: NaN in a dense matrix, and empty in a sparse one."""
        matrix = self.matrix
        if isinstance(matrix, np.ndarray):
            matrix = np.where(rows[:, None] < 0, np.nan, matrix[rows])
        elif matrix is not None:
            matrix = scipy.sparse.vstack([matrix, scipy.sparse.csr_array((1, matrix.shape[1]))], format="csr")[rows]
        return replace(self, n_rows=len(rows), columns=[column.take(rows) for column in self.columns], matrix=matrix)

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """These columns as they are, side by side: in float32 if all of them are."""
        columns = list(self.find(names).values())
        dtype = np.float32 if all(column.values.type == "float32" for column in columns) else np.float64
        return np.stack([column.numbers().astype(dtype, copy=False) for column in columns], axis=1)

    def find(self, names: Sequence[str]) -> dict[str, Column]:
        """The columns with these names, spelled exactly or else in any letter case and punctuation."""
        exact = {column.name: column for column in self.columns}
        # A column that is itself wanted cannot stand in for another.
        wanted = set(names)
        loose = {simplified(name): column for name, column in exact.items() if name not in wanted}
        found = {name: exact.get(name) or loose.get(simplified(name)) for name in names}
        if missing := [name for name, column in found.items() if column is None]:
            paths = " or ".join(dict.fromkeys(str(column.origin.path) for column in self.columns)) or "the node table"
            raise ValueError(
                f"There is no column {listed(missing)} in {paths}. Give the node table (nodes=, --nodes) "
                "the columns that the model was trained on; their cells may be blank."
            )
        return {name: column for name, column in found.items() if column is not None}
