"""`convert`: from files of any size to a store."""

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ...data.encoding import FeatureEncoder
from ...data.files import read_edges
from ...data.labelled import Labelled, split_numbers
from ...data.labels import Task
from ...data.node_data import NodeData
from ...data.reading.choices import Choices, Chosen, RowOrder, remembered
from ...data.reading.joining import Joined
from ...data.scaling import Features
from ...data.splits import SPLITS
from ...data.tables import GivenSource, as_source
from ...data.tables.columns import Choice
from ...graph import Changes, Graph
from ...graph.cleaning import Cleaner
from ...graph.ids import Ids, as_text, is_text, text_buffers, whole_numbers
from ...kernels.blocks import on_disk, stretches
from .folder import Draft, drafting, is_store
from .graph import scratch_folder
from .store import Store, open_store

# The encoder is fitted on about this many cells.
SAMPLE_CELLS, MIN_SAMPLE, MAX_SAMPLE = 2**23, 5_000, 200_000
# Past this size, features of which less than this share is non-zero would be a waste of disk.
MAX_SPARSE_BYTES, MIN_DENSITY = 2**33, 0.01


class _Labels(Labelled):
    """Labels and splits, which are settled before there is a graph."""

    unit, default_draw = "node", None


def convert(
    edges: "GivenSource | Graph | NodeData",
    out: str | os.PathLike[str],
    nodes: GivenSource | None = None,
    *,
    label: Choices | None = None,
    id: Choice | None = None,
    features: GivenSource | None = None,
    row_order: RowOrder | None = None,
    ignore: Choices = (),
    categorical: Choices = (),
    numeric: Choices = (),
    split: Choice | None = None,
    task: Task | None = None,
    train_share: float = 0.6,
    val_share: float = 0.2,
    random_state: int | None = 0,
    encoder: FeatureEncoder | None = None,
    **read_graph_options: Any,
) -> Store:
    """Write what `read_dataset` would read to the folder `out`, without holding edges or features in memory.

    `edges` may also be a `Graph` or a `NodeData`, which is written as it is. An earlier store at `out` is replaced
    only once the new one is whole.

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (folder / "edges.csv").write_text("source,target\\nann,bob\\nbob,cy\\n")
    >>> fd.convert(folder / "edges.csv", folder / "store").graph.degrees
    array([1., 2., 1.])
    """
    chosen, folder = Chosen.of(locals()), Path(out).expanduser()
    if isinstance(edges, Graph | NodeData):
        if (
            read_graph_options
            or chosen.of_features
            or any(one is not None for one in (nodes, label, id, features, split, encoder))
        ):
            raise ValueError("A Graph or a NodeData is written as it is. The other arguments are for files.")
        with drafting(folder) as draft, on_disk(scratch_folder(folder)):
            _write_loaded(draft, edges)
        return open_store(folder, checksums=False)
    source = as_source(edges)
    for given in (source, nodes, features):  # Before the long pass over the edges.
        if given is not None and isinstance(file := as_source(given), Path):
            file.stat()
    if isinstance(source, Path) and is_store(source):
        raise ValueError(f"{source} is a store already.")
    options, combine = remembered(read_graph_options, id=id), read_graph_options.pop("combine", "max")
    with drafting(folder) as draft, on_disk(scratch_folder(folder)):
        listed = read_edges(source, keeps_columns=False, **read_graph_options)
        joined = Joined(listed, nodes, features, chosen, row_order, options)
        matrix = joined.matrix.matrix
        width = len(joined.columns) + (matrix.shape[1] if isinstance(matrix, np.ndarray) else 0)
        fitted = joined.encoder(int(np.clip(SAMPLE_CELLS // max(width, 1), MIN_SAMPLE, MAX_SAMPLE)))
        ids = Ids(
            listed.ids, not (listed.id_type and is_text(listed.id_type)) and whole_numbers(listed.ids) is not None
        )
        details = joined.targets.keywords(joined.chosen.task) | {"notes": joined.notes}
        data = _Labels(None, ids, details.pop("labels"), [details.pop(name, None) for name in SPLITS], **details)  # type: ignore[arg-type]
        facts = _write_labels(draft, data) | _write_graph(draft, listed.cleaner(combine, ids), ids)
        facts["changes"]["reading"] = listed.reading
        facts |= _write_features(draft, lambda rows: fitted.transform(joined.raw(rows)), len(ids), fitted.n_features)
        draft.commit(facts | {"encoder": fitted.to_dict() if fitted.n_features else None, "reading": joined.reading})
    return open_store(folder, checksums=False)


def _write_loaded(draft: Draft, loaded: Graph | NodeData) -> None:
    data = loaded if isinstance(loaded, NodeData) else NodeData(loaded, None)
    graph, ids = data.graph, Ids(as_text(data.ids), data.ids.dtype.kind == "i")
    facts = _write_labels(draft, data) | _write_graph(
        draft, Cleaner([graph.edges], ids, dtype=graph.dtype), ids, graph.changes
    )
    facts |= _write_features(draft, lambda rows: data.features[rows], len(ids), data.n_features * data.has_features)
    draft.commit(facts | {"encoder": data.encoder and data.encoder.to_dict(), "reading": data.reading})


def _write_graph(draft: Draft, cleaner: Cleaner, ids: Ids, changes: Changes | None = None) -> dict[str, Any]:
    is_plain = True
    with draft.appending("indices", "<i4") as add_indices, draft.appending("weights", cleaner.dtype) as add_weights:
        for columns, weights in cleaner:
            add_indices(columns)
            if weights is not None or cleaner.combine == "sum":
                add_weights(weights := np.ones(len(columns)) if weights is None else weights)
                is_plain &= bool((weights == 1).all())
    if is_plain:
        draft.discard("weights")
    starts, content = text_buffers(ids.text)
    for name, dtype, array in (
        ("indptr", "<i8", cleaner.indptr),
        ("id_starts", "<i8", starts),
        ("id_bytes", "u1", content),
    ):
        draft.write(name, dtype, [array])
    return {
        "n_nodes": len(ids),
        "n_edges": int(cleaner.indptr[-1]) // 2,
        "weight_type": cleaner.dtype.name,
        "ids_are_numbers": ids.are_numbers,
        "changes": asdict(changes or cleaner.changes),
    }


def _write_labels(draft: Draft, data: Labelled) -> dict[str, Any]:
    draft.write("labels", data.labels.dtype, [data.labels], *data.labels.shape[1:])
    draft.write("splits", "u1", [split_numbers(data)])
    facts = {name: getattr(data, name) for name in ("name", "task", "class_names", "label_name", "notes")}
    return facts | {"shares": data.draw and data.draw[:2]}


def _write_features(draft: Draft, encode: Callable[[slice], Features], n_nodes: int, width: int) -> dict[str, Any]:
    def dense(rows: slice) -> np.ndarray:
        block = encode(rows)
        block = block if isinstance(block, np.ndarray) else block.toarray()
        n_bytes = 4 * n_nodes * width
        if rows.start == 0 and n_bytes > MAX_SPARSE_BYTES and np.count_nonzero(block) < MIN_DENSITY * block.size:
            raise ValueError(
                f"A store's features are dense, and these {width:,}, nearly all zero, would take "
                f"{n_bytes / 2**30:,.0f} GiB. Leave out text with ignore= (--ignore), or reduce them to an .npy file."
            )
        if not np.isfinite(block).all():
            raise ValueError("A feature is too large for float32 after scaling. Look for an outlier.")
        return block

    if width:
        draft.write("features", "<f4", map(dense, stretches(n_nodes, 8 * width + 64)), width)
    return {"n_features": width}
