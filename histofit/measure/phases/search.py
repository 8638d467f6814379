"""Where the phase fit starts from, and how many phases it settles on."""

from collections.abc import Iterator

import numpy as np

from histofit.arrays import Floats
from histofit.measure.phases.cells import TRUSTED_PIXELS, Cells
from histofit.measure.phases.descent import Trial, descend
from histofit.measure.phases.mixture import contrast_to_noise

MOST_PHASES = 8
#: The largest misfit at which the model still describes a histogram.
FAIR_MISFIT = 0.0175
#: Neighbours with less contrast-to-noise describe one skewed peak.
LEAST_CONTRAST = 2
LEAST_FRACTION = 0.0002
#: The Levenberg–Marquardt steps that each start gets, and that the best of them goes on for.
TRIAL_STEPS, FINAL_STEPS = 4, 20
#: What a further phase must divide the cost by. A model that is far off takes any real help; a near one must
#: not chase the shape of its peaks.
GAIN_WHEN_FAR, GAIN_WHEN_NEAR, FAR_MISFIT = 1.3, 2, 4 * FAIR_MISFIT
#: The cost, for each pixel, of a model that is off by under 2% in each cell. No gain below it counts.
CLOSE_ENOUGH = 0.0003
#: A start from the density to this power finds the small phases.
FLATTENING = 0.4
#: A phase is cut in two at this many of its widths to either side.
SPLIT = 0.7


def partition(cells: Cells, count: int, power: float) -> tuple[Floats, Floats]:
    """The means and pooled width of the best k-means classes of density^power.

    A power below 1 favours small phases. By dynamic programming, O(count · cells²).
    """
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


def starts(cells: Cells, fewer: Trial | None) -> Iterator[tuple[Floats, Floats]]:
    """Means and widths for one phase more than `fewer` has."""
    if fewer is None:
        yield partition(cells, 1, 1)
        return
    count = len(fewer.means) + 1
    yield partition(cells, count, 1)
    yield partition(cells, count, FLATTENING)
    means, sigmas = fewer.means, fewer.sigmas
    errors = (np.sqrt(cells.shares) - np.sqrt(fewer.shares)) * cells.present
    # A new phase where the most pixels are unexplained.
    place = cells.centers[np.convolve(errors, np.ones(3), "same").argmax()]
    yield np.append(means, place), np.append(sigmas, sigmas.min())
    # The phase that fits worst, cut in two.
    own = fewer.components(cells.edges)
    worst = (own / (own.sum(axis=0) + 1e-12) @ errors**2).argmax()
    halves = np.arange(count - 1) == worst
    yield (
        np.append(means - SPLIT * sigmas * halves, means[worst] + SPLIT * sigmas[worst]),
        np.append(sigmas * (1 - 0.5 * halves), 0.5 * sigmas[worst]),
    )


def grow(cells: Cells, fewer: Trial | None) -> Trial:
    """The best fit with one phase more: a few steps from each start, then the leader to its end."""
    trials = [
        descend(cells, means, sigmas, np.full(len(means), 1 / len(means)), steps=TRIAL_STEPS)
        for means, sigmas in starts(cells, fewer)
    ]
    leader = min(trials, key=lambda trial: trial.cost * (1 if distinct(trial) else 2))
    return descend(cells, leader.means, leader.sigmas, leader.fractions, steps=FINAL_STEPS)


def distinct(fit: Trial) -> bool:
    """Whether each phase has pixels and stands apart."""
    return bool(
        fit.fractions.min() > LEAST_FRACTION
        and (contrast_to_noise(fit.means, fit.sigmas) > LEAST_CONTRAST).all()
    )


def search(cells: Cells, count: int | None) -> Trial:
    """Add one phase at a time, up to `count`; without one, for as long as it pays."""
    best = fit = grow(cells, None)
    floor = len(cells.shares) + CLOSE_ENOUGH * min(cells.pixels, TRUSTED_PIXELS)
    for phases in range(2, min(count or MOST_PHASES, len(cells.shares)) + 1):
        added, misfit = phases - len(best.means), cells.misfit(best.shares, best.piled)
        if not count and added > 2 and misfit <= FAIR_MISFIT:
            break
        fit = grow(cells, fit)
        needed = GAIN_WHEN_FAR if misfit > FAR_MISFIT else GAIN_WHEN_NEAR
        if count or (distinct(fit) and best.cost + floor > needed**added * (fit.cost + floor)):
            best = fit
    return best
