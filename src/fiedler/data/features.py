"""The features that a user hands over in memory: arrays by position, and DataFrames by id and name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ..graph import Graph
from ..graph.frames import Frame, Match, is_number, listed
from ..graph.matrices import float_type, to_csr
from .encoding import FeatureEncoder, RawFeatures
from .scaling import Features
from .tables import Table, whole
from .tables.table import Origin


def accept_features(
    given: Sequence[Any], graphs: Sequence[Graph]
) -> tuple[Features, FeatureEncoder | None, RawFeatures | None]:
    """The features of these graphs' nodes, stacked. DataFrames also give their columns, and if need be an encoder."""
    frames = [Frame.of(one) for one in given]
    blocks: list[Any] = []
    for row, (one, frame, graph) in enumerate(zip(given, frames, graphs, strict=True)):
        try:
            blocks.append(_table(frame, graph) if frame and all(frames) else checked_features(one, graph.n_nodes))
            first, last = ((block.names if all(frames) else block.shape[1]) for block in (blocks[0], blocks[-1]))
            if all(frames) and sorted(first) == sorted(last):
                blocks[-1] = blocks[-1].select([last.index(name) for name in first])
            elif first != last:
                raise ValueError(f"It has {last} features, but the first graph has {first}.")
        except ValueError as error:
            raise ValueError(f"The graph at row {row}: {error}" if len(graphs) > 1 else error) from None
    if all(frames):
        return _encoded(whole(blocks))
    if len(blocks) == 1:
        return blocks[0], None, None
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.concatenate(blocks), None, None
    return scipy.sparse.vstack(list(map(scipy.sparse.csr_array, blocks)), format="csr"), None, None


def _table(frame: Frame, graph: Graph) -> Table:
    match = Match.of(frame, graph.nodes)
    names, places = [str(frame.names[at]) for at in match.columns], match.places
    if not names or len(set(names)) < len(names):
        raise ValueError(f"The features need at least one column, and a name for each, but have {listed(names)}.")
    arrays = [frame.column(at).take(places) for at in match.columns]
    return Table(names, arrays, Origin(Path("the DataFrame"), places + 1, "row"), [array.type for array in arrays])


def _encoded(table: Table) -> tuple[Features, FeatureEncoder | None, RawFeatures]:
    raw = RawFeatures(len(table), [replace(table[at], name=name) for at, name in enumerate(table.names or [])])
    are_numbers = all(is_number(array.type) and not array.null_count for array in table.arrays)
    if are_numbers and not np.isnan(values := raw.numbers(table.names or [])).any():
        if (large := np.argwhere(abs(values) > np.finfo(np.float32).max)).size:
            raise raw.columns[large[0, 1]].error(large[0, 0], "this is too large for a feature. Correct it.")
        return values, None, raw
    if not (encoder := FeatureEncoder.fit(raw)).n_features:
        raise ValueError(f"No column can be a feature, so give None. {' '.join(encoder.notes)}")
    return encoder.transform(raw), encoder, raw


def checked_features(features: Any, n_nodes: int) -> Features:
    if Frame.of(features):
        raise ValueError("Give the features of every graph as a DataFrame, or of none.")
    if scipy.sparse.issparse(features):
        features = to_csr(features, "features")
        values = features.data
    else:
        features = np.asarray(features)
        values = features = features.astype(float_type(features.dtype, "features"), copy=False)
    if features.ndim != 2 or features.shape[0] != n_nodes or features.shape[1] == 0:
        raise ValueError(
            f"The features have shape {features.shape}, but need one row for each of the "
            f"{n_nodes:,} nodes, and at least one column."
        )
    if not max(-values.min(initial=0), values.max(initial=0)) <= np.finfo(np.float32).max:
        entries = scipy.sparse.coo_array(features)
        bad = np.flatnonzero(~(abs(entries.data) <= np.finfo(np.float32).max))[0]
        raise ValueError(
            f"The features have {entries.data[bad]} at row {entries.row[bad]}, column {entries.col[bad]}. "
            "They must be finite in float32, so fill in missing values first."
        )
    return features
