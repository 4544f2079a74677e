"""Running a job: its seed, its threads and its checkpoints."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from ...data.external import ExternalNodes
from ...kernels.cores import threads_for_kernels_only
from ..checkpoints import Checkpoints, checksum
from ..fitted import Fitted, Job, kind_of

# Below this, PyTorch's own operations are too short to gain from threads, and stall if a core is busy.
SMALL_NODES = 100_000


def run(job: Job, random_state: int | None) -> Fitted:
    """Train from this seed, or else from one that is drawn. Training itself leaves the caller's generator alone."""
    data = job.data
    seed = int(torch.randint(2**62, ())) if random_state is None else int(random_state)
    train = data.train_model if isinstance(data, ExternalNodes) else kind_of(job.model, data.unit).train
    is_small = data.unit == "graph" or data.graph.n_nodes < SMALL_NODES
    threads = threads_for_kernels_only() if is_small else nullcontext()
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad(), threads:
        torch.default_generator.manual_seed(seed)
        fitted = train(job)
    fitted.reading, fitted.seen = data.reading, data.keys[np.concatenate([data.train, data.val])]
    return fitted


def resumable(job: Job, random_state: int | None, folder: Path, every_seconds: float) -> Job:
    """The job with checkpoints, which only the same model, settings, seed and data can take up."""
    if random_state is None:
        raise ValueError("A job can only be resumed if it has a seed. Give random_state= with checkpoint=.")
    data = job.data
    if isinstance(data, ExternalNodes):
        contents = data.fingerprint
    else:
        contents = checksum(data.graph.adjacency_view, data.signals if data.unit == "sample" else data.features)
    labels = checksum(data.train, data.val, data.labels[data.train], data.labels[data.val])
    identity = {"model": job.model, "settings": asdict(job.recipe), "seed": int(random_state)}
    return job._replace(checkpoints=Checkpoints(folder, identity | {"data": contents, "labels": labels}, every_seconds))
