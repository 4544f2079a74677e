"""Denoise and fill in hourly temperatures at Breton weather stations, against a mean baseline.

    python examples/molene.py $FIEDLER_DATA/molene

The data is Météo-France's Molène set for January 2014, as prepared by Benjamin Girault. The first week chooses
the settings, and only the later hours are scored.
"""

import sys
from pathlib import Path

import numpy as np

import fiedler as fd

FIRST_WEEK, NOISE, HELD_OUT, REPEATS = 7 * 24, 1.5, 7, 20


def read(path):
    table = np.loadtxt(path, str, delimiter=",", skiprows=1, encoding="utf-8")
    table = table[table[:, 0].argsort()]  # Both files then have their stations in one order.
    return table[:, 0], table[:, 1:].astype(float)


def error(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def report(title, errors):
    print(f"{title}: root mean square error in kelvin, over {REPEATS} draws")
    for name, values in errors.items():
        print(f"  {name:<28}{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}")


folder = Path(sys.argv[1])
(stations, places), (_, temperature) = read(folder / "stations.csv"), read(folder / "temperature.csv")
graph = fd.nearest_neighbor_graph(places, k=5, nodes=stations)
early, late = temperature[:, :FIRST_WEEK], temperature[:, FIRST_WEEK:]
generator = np.random.default_rng(0)

trial = generator.normal(early, NOISE)
candidates = [fd.filters.Tikhonov(strength) for strength in (0.1, 0.2, 0.5, 1, 2, 5, 10)]
smoother = min(candidates, key=lambda candidate: error(candidate.apply(graph, trial), early))
draws = [generator.normal(late, NOISE) for _ in range(REPEATS)]
report(
    "Denoising",
    {
        "noisy readings": [error(noisy, late) for noisy in draws],
        "mean of all stations": [error(noisy.mean(axis=0), late) for noisy in draws],
        repr(smoother): [error(smoother.apply(graph, noisy), late) for noisy in draws],
    },
)

errors = {"mean of the other stations": [], "harmonic interpolation": []}
for _ in range(REPEATS):
    hidden, gappy = generator.choice(len(stations), HELD_OUT, replace=False), late.copy()
    gappy[hidden] = np.nan
    errors["mean of the other stations"].append(error(np.nanmean(gappy, axis=0), late[hidden]))
    errors["harmonic interpolation"].append(error(fd.interpolate(graph, gappy)[hidden], late[hidden]))
report(f"Filling in {HELD_OUT} of {len(stations)} stations", errors)
