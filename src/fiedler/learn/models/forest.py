"""Boosted trees for any task. LightGBM grows them, and they are kept as arrays, which load quickly and safely."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from ...kernels.blocks import stretches
from ...kernels.cores import requested_threads
from ...kernels.forests import add_leaves
from ...kernels.runtime import compiled, in_threads
from ...models.trees import TreeSettings
from ..model_file import Arrays
from ..tasks import Classes, Task
from ..training.loop import StopTraining
from ..training.stopping import Record

# Without examples to stop by, boosting runs until the rates of its rounds add up to this.
BLIND_PROGRESS = 8.0
# With fewer values, threads gain little, and stall badly if a core is busy.
MIN_THREADED = 2**21


class Table(NamedTuple):
    """A row of columns for each of some examples, with their targets and their weights, if any."""

    columns: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Forest:
    """Its scores are `start`, plus the leaves that a row reaches. `add_leaves` describes the arrays."""

    start: np.ndarray
    roots: np.ndarray
    splits: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray

    def __post_init__(self) -> None:
        """The kernel checks no bounds, and a child before its parent could make a loop."""
        children, places = self.splits[:, 1:], np.arange(len(self.splits))[:, None]
        nodes = np.concatenate([self.roots, children.ravel()])
        is_sound = self.splits.shape == (len(self.thresholds), 3) and ((children < 0) | (children > places)).all()
        if not (is_sound and (-len(self.leaves) <= nodes).all() and (nodes < len(self.splits)).all()):
            raise ValueError("its trees are malformed")

    @property
    def n_rounds(self) -> int:
        return len(self.roots) // len(self.start)

    def outputs(self, task: Task, columns: np.ndarray) -> np.ndarray:
        if len(self.splits) and not 0 <= self.splits[:, 0].min() <= self.splits[:, 0].max() < columns.shape[1]:
            raise ValueError("The model's trees do not fit its columns. Train it again.")
        scores, arrays = np.tile(self.start, (len(columns), 1)), (self.roots, self.splits, self.thresholds, self.leaves)
        parts = stretches(len(columns), 16 * len(self.roots))
        list(in_threads(lambda rows: compiled(add_leaves)(columns[rows], *arrays, scores[rows]), parts))
        return task.finish(_widened(torch.from_numpy(scores).float(), task)).numpy()

    @classmethod
    def grow(
        cls,
        task: Task,
        settings: TreeSettings,
        training: Table,
        validation: Table | None,
        on_round: Callable[[Record], None],
        n_rounds: int | None = None,
        is_random: bool = False,
    ) -> Self:
        """`is_random` draws each split's threshold (Geurts et al., 2006), which gives a smoother function."""
        import lightgbm  # It takes over a second, and predicting does not need it.

        start = task.start()
        start = start[1:] - start[0] if _is_binary(task) else start
        options = {"objective": "none", "metric": "none", "num_class": len(start), "verbosity": -1}
        options |= {"learning_rate": settings.lr, "num_leaves": settings.leaves, "extra_trees": is_random}
        options |= {"feature_fraction": settings.column_share, "lambda_l2": 5.0, "max_bin": 127, "use_missing": False}
        options |= {"min_data_in_leaf": int(np.clip(len(training.columns) // 100, 2, 20)), "min_data_in_bin": 1}
        options |= {"seed": int(torch.randint(2**31, ())), "deterministic": True, "force_col_wise": True}
        options |= {
            "num_threads": requested_threads() if training.columns.size > MIN_THREADED else 1,
            "feature_pre_filter": False,
            "bin_construct_sample_cnt": 20_000,
        }
        if not np.ptp(training.columns, axis=0).any():
            return cls._parsed("", start)
        rows = lightgbm.Dataset(training.columns, np.zeros(len(training.columns)), params=options)
        booster, record = lightgbm.Booster(options, rows), Record()
        if validation:
            booster.add_valid(rows.create_valid(validation.columns, np.zeros(len(validation.columns))), "val")

        def loss_of(raw: np.ndarray, table: Table, split: str) -> tuple[torch.Tensor, ...]:
            scores = torch.from_numpy(raw.reshape(len(table.columns), -1) + start).requires_grad_(split == "train")
            weights = scores.new_ones(len(scores)) if table.weights is None else torch.from_numpy(table.weights)
            total = task.losses(_widened(scores, task), torch.from_numpy(table.targets)) @ weights
            record[f"{split}_loss"] = total.item() / len(scores)
            return total, scores, weights

        def derivatives(raw: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
            total, scores, weights = loss_of(raw, training, "train")
            curvature = task.curvature(_widened(scores.detach(), task))[:, -len(start) :] * weights[:, None]
            return torch.autograd.grad(total, scores)[0].numpy().squeeze(), curvature.numpy().squeeze()

        def judge(raw: np.ndarray, _: object) -> tuple[str, float, bool]:
            loss_of(raw, validation or training, "val")
            return "loss", record["val_loss"], False

        best, least = 0, np.inf
        most = n_rounds or min(settings.max_epochs, np.inf if validation else round(BLIND_PROGRESS / settings.lr))
        for done in range(1, int(most) + 1):
            booster.update(fobj=derivatives)
            loss = booster.eval_valid(judge)[0][2] if validation else -done
            best, least = (done, loss) if loss < least else (best, least)
            try:
                on_round(dict(record))
            except StopTraining:
                break
            if done - best >= settings.patience:
                break
        return cls._parsed(booster.model_to_string(best), start)

    @classmethod
    def _parsed(cls, text: str, start: np.ndarray) -> Self:
        """LightGBM numbers the splits and the leaves within each tree, and has a line for each of their properties."""
        names = "split_feature", "left_child", "right_child", "threshold", "leaf_value"
        lines = [[line.split() for line in re.findall(f"(?m)^{name}=(.*)$", text)] for name in names]
        columns, left, right, thresholds, leaves = (np.array([x for tree in own for x in tree], float) for own in lines)
        n_splits, n_leaves = (np.array(list(map(len, own)), np.int64) for own in lines[-2:])
        first_split, first_leaf = n_splits.cumsum() - n_splits, n_leaves.cumsum() - n_leaves
        children = [
            np.where(own < 0, own - first_leaf.repeat(n_splits), own + first_split.repeat(n_splits))
            for own in (left, right)
        ]
        roots = np.where(n_splits > 0, first_split, ~first_leaf)
        return cls(start, roots, np.column_stack([columns, *children]).astype(np.int32), thresholds, leaves)

    def arrays(self) -> Arrays:
        return dict(vars(self))


def _is_binary(task: Task) -> bool:
    return isinstance(task, Classes) and task.n_outputs == 2


def _widened(scores: torch.Tensor, task: Task) -> torch.Tensor:
    """Two classes need only one score, which halves the trees."""
    return torch.nn.functional.pad(scores, (1, 0)) if _is_binary(task) else scores
