"""`convert`: from files of any size to a store."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...data.encoding import FeatureEncoder
from ...data.files.frames import GivenSource, as_source, name_of
from ...data.files.spilling import text_buffers
from ...data.labelled import Labelled, split_numbers
from ...data.labels import Task, check_task
from ...data.node_data import Features, NodeData
from ...data.reading.joining import Nodes
from ...data.reading.node_files import NO_FEATURES, join_files
from ...data.reading.node_table import Choice
from ...data.reading.splitting import Splitter
from ...graph import Graph
from ...kernels.blocks import on_disk
from .edges import Listings, read_listings
from .features import dense_blocks, fit_on_sample
from .folder import Draft, drafting, is_store
from .graph import scratch_folder
from .store import Store, open_store

_NO_GRAPH: Any = None


class _Labels(Labelled):
    """Labels and splits, which are settled before there is a graph."""

    unit = "node"
    default_shares = None


def convert(
    edges: "GivenSource | Graph | NodeData",
    out: str | os.PathLike[str],
    nodes: GivenSource | None = None,
    *,
    label: Choice | None = None,
    id: Choice | None = None,
    features: GivenSource | None = None,
    ignore: Choice | Iterable[Choice] = (),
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
    check_task(task or "classification")
    splitter, folder = Splitter(train_share, val_share, random_state), Path(out).expanduser()
    if isinstance(edges, Graph | NodeData):
        if read_graph_options or ignore or any(one is not None for one in (nodes, label, id, features, split, encoder)):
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
    with drafting(folder) as draft, on_disk(scratch_folder(folder)):
        listings = read_listings(source, **read_graph_options)
        joined = join_files(name_of(source), listings.nodes, nodes, features, label, id, ignore, split, task, encoder)
        notes: list[str] = []
        fitted = encoder or fit_on_sample(joined, notes)
        data = _Labels(
            _NO_GRAPH,
            joined.nodes.ids,
            joined.labels,
            (None, None, None),
            task=task or "classification",
            class_names=joined.class_names,
            label_name=joined.label.name if joined.label else None,
            notes=joined.notes,
        )
        joined.set_splits(data, splitter)
        data.notes += notes if fitted.n_features else [*notes, NO_FEATURES]
        joined.remember(id, read_graph_options)
        facts = _write_labels(draft, data) | _write_graph(draft, listings, joined.nodes)
        facts |= _write_features(draft, lambda rows: fitted.transform(joined.raw(rows)), data, fitted.n_features)
        draft.commit(facts | {"encoder": fitted.to_dict() if fitted.n_features else None, "reading": joined.reading})
    return open_store(folder, checksums=False)


def _write_loaded(draft: Draft, loaded: Graph | NodeData) -> None:
    data = loaded if isinstance(loaded, NodeData) else NodeData(loaded, None)
    listings = Listings.of(data.graph)
    facts = _write_labels(draft, data) | _write_graph(draft, listings, listings.nodes)
    facts |= _write_features(draft, lambda rows: data.features[rows], data, data.n_features * data.has_features)
    draft.commit(facts | {"encoder": data.encoder and data.encoder.to_dict(), "reading": data.reading})


def _write_graph(draft: Draft, listings: Listings, nodes: Nodes) -> dict[str, Any]:
    n_edges, changes = listings.write(draft, nodes)
    starts, content = text_buffers(nodes.ids)
    draft.write("id_starts", "<i8", [starts])
    draft.write("id_bytes", "u1", [content])
    return {
        "n_nodes": len(nodes.ids),
        "n_edges": n_edges,
        "weight_type": listings.dtype.name,
        "ids_are_numbers": nodes.are_numbers,
        "changes": asdict(changes),
    }


def _write_labels(draft: Draft, data: Labelled) -> dict[str, Any]:
    draft.write("labels", data.labels.dtype, [data.labels])
    draft.write("splits", "u1", [split_numbers(data)])
    facts = {name: getattr(data, name) for name in ("name", "task", "class_names", "label_name", "notes")}
    return facts | {"shares": data._shares}


def _write_features(draft: Draft, encode: Callable[[slice], Features], data: Labelled, width: int) -> dict[str, Any]:
    if width:
        draft.write("features", "<f4", dense_blocks(encode, data.n_examples, width), width)
    return {"n_features": width}
