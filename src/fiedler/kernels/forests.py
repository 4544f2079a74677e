"""Adding up the leaves that rows reach in many small trees."""

import numpy as np


def add_leaves(
    x: np.ndarray, roots: np.ndarray, splits: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray, out: np.ndarray
) -> None:
    """A row of `splits` has a column of x and two children. A node from 0 up is a split, and ~node is a leaf.

    A leaf is a row of values. The trees add theirs to one column of `out` after another, counted round.
    """
    nodes = np.empty(64, np.int64)
    for first in range(0, len(x), 64):  # These rows stay in the cache, and take their steps side by side.
        block = x[first : first + 64]
        for tree in range(len(roots)):
            nodes[:], active = roots[tree], roots[tree] >= 0
            while active:
                active = False
                for row in range(len(block)):
                    node = nodes[row]
                    place = np.uint64(max(node, 0))
                    is_above = block[row, np.uint64(splits[place, 0])] > thresholds[place]
                    nodes[row] = splits[place, np.uint64(1 + is_above)] if node >= 0 else node
                    active |= nodes[row] >= 0
            for value in range(leaves.shape[1]):
                column = (tree * leaves.shape[1] + value) % out.shape[1]
                for row in range(len(block)):
                    out[first + row, column] += leaves[np.uint64(~nodes[row]), value]
