"""The fitted, saved transformer of a data set's features."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, get_args

import numpy as np
import scipy.sparse

from ...graph.frames import listed
from ..scaling import Features, compact
from ..tables import Column
from .kinds import kind_of
from .numeric import Dates, Matrix, Numbers
from .raw import RawFeatures
from .terms import Categories, Words

FORMAT = 1
Part = Numbers | Categories | Words | Dates | Matrix
USED = "numbers", "categories", "free text", "dates"
_PARTS: dict[str, Any] = {part.__name__.lower(): part for part in get_args(Part)}


@dataclass(frozen=True, repr=False)
class FeatureEncoder:
    """Turns numbers, categories, free text, dates and blanks into float32 features on a scale that suits a network.

    `read_dataset` fits one. It encodes other files in the same way, and is saved as JSON values.

    Examples
    --------
    >>> from fiedler.data import FeatureEncoder, read_dataset
    >>> import pathlib, tempfile
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (folder / "edges.csv").write_text("source,target\\na,b\\nb,c\\n")
    >>> _ = (folder / "nodes.csv").write_text("id,age,team\\na,20,red\\nb,40,blue\\nc,,red\\n")
    >>> data = read_dataset(folder / "edges.csv", folder / "nodes.csv")
    >>> encoder = FeatureEncoder.from_dict(data.encoder.to_dict())
    >>> encoder.transform(data.raw_features)  # age, age is blank, blue, red
    array([[-1.,  0.,  0.,  1.],
           [ 1.,  0.,  1.,  0.],
           [ 0.,  1.,  0.,  1.]], dtype=float32)
    """

    parts: tuple[Part, ...]
    notes: tuple[str, ...] = field(default=(), compare=False)  # What `fit` made of each column.

    @classmethod
    def fit(
        cls, raw: RawFeatures, given: Mapping[str, str] = {}, left_out: Sequence[int] = (), n_rows: int | None = None
    ) -> Self:
        """Learn from every usable column. With none, `n_features` is 0.

        `given` has a column's kind, or else a reason to leave it out. `left_out` are columns of the matrix, and
        `n_rows` is the number of all rows if these are a sample.
        """
        kinds: dict[str, list[Column]] = defaultdict(list)
        has_numbers = False
        for column in raw.columns:
            kind = given.get(column.name) or kind_of(column, n_rows or raw.n_rows)
            # A word that no node has still belongs to a table of word counts.
            is_zero = kind == "constant" and column.cells[0].as_py() == "0"
            kinds["numbers" if is_zero else kind].append(column)
            has_numbers |= kind == "numbers"
        if not has_numbers:
            kinds["constant"] += kinds.pop("numbers", [])
        parts: list[Part] = [Numbers.fit(kinds["numbers"])] if kinds["numbers"] else []
        for name, part in (("categories", Categories), ("free text", Words)):
            for column in kinds.pop(name, []):
                fitted = part.fit(column)
                parts += [fitted] if fitted.terms else []
                kinds[name if fitted.terms else "no two nodes share a term"].append(column)
        parts += map(Dates.fit, kinds["dates"])
        notes, tails = [], np.reshape(parts[0].tails if kinds["numbers"] else [], (3, -1))  # type: ignore[union-attr]
        for column, sentinel in zip(kinds["numbers"], tails[0], strict=False):
            notes += [f"{sentinel:.0f} in {column.name!r} is read as a blank."] * bool(sentinel)
        for name, columns in kinds.items():
            if columns:
                verb = f"Used as {name}" if name in USED else f"Left out ({name})"
                notes.append(f"{verb}: {listed([column.name for column in columns])}.")
        if raw.matrix is not None and raw.matrix.shape[1]:
            parts.append(Matrix.fit(raw, list(left_out)))
            notes.append(f"Used a matrix of {raw.matrix.shape[1]:,} features.")
        return cls(tuple(parts), tuple(sorted(notes, key=lambda note: not note.startswith("Used"))))

    @property
    def n_features(self) -> int:
        return sum(part.n_features for part in self.parts)

    @property
    def feature_names(self) -> list[str]:
        """A name for each column that `transform` gives."""
        return [name for part in self.parts for name in part.feature_names]

    @property
    def columns(self) -> list[str]:
        """The names of the table columns that `transform` needs."""
        numbers = [name for part in self.parts if isinstance(part, Numbers) for name in part.columns]
        return numbers + [part.column for part in self.parts if isinstance(part, Categories | Dates)]

    def transform(self, raw: RawFeatures | None) -> Features:
        """`(n_nodes, n_features)` float32 from a `NodeData`'s `raw_features`; sparse if most values are zero."""
        if not isinstance(raw, RawFeatures):
            raise ValueError("The model knows its features by name. Give a DataFrame, or use read_dataset.")
        columns = raw.find(self.columns)
        blocks = [part.transform(raw) if isinstance(part, Matrix) else part.transform(columns) for part in self.parts]
        if all(isinstance(block, np.ndarray) for block in blocks):
            return compact(np.hstack([np.empty((raw.n_rows, 0)), *blocks], dtype=np.float32))
        joined = scipy.sparse.hstack(list(map(scipy.sparse.csr_array, blocks)), format="csr", dtype=np.float32)
        joined.sort_indices()
        return compact(joined)

    def to_dict(self) -> dict[str, Any]:
        """Everything that was fitted, as JSON values."""
        return {"format": FORMAT, "parts": [{"kind": type(p).__name__.lower(), **asdict(p)} for p in self.parts]}

    @classmethod
    def from_dict(cls, saved: Any) -> Self:
        """The encoder that `to_dict` described. Anything else raises a `ValueError`."""
        try:
            if not isinstance(saved, dict) or saved.get("format") != FORMAT or not isinstance(saved.get("parts"), list):
                raise ValueError(f"it is not a list of parts in format {FORMAT}")
            return cls(tuple(map(_load_part, saved["parts"])))
        except (ValueError, OverflowError) as error:
            raise ValueError(
                f"The feature encoder is damaged, or from a later release: {error}. Upgrade, or train the model again."
            ) from None

    def __repr__(self) -> str:
        return f"FeatureEncoder(n_columns={len(self.columns)}, n_features={self.n_features})"


def _load_part(saved: Any) -> Part:
    if not isinstance(saved, dict) or (part := _PARTS.get(str(saved.get("kind")))) is None:
        raise ValueError("a part is of an unknown kind")
    values = {}
    for entry in fields(part):
        value, item = saved.get(entry.name, [] if entry.name in ("left_out", "tails") else None), get_args(entry.type)
        if item == (float,) and isinstance(value, list):  # Other writers of JSON spell 1.0 as 1.
            value = [float(number) if type(number) is int else number for number in value]
        if not (isinstance(value, list) and {*map(type, value)} <= {*item} if item else type(value) is entry.type):
            raise ValueError(f"{entry.name!r} is missing or of the wrong type")
        values[entry.name] = value
    return part(**values)
