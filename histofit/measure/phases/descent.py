"""The fit of the phase model from one start."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.machine import importing
from histofit.measure.phases.cells import Cells
from histofit.measure.phases.mixture import TAILS, Mixture, between, layout, masses

#: The least width of a phase, in bins.
NARROWEST = 0.15
#: How far a level may lie beyond the data, in starting widths. Farther out, the counts say nothing of it.
BEYOND = 3
#: The descent ends when a step gains less than this share of the cost.
TOLERANCE = 0.005
# Weak priors, as standard deviations. They settle what the counts leave open, such as whether the
# pixels near a middle phase are its own or mixed from the two outer ones.
#: Of the logarithm of a width, about that of the others.
WIDTH_SPREAD = 0.1
#: Of a bridge's pixels, and of its lean, over the bridge's expected share of the boundary.
BRIDGE_SPREAD = 0.045
LEAN_SPREAD = 0.15
#: Of a tail's share of its phase. Towards another phase, mixed pixels are the likelier cause.
OUTER_TAIL_SPREAD, INNER_TAIL_SPREAD = 0.15, 0.03
#: Of the difference between a left tail and its right one.
SKEW_SPREAD = 0.1
#: The tails' prior is centred this many deviations below 0, so that a phase that needs none gets none.
TAIL_DOUBT = 3.0
#: Of the share of an end pile that no phase explains, unless that is padding.
PILE_SPREAD = 0.05
#: Of the difference between the tails of a locked phase, which would move its mean.
LOCKED_SKEW = 1e-4


@dataclass(frozen=True, eq=False)
class Start:
    """Where a descent begins. The phases that the user placed come first."""

    levels: Floats
    widths: Floats
    fractions: Floats
    #: The least and the greatest level of each of the first phases. They are equal if it is locked.
    limits: Floats


@dataclass(frozen=True, eq=False)
class Trial(Mixture):
    """A mixture held against the cells."""

    #: The model's share of the pixels in each cell.
    shares: Floats
    #: The part of them, in the first and the last cell, that no phase accounts for.
    piled: Floats
    #: χ² plus the priors.
    cost: float
    residuals: Floats
    #: Of the residuals, by the levels and then by the logarithms of the widths.
    jacobian: Floats


def priors(cells: Cells, start: Start) -> tuple[Floats, Floats]:
    """Penalty rows on the weights of the parts and of the piles, and their targets.

    Tails are small and alike on both sides, large phases share more boundary, and boundaries lean little.
    """
    with importing:
        from scipy.linalg import block_diag

    count, sizes = len(start.levels), start.fractions + 0.01
    tails = np.kron(np.diag(1 / sizes), np.eye(TAILS))
    skews = np.full(count, SKEW_SPREAD)
    skews[np.flatnonzero(np.diff(start.limits) == 0)] = LOCKED_SKEW
    skewed = (tails[::2] - tails[1::2]) / skews.repeat(TAILS // 2)[:, None]
    expected = np.exp(0.75 * layout(count).pairs @ np.log(sizes))[:, None]
    own = np.eye(len(expected)) * expected.sum() / expected
    outward = np.c_[start.levels == start.levels.min(), start.levels == start.levels.max()]
    spreads = np.tile(np.where(outward, OUTER_TAIL_SPREAD, INNER_TAIL_SPREAD), TAILS // 2).reshape(-1, 1)
    rows = block_diag(
        np.vstack([tails / spreads, skewed]),
        np.vstack([np.kron(own - 1, [1, 1]) / BRIDGE_SPREAD, np.kron(own, [1, -1]) / LEAN_SPREAD]),
        np.diag(~cells.padded / (PILE_SPREAD * cells.shares[[0, -1]] + 1e-9)),
    )
    aims = np.where(np.arange(len(rows)) < len(tails), -TAIL_DOUBT, 0.0)
    return np.c_[np.zeros((len(rows), count)), rows], aims


def evaluate(cells: Cells, levels: Floats, widths: Floats, prior: Floats, aims: Floats, used: Bools) -> Trial:
    """Solve for the weights of the `used` parts and piles by non-negative least squares."""
    with importing:
        from scipy.optimize import nnls

    count, plan, rows = len(levels), layout(len(levels)), len(cells.whiten)
    centres, noise, widening = plan.maps @ np.concatenate([levels, widths])
    deviations = np.hypot(noise, widening)[:, None]
    z = (cells.edges[1:-1] - centres[:, None]) / deviations
    columns = np.concatenate([(plan.parts @ masses(z)).T, cells.piles], axis=1)
    design = np.concatenate([cells.whiten @ columns, prior])
    target = np.concatenate([cells.whiten @ cells.shares, aims])
    # A phase that has strayed from the data would be scaled up without bound.
    used = used & (cells.present @ columns > 0.01)
    solution = np.zeros(len(used))
    if used.any():
        needed = design[:, used].any(axis=1)
        solution[used] = nnls(design[needed][:, used], target[needed], maxiter=50 * len(used))[0]
    weights = solution[:-2] @ plan.parts

    density = np.exp(-0.5 * np.minimum(z * z, 100)) * (weights[:, None] / deviations / math.sqrt(2 * math.pi))
    wider = (noise[:, None] * plan.maps[1] + widening[:, None] * plan.maps[2]) / deviations
    slopes = np.zeros((len(design), 2 * count))
    slopes[:rows] = cells.whiten @ between(-plan.maps[0].T @ density - wider.T @ (density * z), 0).T
    slopes[:, count:] *= widths
    # Kaufman's variable projection: the weights take up whatever part of a step they can.
    active = design[:, solution > 0]
    gram = active.T @ active
    slopes -= active @ np.linalg.solve(gram + np.diag(1e-10 * gram.diagonal()), active.T @ slopes)

    spread = (np.eye(count) - 1 / count) / WIDTH_SPREAD
    residuals = np.concatenate([design @ solution - target, spread @ np.log(widths)])
    return Trial(
        levels=levels,
        widths=widths,
        weights=weights,
        shares=(columns @ solution).clip(0),
        piled=solution[-2:],
        cost=float(residuals @ residuals - aims @ aims),
        residuals=residuals,
        jacobian=np.concatenate([slopes, np.concatenate([0 * spread, spread], axis=1)]),
    )


def descend(cells: Cells, start: Start, steps: int, tails: bool) -> Trial:
    """SciPy's trust-region least squares in the levels and log widths. O(steps · phases⁴ · cells)."""
    with importing:
        from scipy.optimize import least_squares

    count, prior = len(start.levels), priors(cells, start)
    used = np.ones(prior[0].shape[1], bool)
    used[count : count + TAILS * count] = tails
    low = np.r_[cells.edges[0] - BEYOND * start.widths, np.full(count, math.log(NARROWEST))]
    high = np.r_[cells.edges[-1] + BEYOND * start.widths, np.full(count, math.log(np.ptp(cells.edges)))]
    low[: len(start.limits)], high[: len(start.limits)] = start.limits.T
    origin = np.r_[start.levels, np.log(start.widths)].clip(low, high)
    # In units of its own width, a step in a level is comparable with one in a logarithm.
    free, units = low < high, np.r_[start.widths, np.ones(count)]

    @lru_cache(2)
    def trial(*step: float) -> Trial:
        point = origin.copy()
        point[free] += units[free] * step
        return evaluate(cells, point[:count], np.exp(point[count:]), *prior, used)

    found = least_squares(
        lambda step: trial(*step).residuals,
        np.zeros(free.sum()),
        lambda step: (trial(*step).jacobian * units)[:, free],
        bounds=(((low - origin) / units)[free], ((high - origin) / units)[free]),
        method="dogbox",
        ftol=TOLERANCE,
        max_nfev=steps,
    )
    return trial(*found.x)
