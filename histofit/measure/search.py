"""Where the phase fit starts from, and how many phases it settles on."""

from collections.abc import Iterator

import numpy as np

from histofit.arrays import Floats
from histofit.measure.cells import Cells
from histofit.measure.mixture import NARROWEST, T, Mixture, descend

MOST_PHASES = 8
T.update(short=4, long=20, drop=0.5, floor=1.0, cnr=1.5)


def partition(cells: Cells, count: int, power: float) -> tuple[Floats, Floats]:
    """The means and pooled width of the best k-means classes, by dynamic programming. O(count · cells²)."""
    x, widths = cells.centers, np.diff(cells.edges)
    density = cells.shares / widths
    # A pile at an end would claim a class of its own.
    density[[0, -1]] = np.minimum(density[[0, -1]], density[1:-1].max())
    mass = density**power * widths + 1e-12
    n, first = np.r_[0, np.cumsum(mass)], np.r_[0, np.cumsum(mass * x)]
    held = n - n[:, None]
    gain = np.where(held > 0, (first - first[:, None]) ** 2 / np.maximum(held, 1e-15), -np.inf)
    best, choices = gain[0], []
    for _ in range(count - 1):
        totals = best[:, None] + gain
        best = totals.max(axis=0)
        choices.append(totals.argmax(axis=0))
    bounds = [len(x)]
    for choice in reversed(choices):
        bounds.insert(0, choice[bounds[0]])
    bounds.insert(0, 0)
    means = np.diff(first[bounds]) / np.diff(n[bounds])
    variance = mass @ (x - np.repeat(means, np.diff(bounds))) ** 2 / n[-1]
    return means, np.full(count, max(0.8 * np.sqrt(variance), 0.5))


def starts(cells: Cells, fewer: Mixture | None) -> Iterator[tuple[Floats, Floats]]:
    """Means and widths for one phase more than `fewer` has."""
    if fewer is None:
        yield partition(cells, 1, 1)
        return
    count = len(fewer.means) + 1
    yield partition(cells, count, 1)
    yield partition(cells, count, 0.4)
    lacking = np.convolve(np.sqrt(cells.shares) - np.sqrt(fewer.shares.clip(0)), np.ones(5))[2:-2]
    yield np.append(fewer.means, cells.centers[lacking.argmax()]), np.append(fewer.sigmas, fewer.sigmas.min())


def grow(cells: Cells, fewer: Mixture | None) -> Mixture:
    """The best fit with one phase more: a few steps from each start, then the leader to its end."""
    trials = [
        descend(cells, means, sigmas, np.full(len(means), 1 / len(means)), int(T["short"]))
        for means, sigmas in starts(cells, fewer)
    ]
    leader = min(trials, key=lambda trial: trial.cost)
    order = leader.means.argsort()
    return descend(cells, leader.means[order], leader.sigmas[order], leader.fractions[order], int(T["long"]))


def search(cells: Cells, count: int | None) -> Mixture:
    fits = [grow(cells, None)]
    most = min(count or MOST_PHASES, len(cells.shares))

    def score(fit: Mixture) -> float:
        return float(np.log(fit.cost + T["floor"] * len(cells.shares)) + T["drop"] * len(fit.means))

    while len(fits) < most:
        fits.append(grow(cells, fits[-1]))
        if not count and score(fits[-1]) > score(fits[-2]):
            break
    return fits[-1] if count else min(fits, key=score)
