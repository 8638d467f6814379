"""The model of blurred phases.

A pure pixel of phase k is N(μₖ, σₖ²). A pixel at z blur widths from a boundary between phases i and
j holds the share t = Φ(z) of j, and is N((1 − t)μᵢ + tμⱼ, ((1 − t)σᵢ + tσⱼ)²). Pixels are spread
evenly over z, which gives each pair of phases a U-shaped bridge. A curved boundary has more pixels
on its outer side, so a bridge is two parts that lean opposite ways.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise

import numpy as np

from histofit.arrays import Floats
from histofit.machine import importing

#: A bridge is this many Gaussians, for z from −REACH to REACH. Farther out, pixels pass for pure.
NODES = 10
REACH = 2.2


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
    z = np.linspace(-REACH, REACH, 2 * NODES + 1)
    shares = np.array([(1 + math.erf(value / math.sqrt(2))) / 2 for value in z])
    t, steps = shares[1::2, None], np.diff(shares[::2])[:, None]
    leaning = (1 + np.outer([-1, 1], z[1::2] / REACH)) / NODES
    pure = np.eye(count)
    pairs = list(combinations(pure, 2))
    parts = np.zeros((count + 2 * len(pairs), count + NODES * len(pairs)))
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
    """Means and widths in bins, by rising mean, and the weights that go with them."""

    means: Floats
    sigmas: Floats
    #: The share of the pixels at each node.
    weights: Floats

    @property
    def fractions(self) -> Floats:
        """Blur keeps each phase's area, so a mixed pixel counts for each phase by its share."""
        areas = self.weights @ layout(len(self.means)).mix
        return np.asarray((areas + 1e-300) / (areas + 1e-300).sum())

    def components(self, edges: Floats) -> Floats:
        """Phases × bins: the share of the pixels between the edges, with the tails in the end bins."""
        used = self.weights > 0
        z, _ = standardized(edges, self.means, self.sigmas)
        owned = layout(len(self.means)).mix.T * self.weights
        return np.asarray(owned[:, used] @ masses(z[used]).clip(0))

    def crossings(self) -> Floats:
        """Between each two rising means, the cut that gives the fewest of their pixels to the other."""
        cuts = []
        for i, (low, high) in enumerate(pairwise(self.means)):
            edges = np.linspace(low, high, 202)
            lower, upper = self.components(edges)[i : i + 2]
            lead = np.cumsum(lower - upper)[:-1]
            # Across an empty valley every cut is as good, and the middle one is taken.
            cuts.append(np.median(edges[1:-1][lead >= lead.max() - 1e-9]))
        return np.array(cuts)


def contrast_to_noise(means: Floats, sigmas: Floats) -> Floats:
    """(μ₂ − μ₁) / √((σ₁² + σ₂²)/2) between neighbours; infinite where there is no noise."""
    noise = np.hypot(sigmas[:-1], sigmas[1:]) / math.sqrt(2)
    contrast = np.full(len(noise), np.inf)
    np.divide(np.diff(means), noise, out=contrast, where=noise > 0)
    return contrast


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
    """Nodes × cells: each node's share in each cell."""
    with importing:
        from scipy.special import ndtr

    return between(ndtr(z), 1)
