"""A trained network, for nodes, graphs or signals."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from ...kernels.blocks import reusing_blocks, stretches
from ...models import GAT, GMNN, Optimization, Trainable
from ...models.registry import build_network, find
from ..model_file import Arrays, Facts
from ..sources import Batch, Batcher, Job, Nodes, Source
from ..sources.labels_in import NodesWithLabels
from ..sources.preprocessing import Preprocessing
from ..tasks import Classes, Task
from ..training.consistency import ConsistentBatches
from ..training.examples import as_inputs
from ..training.gmnn import expectation_maximization
from ..training.loop import Trainer
from ..training.seeds import seeded
from .known_labels import KnownLabels
from .model import Model, prefixed, under

# The best epoch on few validation examples can be very early, and too early for all the labels.
MIN_REFIT_EPOCHS = 50


@dataclass(kw_only=True)
class FittedNetwork(Model, stands_for=nn.Module):
    """It keeps the `known` labels if it takes them as input."""

    network: nn.Module
    preprocessing: Preprocessing
    known: KnownLabels | None = None

    @classmethod
    def train(cls, job: Job) -> Self:
        source, data = job.source, job.data
        known = KnownLabels.of(job) if getattr(job.recipe, "label_input", None) else None
        is_bare = known is not None and not data.has_features
        preprocessing = Preprocessing.without_features() if is_bare else source.fit_preprocessing(job.recipe)
        recipe, graph = _adapted(job, source.adaptations(job, preprocessing)), preprocessing.weighted(data.graph)
        kind = cast(type[nn.Module], job.model)
        try:  # The weights are drawn on the CPU, so that a seed gives the same start on any device.
            network = build_network(kind, *_sizes(preprocessing, job.task, known), recipe, graph).float()
        except RuntimeError as error:
            if "allocate" not in str(error):
                raise
            raise MemoryError(f"The network's weights do not fit in memory: {error}") from error
        tied_to = getattr(network, "tied_to", None)
        if tied_to or (isinstance(source, Nodes) and not (data.has_features or is_bare)):
            preprocessing = replace(preprocessing, graph=data.graph, needs_edges=tied_to == "edges")
        fitted = cls.of(job, recipe=recipe, network=network.to(job.device), preprocessing=preprocessing, known=known)
        with data.graph.workspace():
            fitted._learn(job)
        return fitted

    def _learn(self, job: Job) -> None:
        source, data, network, recipe = job.source, job.data, self.network, self.recipe
        batcher = self._batcher(source)
        training = source.examples(job, batcher, data.train)
        validation = source.examples(job, batcher, data.val) if len(data.val) else None
        is_gmnn, is_consistent = isinstance(network, GMNN), bool(getattr(recipe, "consistency", 0))
        if is_gmnn or is_consistent:
            if not (isinstance(job.task, Classes) and isinstance(source, Nodes) and self.known is None):
                what = "gmnn draws class labels" if is_gmnn else "Consistency training compares class probabilities"
                raise ValueError(f"{what} for the nodes of a graph, so it cannot do this {job.task.name}.")
            (whole,) = batcher.batches(np.arange(data.n_examples))
            if is_consistent:
                training = ConsistentBatches(whole, recipe, job.task, job.labelled(data.train))
        if any(map(nn.parameter.is_lazy, network.parameters())):  # They take their sizes from the first input.
            with torch.no_grad():
                next(training.scores(network))
        with Trainer(network, recipe, job.task.progress, job.on_epoch, job.checkpoints) as trainer:
            trainer.run(training, validation, recipe.max_epochs, continues=is_gmnn)
            if is_gmnn:
                expectation_maximization(trainer, *whole.arguments, data.train, training.targets, validation)  # type: ignore[call-arg]
        self.history = trainer.history

    def refit(self, job: Job) -> Self:
        """For as many epochs as did best on the validation examples."""
        recipe, key = self.recipe, f"val_{self.task.progress}"
        if key in self.history[0] and not isinstance(self.network, GMNN):
            by_loss = recipe.stopping in ("window", "loss-patience")
            best = max(self.history[::-1], key=lambda record: -record["val_loss"] if by_loss else record[key])
            epochs = max(int(best["epoch"]), MIN_REFIT_EPOCHS) if recipe.early_stopping else len(self.history)
            recipe = recipe.override({"max_epochs": min(epochs, len(self.history))})
        return self.train(replace(job, recipe=recipe, chosen=asdict(recipe)))

    def outputs(self, source: Source) -> np.ndarray:
        return self._apply(source, self.network, self.task.finish)

    def embed(self, source: Source) -> np.ndarray:
        if not callable(embed := getattr(self.network, "embed", None)):
            raise ValueError(f"{self.name} has no method embed(x, graph), which would give its hidden activations.")
        return self._apply(source, embed, lambda activations: activations)

    @torch.no_grad()
    def attention(self, source: Source) -> tuple[np.ndarray, list[np.ndarray]]:
        """The edges as rows of the data, loops included, and each layer's `(n_edges, heads)` weights."""
        if not isinstance(self.network, GAT):
            raise ValueError("Only gat has attention weights.")
        (batch,) = self._batches(source)
        edges, weights = self.network.attention(*as_inputs(batch.arguments, self.network))
        rows = np.argsort(np.asarray(batch.places))
        return rows[edges.numpy(force=True)], [layer.numpy(force=True) for layer in weights]

    def _batches(self, source: Source) -> Iterator[Batch]:
        return iter(self._batcher(source).batches(np.arange(source.data.n_examples)))

    def _batcher(self, source: Source) -> Batcher:
        if self.known is not None:
            if not isinstance(source, Nodes) or not source.data.graph.in_memory or self.preprocessing.graph:
                raise ValueError("label_input is for the nodes of a graph in memory, and for models that score any.")
            rows, targets, _ = self.known.on(source, self.task)
            source = NodesWithLabels(source.data, rows, self.task.ideal_outputs(targets), self.recipe.label_input)
        return source.batcher(self.preprocessing, self.network, self.recipe)

    def informed(self, source: Source) -> np.ndarray:
        return super().informed(source) if self.known is None else self.known.reaches(source, self.task)

    @torch.no_grad()
    @reusing_blocks()
    def _apply(self, source: Source, forward: Callable[..., Tensor], finish: Callable[[Tensor], Tensor]) -> np.ndarray:
        def parts() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for batch in self._batches(source):
                scores = forward(*as_inputs(batch.arguments, self.network))
                scores = scores if scores.dim() == 2 else scores[:, None]
                places = np.arange(len(scores)) if batch.places is None else batch.places
                for some in list(stretches(len(places), 8 * scores.shape[1])) or [slice(0)]:
                    own = scores.index_select(0, torch.from_numpy(places[some]).to(scores.device))
                    yield batch.examples[some], finish(own).numpy(force=True)

        with source.data.graph.workspace():
            return source.assemble(parts())

    def move(self, device: str) -> None:
        self.network.to(device)

    def describe(self) -> tuple[Facts, Arrays]:
        state = {name: tensor.numpy(force=True) for name, tensor in self.network.state_dict().items()}
        graph = self.preprocessing.graph and self.preprocessing.weighted(self.preprocessing.graph)
        arrays = prefixed("network.", state) | prefixed("known.", self.known.arrays() if self.known else {})
        if graph and isinstance(self.network, Trainable):
            arrays |= self.network.graph_arrays(graph)
        return {}, arrays

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **shared: Any) -> Self:
        """Nothing is allocated for one of our own networks until the stored weights are known to fit."""
        entry, recipe = find(facts["model"], facts["unit"], facts.get("class")), shared["recipe"]
        preprocessing, is_ours = shared["preprocessing"], entry.__module__.startswith("fiedler.")
        if is_ours and max(getattr(recipe, name, 1) for name in ("layers", "levels", "K")) > len(arrays):
            raise ValueError("it has fewer weights than its recipe needs")
        graph = preprocessing.graph and preprocessing.weighted(preprocessing.graph)
        known = KnownLabels.rebuild(under("known.", arrays)) if "known.keys" in arrays else None
        with seeded(0), torch.device("meta") if is_ours else nullcontext():
            network = build_network(entry, *_sizes(preprocessing, shared["task"], known), recipe, graph, arrays)
        state = {name: torch.tensor(array, device="cpu") for name, array in under("network.", arrays).items()}
        state = {name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in state.items()}
        network.load_state_dict(state, assign=is_ours)
        return cls(network=network.float().eval(), known=known, **shared)


def _sizes(preprocessing: Preprocessing, task: Task, known: KnownLabels | None) -> tuple[int, int]:
    return preprocessing.n_features + (0 if known is None else task.n_outputs + 1), task.n_outputs


def _adapted(job: Job, changes: dict[str, Any]) -> Optimization:
    """The recipe with the changes that suit the data, wherever the user has not chosen."""
    if not (job.recipe.early_stopping and len(job.data.val)):
        changes.setdefault("max_epochs", job.recipe.typical_epochs)
    # The arguments of a plain module's constructor keep the defaults that its author gave them.
    own = getattr(job.recipe, "arguments", ())
    changes = {name: value for name, value in changes.items() if hasattr(job.recipe, name) and name not in own}
    return job.recipe.override(changes | dict(job.chosen))
