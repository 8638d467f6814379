"""How far counts stray from a smooth curve. They are Poisson only if pixels are independent."""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Floats

#: The median of the square of a standard normal variable.
MEDIAN_SQUARE = 0.455
#: A bin with fewer pixels than this shows its noise badly.
FEWEST_PIXELS = 5
#: Fewer differences than this say nothing about the noise.
FEWEST_BINS = 12
#: A fourth difference cancels a curve's own shape up to a cubic, and leaves its noise.
DIFFERENCE = np.array([1, -4, 6, -4, 1])
#: The dispersion of bare counts is believed from here, as a rough shape can pass for less.
LEAST_OWN = 3.0


@dataclass(frozen=True)
class Noise:
    """From bin to bin, a count of μ has the variance dispersion·μ + ripple·μ²."""

    #: The pixels that act as one: 1 if they are independent, and 9 if each is repeated 3 × 3.
    dispersion: float = 1.0
    #: The relative variance of a pattern that rounding has left in the counts.
    ripple: float = 0.0

    def variance(self, expected: Floats) -> Floats:
        """Of each bin's count, if `expected` are their means."""
        mean = np.maximum(expected, 0)
        return mean * (self.dispersion + self.ripple * mean)


def tile_dispersion(counts: Floats) -> float:
    """From tiles × bins: the tiles' squared differences along the bins, over their Poisson value."""
    totals = counts.sum(axis=0)
    if len(totals) < FEWEST_BINS:
        return 1.0
    shares = counts / totals
    near = (counts[:, :-2] + counts[:, 1:-1] + counts[:, 2:]) / (totals[:-2] + totals[1:-1] + totals[2:])
    poisson = (1 - np.square(near).sum(axis=0)) * np.convolve(1 / totals, [1, 4, 1], "valid")
    ratios = np.square(np.diff(shares, 2)).sum(axis=0) / np.maximum(poisson, 1e-300)
    return max(float(np.median(ratios)), 1.0)


def own_dispersion(counts: Floats) -> float:
    """From the differences of the counts themselves, for those that have no tiles."""
    if len(counts) < FEWEST_BINS:
        return 1.0
    poisson = np.convolve(counts, DIFFERENCE**2, "valid")
    full = np.lib.stride_tricks.sliding_window_view(counts, len(DIFFERENCE)).min(axis=1) >= FEWEST_PIXELS
    if full.sum() < FEWEST_BINS:
        return 1.0
    found = (
        float(np.median(np.convolve(counts, DIFFERENCE, "valid")[full] ** 2 / poisson[full])) / MEDIAN_SQUARE
    )
    return found if found > LEAST_OWN else 1.0
