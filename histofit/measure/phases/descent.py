"""The fit of the phase model from one start."""

import math
from dataclasses import dataclass

import numpy as np

from histofit.arrays import Floats
from histofit.machine import importing
from histofit.measure.phases.cells import Cells
from histofit.measure.phases.mixture import Mixture, between, layout, masses, standardized

#: The least width of a phase, in bins.
NARROWEST = 0.15
# Weak priors, as standard deviations. They settle what the counts leave open, such as whether the
# pixels near a middle phase are its own or mixed from the two outer ones.
#: Of the logarithm of a width, about that of the others.
WIDTH_SPREAD = 0.1
#: Of a bridge's pixels, and of its lean, over the bridge's expected share of the boundary.
BRIDGE_SPREAD = 0.045
LEAN_SPREAD = 0.15


@dataclass(frozen=True, eq=False)
class Trial(Mixture):
    """A mixture held against the cells."""

    #: The model's share of the pixels in each cell.
    shares: Floats
    #: The part of them, in the end cells, that no tail accounts for.
    piled: float
    #: The deviance plus the priors.
    cost: float
    residuals: Floats
    #: Of the residuals, by the means and then by the logarithms of the widths.
    jacobian: Floats


def bridge_prior(fractions: Floats, piles: int) -> Floats:
    """Penalty rows on the weights: large phases share more boundary, and boundaries lean little."""
    pairs = layout(len(fractions)).pairs
    expected = np.exp(0.75 * pairs @ np.log(fractions + 0.01))[:, None]
    expected /= expected.sum()
    own = np.eye(len(pairs)) / expected
    rows = np.vstack([np.kron(own - 1, [1, 1]) / BRIDGE_SPREAD, np.kron(own, [1, -1]) / LEAN_SPREAD])
    return np.pad(rows, [(0, 0), (len(fractions), piles)])


def evaluate(cells: Cells, means: Floats, sigmas: Floats, prior: Floats, guess: Floats) -> Trial:
    """Solve for the weights by non-negative least squares, with the noise of the shares in `guess`."""
    with importing:
        from scipy.optimize import nnls

    order = means.argsort()
    means, sigmas = means[order], sigmas[order]
    count, plan, rows = len(means), layout(len(means)), len(cells.whiten)
    z, widths = standardized(cells.edges, means, sigmas)
    columns = np.concatenate([(plan.parts @ masses(z)).T, cells.piles], axis=1)
    whiten = cells.whiten / np.sqrt(cells.expected(guess))
    design = np.concatenate([whiten @ columns, prior])
    target = np.concatenate([whiten @ cells.shares, np.zeros(len(prior))])
    # A phase that has strayed from the data would be scaled up without bound.
    design[:, np.abs(columns[cells.present]).sum(axis=0) < 0.01] = 0
    solution = nnls(design, target, maxiter=50 * design.shape[1])[0]
    weights, shares = solution[: len(plan.parts)] @ plan.parts, (columns @ solution).clip(0)

    density = np.exp(-0.5 * np.minimum(z * z, 100)) * (weights[:, None] / widths / math.sqrt(2 * math.pi))
    by_sigma = (plan.mix * sigmas * (plan.mix @ sigmas)[:, None] / widths).T
    slopes = np.zeros((len(design), 2 * count))
    slopes[:rows] = whiten @ between(-np.concatenate([plan.mix.T @ density, by_sigma @ (density * z)]), 0).T
    # Kaufman's variable projection: the weights take up whatever part of a step they can.
    active = design[:, solution > 0]
    gram = active.T @ active
    slopes -= active @ np.linalg.solve(gram + np.diag(1e-10 * gram.diagonal()), active.T @ slopes)

    spread = (np.eye(count) - 1 / count) / WIDTH_SPREAD
    residuals = np.concatenate([design @ solution - target, spread @ np.log(sigmas)])
    return Trial(
        means=means,
        sigmas=sigmas,
        weights=weights,
        shares=shares,
        piled=float(solution[len(plan.parts) :].sum()),
        cost=cells.deviance(shares) + float(residuals[rows:] @ residuals[rows:]),
        residuals=residuals,
        jacobian=np.concatenate([slopes, np.concatenate([0 * spread, spread], axis=1)]),
    )


def descend(cells: Cells, means: Floats, sigmas: Floats, fractions: Floats, steps: int) -> Trial:
    """Levenberg–Marquardt in the means and the logarithms of the widths. O(steps · phases⁴ · cells)."""
    count, prior = len(means), bridge_prior(fractions, cells.piles.shape[1])
    first = evaluate(cells, means, sigmas, prior, cells.shares)
    best, damping = evaluate(cells, means, sigmas, prior, first.shares), 1e-3
    for _ in range(steps):
        # In units of its own width, a step in a mean is comparable with one in a logarithm.
        units = np.concatenate([best.sigmas, np.ones(count)])
        jacobian = best.jacobian * units
        normal = jacobian.T @ jacobian
        ridge = damping * (normal.diagonal().mean() + 1) * np.eye(2 * count)
        step = -np.linalg.solve(normal + ridge, jacobian.T @ best.residuals)
        step *= units / max(1, np.abs(step).max())
        sigmas = (best.sigmas * np.exp(step[count:])).clip(NARROWEST, np.ptp(cells.edges))
        # A phase must show in the unclipped cells, or it could hide in a pile of padding.
        means = (best.means + step[:count]).clip(cells.edges[1] - sigmas, cells.edges[-2] + sigmas)
        trial = evaluate(cells, means, sigmas, prior, best.shares)
        gain = best.cost - trial.cost
        best, damping = (trial, max(damping / 10, 1e-12)) if gain > 0 else (best, max(damping * 10, 1e-4))
        if abs(gain) < 0.001 * (best.cost + 1):
            break
    return best
