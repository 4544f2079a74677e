"""Trees for any task. LightGBM boosts them or scikit-learn averages them, and they are kept as plain arrays."""

import re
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
from ..training.stopping import Record

# Without examples to stop by, boosting runs until the rates of its rounds add up to the first. With them, it stops once
# they add up to the second since the loss last fell by the share `MIN_GAIN`.
BLIND_PROGRESS, PATIENT_PROGRESS, MIN_GAIN = 8.0, 1.5, 1e-3
# An averaged forest has this many trees, with at least so many examples in a leaf and about so many leaves at most.
N_AVERAGED, MIN_LEAF, MAX_LEAVES = 128, 5, 500
PART_VALUES = 2**14


class Table(NamedTuple):
    """A row of columns for each of some examples, with their targets and their weights, if any."""

    columns: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Forest:
    """Its scores are `start`, plus the leaves that a row reaches. `add_leaves` describes the arrays.

    A boosted tree has one number in a leaf. An averaged one has a row, and its sums are the outputs themselves.
    """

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
        leaves = self.leaves if self.leaves.ndim == 2 else self.leaves[:, None]
        scores, arrays = np.tile(self.start, (len(columns), 1)), (self.roots, self.splits, self.thresholds, leaves)
        parts = stretches(len(columns), 16 * len(self.roots))
        list(in_threads(lambda rows: compiled(add_leaves)(columns[rows], *arrays, scores[rows]), parts))
        sums = torch.from_numpy(scores).float()
        return (sums if self.leaves.ndim == 2 else task.finish(_widened(sums, task))).numpy()

    @classmethod
    def averaged(cls, task: Task, settings: TreeSettings, table: Table) -> Self:
        """Extremely randomised trees (Geurts et al., 2006). The mean counts as one more, so that no chance is zero."""
        from sklearn.ensemble import ExtraTreesRegressor

        ideal, size = task.ideal_outputs(table.targets), len(table.columns)
        options = {"min_samples_leaf": max(min(MIN_LEAF, size // 40), 1, size // MAX_LEAVES)}
        options |= {"random_state": int(torch.randint(2**31, ())), "n_jobs": requested_threads()}
        grown = ExtraTreesRegressor(N_AVERAGED, max_features=float(settings.column_share), **options)
        trees = [
            one.tree_ for one in grown.fit(table.columns, ideal[:, 0] if ideal.shape[1] == 1 else ideal, table.weights)
        ]
        names = "feature", "children_left", "children_right", "threshold", "value"
        columns, left, right, thresholds, values = (
            np.concatenate([getattr(one, name) for one in trees]) for name in names
        )
        sizes, is_split = np.array([one.node_count for one in trees]), left >= 0
        firsts, numbers = sizes.cumsum() - sizes, np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum())
        children = (numbers[(own + firsts.repeat(sizes))[is_split]] for own in (left, right))
        splits = np.column_stack([columns[is_split], *children]).astype(np.int32)
        start, leaves = np.average(ideal, 0, table.weights), values[~is_split, :, 0].astype(np.float32)
        return cls(start / (N_AVERAGED + 1), numbers[firsts], splits, thresholds[is_split], leaves / (N_AVERAGED + 1))

    @classmethod
    def parsed(cls, text: str, start: np.ndarray) -> Self:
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


class Booster:
    """A forest that is still growing. Each has one thread, and several can grow at once."""

    def __init__(
        self, task: Task, settings: TreeSettings, training: Table, validation: Table, is_random: bool, most: int | None
    ) -> None:
        """`is_random` draws each split's threshold (Geurts et al., 2006), which gives a smoother function.

        It grows for `most` rounds, or until the validation examples, if there are any, say to stop.
        """
        import lightgbm  # It takes over a second, and predicting does not need it.

        self.task, self.tables, self.record = task, {"train": training, "val": validation}, Record()
        self.start = task.start()[1:] - task.start()[0] if _is_binary(task) else task.start()
        rate = settings.lr or (0.05 if len(self.start) == 1 else 0.1)
        blind = settings.max_epochs if len(validation.columns) else round(BLIND_PROGRESS / rate)
        self.most = (most or min(settings.max_epochs, blind)) if np.ptp(training.columns, axis=0).any() else 0
        self.patience, self.done, self.best, self.least = settings.patience or PATIENT_PROGRESS / rate, 0, 0, np.inf
        options = {"objective": "none", "metric": "none", "num_class": len(self.start), "verbosity": -1}
        options |= {"learning_rate": rate, "num_leaves": settings.leaves, "extra_trees": is_random}
        options |= {"feature_fraction": settings.column_share, "lambda_l2": 5.0, "use_missing": False}
        options |= {"max_bin": 127 if len(self.start) == 1 else 63, "bin_construct_sample_cnt": 20_000}
        options |= {"min_data_in_leaf": int(np.clip(len(training.columns) // 100, 2, 20)), "min_data_in_bin": 1}
        options |= {"seed": int(torch.randint(2**31, ())), "deterministic": True, "force_col_wise": True}
        options |= {"num_threads": 1, "feature_pre_filter": False}
        if self.most:
            rows = lightgbm.Dataset(training.columns, np.zeros(len(training.columns)), params=options)
            self._booster = lightgbm.Booster(options, rows)
            if len(held := validation.columns):
                self._booster.add_valid(rows.create_valid(held, np.zeros(len(held)), params=options), "val")

    @property
    def is_growing(self) -> bool:
        return self.done < self.most and self.done - self.best < self.patience

    def grow(self, rounds: int) -> None:
        import lightgbm

        # LightGBM has a level of logging for each thread, and only this sets it without disturbing a booster.
        lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()
        for _ in range(rounds):
            if not self.is_growing:
                return
            self._booster.update(fobj=self._derivatives)
            self._booster.eval_valid(lambda raw, _: ("loss", self._loss(raw, "val"), False))
            self.done, loss = self.done + 1, self.record.get("val_loss", np.nan)
            if not loss > self.least - MIN_GAIN * abs(loss):
                self.best, self.least = self.done, loss

    def forest(self) -> Forest:
        return Forest.parsed(self._booster.model_to_string(self.best) if self.best else "", self.start)

    def _loss(self, raw: np.ndarray, split: str, derivatives: np.ndarray | None = None) -> float:
        """It goes in parts. With large temporary tensors among its trees, the heap grows in every round."""
        table, total, width = self.tables[split], 0.0, len(self.start)
        raw, height = raw.reshape(len(table.columns), width), PART_VALUES // width + 1
        for rows in (slice(first, first + height) for first in range(0, len(raw), height)):
            scores = torch.from_numpy(raw[rows] + self.start).requires_grad_(derivatives is not None)
            weights = scores.new_ones(len(scores)) if table.weights is None else torch.from_numpy(table.weights[rows])
            loss = self.task.losses(_widened(scores, self.task), torch.from_numpy(table.targets[rows])) @ weights
            total += loss.item()
            if derivatives is not None:
                curvature = self.task.curvature(_widened(scores.detach(), self.task))[:, -width:] * weights[:, None]
                derivatives[:, :, rows] = torch.autograd.grad(loss, scores)[0].numpy().T, curvature.numpy().T
        self.record[f"{split}_loss"] = total / len(raw)
        return total

    def _derivatives(self, raw: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        derivatives = np.empty((2, len(self.start), len(self.tables["train"].columns)), np.float32)
        self._loss(raw, "train", derivatives)
        return derivatives[0].T.squeeze(), derivatives[1].T.squeeze()


def _is_binary(task: Task) -> bool:
    return isinstance(task, Classes) and task.n_outputs == 2


def _widened(scores: torch.Tensor, task: Task) -> torch.Tensor:
    """Two classes need only one score, which halves the trees."""
    return torch.nn.functional.pad(scores, (1, 0)) if _is_binary(task) else scores
