"""The model of blurred phases, and its least-squares fit from one start.

A pure pixel of phase k is N(μₖ, σₖ²). A pixel at z blur widths from a boundary between phases i and
j holds the share t = Φ(z) of j, and is N((1 − t)μᵢ + tμⱼ, ((1 − t)σᵢ + tσⱼ)²). Pixels are spread
evenly over z, which gives each pair of phases a U-shaped bridge. A curved boundary has more pixels
on its outer side, so a bridge is two parts that lean opposite ways.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from histofit.arrays import Floats
from histofit.measure.cells import Cells

T = dict(reach=2.0, nodes=10, lean=0.6, same=0.03, tie=0.5, even=0.5, pad=0.0, power=0.75, tol=0.01)
NARROWEST = 0.15


@dataclass(frozen=True, eq=False)
class Layout:
    """The Gaussians, or nodes, that make up the parts: first the pure phases, then the bridges."""

    #: Nodes × phases: what each node is a mix of.
    mix: Floats
    #: Nodes × phases: times the means, the distance between a node and the next.
    spacing: Floats
    #: Parts × nodes; each row adds up to 1.
    parts: Floats
    #: Pairs × phases: 1 for the two phases of each pair.
    pairs: Floats


@cache
def layout(count: int) -> Layout:
    nodes = int(T["nodes"])
    z = np.linspace(-T["reach"], T["reach"], 2 * nodes + 1)
    shares = np.array([(1 + math.erf(value / math.sqrt(2))) / 2 for value in z])
    t, steps = shares[1::2, None], np.diff(shares[::2])[:, None]
    leaning = (1 + T["lean"] * np.outer([-1, 1], z[1::2] / T["reach"])) / nodes
    pure = np.eye(count)
    pairs = list(combinations(pure, 2))
    parts = np.zeros((count + 2 * len(pairs), count + nodes * len(pairs)))
    parts[:count, :count] = pure
    parts[count:, count:] = np.kron(np.eye(len(pairs)), leaning)
    return Layout(
        np.vstack([pure, *((1 - t) * a + t * b for a, b in pairs)]),
        np.vstack([0 * pure, *(steps * (b - a) for a, b in pairs)]),
        parts,
        np.array([a + b for a, b in pairs]).reshape(-1, count),
    )


@dataclass(frozen=True, eq=False)
class Mixture:
    """Means and widths in bins, with the weights that fit best."""

    means: Floats
    sigmas: Floats
    #: The share of the pixels at each node.
    weights: Floats
    #: The share of the pixels in the first and the last cell that no tail accounts for.
    piles: Floats
    #: The model's share of the pixels in each cell.
    shares: Floats
    residuals: Floats
    jacobian: Floats

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals)

    @property
    def fractions(self) -> Floats:
        """Blur keeps each phase's area, so a mixed pixel counts for each phase by its share."""
        areas = self.weights @ layout(len(self.means)).mix
        return areas / max(areas.sum(), 1e-300)

    def components(self, edges: Floats) -> Floats:
        """Phases × bins: the share of the pixels between the edges, with the tails in the end bins."""
        used = self.weights > 0
        z, _ = standardized(edges, self.means, self.sigmas)
        return (layout(len(self.means)).mix.T * self.weights)[:, used] @ masses(z[used])


def standardized(edges: Floats, means: Floats, sigmas: Floats) -> tuple[Floats, Floats]:
    """Nodes × inner edges: each edge's distance from each node in widths; and those widths."""
    plan = layout(len(means))
    # Nodes farther apart than the noise is wide would ripple, so they are widened to meet.
    widths = np.hypot(plan.mix @ sigmas, 0.45 * plan.spacing @ means)[:, None]
    return (edges[1:-1] - (plan.mix @ means)[:, None]) / widths, widths


def between(below: Floats, total: float) -> Floats:
    """What lies in each cell, from what lies below each inner edge."""
    cells = np.empty((len(below), below.shape[1] + 1))
    cells[:, :-1], cells[:, -1] = below, total
    cells[:, 1:] -= below
    return cells


def masses(z: Floats) -> Floats:
    from scipy.special import ndtr

    return between(ndtr(z), 1)


def evaluate(cells: Cells, means: Floats, sigmas: Floats, prior: Floats) -> Mixture:
    """Solve for the weights by non-negative least squares, and differentiate what is left."""
    from scipy.optimize import nnls

    count, plan, rows = len(means), layout(len(means)), len(cells.whiten)
    z, widths = standardized(cells.edges, means, sigmas)
    columns = np.zeros((len(cells.shares), len(plan.parts) + 2))
    columns[:, :-2] = (plan.parts @ masses(z)).T
    columns[0, -2] = columns[-1, -1] = 1
    design = np.concatenate([cells.whiten @ columns, prior])
    target = np.concatenate([cells.whiten @ cells.shares, np.zeros(len(prior))])
    solution = nnls(design, target, maxiter=50 * design.shape[1])[0]
    weights = solution[:-2] @ plan.parts

    density = np.exp(-0.5 * np.minimum(z * z, 100)) * (weights[:, None] / widths / -math.sqrt(2 * math.pi))
    by_sigma = (plan.mix * sigmas * (plan.mix @ sigmas)[:, None] / widths).T
    slopes = np.zeros((len(design), 2 * count))
    slopes[:rows] = (
        cells.whiten @ between(np.concatenate([plan.mix.T @ density, by_sigma @ (density * z)]), 0).T
    )
    # Kaufman's variable projection: the weights take up whatever part of a step they can.
    active = design[:, solution > 0]
    gram = active.T @ active
    slopes -= active @ np.linalg.solve(gram + np.diag(1e-10 * gram.diagonal()), active.T @ slopes)

    spread = (np.eye(count) - 1 / count) / T["same"]
    return Mixture(
        means,
        sigmas,
        weights,
        solution[-2:],
        columns @ solution,
        np.concatenate([design @ solution - target, spread @ np.log(sigmas)]),
        np.concatenate([slopes, np.concatenate([0 * spread, spread], axis=1)]),
    )


def bridge_prior(fractions: Floats) -> Floats:
    """Penalty rows on the weights, which settle what the counts leave open."""
    count, pairs = len(fractions), layout(len(fractions)).pairs
    expected = np.exp(pairs @ np.log(fractions + 0.01) * T["power"])
    expected /= expected.sum()
    scale = 1 / (0.3 * expected[:, None])
    rows = np.zeros((2 * len(pairs), count + 2 * len(pairs) + 2))
    rows[: len(pairs), count:-2] = (
        np.kron((np.eye(len(pairs)) - expected[:, None]) * scale, [1, 1]) / T["tie"]
    )
    rows[len(pairs) :, count:-2] = np.kron(np.eye(len(pairs)) * scale, [1, -1]) / T["even"]
    return rows


def descend(cells: Cells, means: Floats, sigmas: Floats, fractions: Floats, steps: int) -> Mixture:
    """Levenberg–Marquardt in the means and the logarithms of the widths."""
    count, prior = len(means), bridge_prior(fractions)
    best, damping = evaluate(cells, means, sigmas, prior), 1e-3
    for _ in range(steps):
        # In units of its own width, a step in a mean is comparable with one in a logarithm.
        units = np.concatenate([best.sigmas, np.ones(count)])
        jacobian = best.jacobian * units
        normal = jacobian.T @ jacobian
        ridge = damping * (normal.diagonal().mean() + 1) * np.eye(2 * count)
        step = -np.linalg.solve(normal + ridge, jacobian.T @ best.residuals)
        step *= units / max(1, np.abs(step).max())
        trial = evaluate(
            cells,
            (best.means + step[:count]).clip(
                cells.edges[0] - 0.1 * cells.span, cells.edges[-1] + 0.1 * cells.span
            ),
            (best.sigmas * np.exp(step[count:])).clip(NARROWEST, cells.span),
            prior,
        )
        gain = best.cost - trial.cost
        best, damping = (trial, damping / 10) if gain > 0 else (best, max(damping * 10, 1e-4))
        if abs(gain) < T["tol"] * (best.cost + 1) * 0.1:
            break
    return best
