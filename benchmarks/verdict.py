"""How often `fd.assess` says that the graph helps: on random edges, where it should not, and on a planted ring.

python -m benchmarks.verdict [N_RANDOM] [N_RINGS]
"""

import sys
from collections import Counter

import numpy as np

import fiedler as fd

KINDS = "classes", "rare class", "separable", "numbers"


def random_case(seed):
    """The labels follow the features alone. The seeds take the `KINDS` in turn."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    n = int(rng.integers(300, 601))
    graph = fd.Graph.from_edges(*rng.integers(n, size=(2, 3 * n)), nodes=np.arange(n))
    x, noise = rng.normal(size=(2, n, 3))
    score = x[:, 0] + noise[:, 0] / 2
    labels = {"classes": (x + noise).argmax(1), "rare class": score > 1.7, "separable": x[:, 0] > 1, "numbers": score}
    features, task = np.exp(3 * x) if kind == "separable" else x, "regression" if kind == "numbers" else None
    return _split(graph, features, labels[kind], task, rng)


def ring_case(seed, n=600):
    """One node in 15 is a fraud. Each has three edges to others of the ring, among random ones, and a weak feature."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) < n // 15
    ring = np.flatnonzero(labels)
    edges = np.hstack([rng.integers(n, size=(2, 3 * n)), [ring.repeat(3), rng.choice(ring, 3 * len(ring))]])
    features = rng.normal(size=(n, 3)) + np.outer(labels, [0.5, 0, 0])
    return _split(fd.Graph.from_edges(*edges, nodes=np.arange(n)), features, labels, None, rng)


def _split(graph, features, labels, task, rng):
    parts = np.split(rng.permutation(graph.n_nodes), [graph.n_nodes * 3 // 5, graph.n_nodes * 4 // 5])
    return fd.NodeData(graph, features, labels, *parts, task=task or "classification")


def assessed(data, seed, model="auto", **settings):
    return fd.assess(fd.Estimator(model, random_state=seed, **settings).fit(data), data)


def report(name, answers):
    counts = Counter(answers)
    print(f"{name:<22}{counts[True]:>7}{counts[False]:>10}{counts[None]:>13}", flush=True)


if __name__ == "__main__":
    n_random, n_rings = [*map(int, sys.argv[1:]), *(100, 20)[len(sys.argv) - 1 :]]
    print(f"{'':<22}{'helps':>7}{'does not':>10}{'cannot tell':>13}")
    for first, kind in enumerate(KINDS):
        seeds = range(first, n_random, len(KINDS))
        report(f"random, {kind}", [assessed(random_case(seed), seed).graph_helps for seed in seeds])
    report("planted ring", [assessed(ring_case(seed), seed).graph_helps for seed in range(n_rings)])
