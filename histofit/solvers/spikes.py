"""Point masses in a histogram: padding, clipping, labels."""

import numpy as np

from histofit.arrays import Bools, Floats

#: A spike stands this many standard deviations above its surroundings, and this many times as high.
SIGNIFICANCE = 4.0
RATIO = 2.0


def surroundings(counts: Floats) -> Floats:
    """The level beside each bin: the mean of the two bins on its higher side."""
    padded = np.pad(counts, 2)
    pairs = (padded[1:] + padded[:-1]) / 2
    return np.maximum(pairs[:-3], pairs[3:])


def find_spikes(counts: Floats, dispersion: float = 0.0) -> Bools:
    """The bins that tower over both sides, if a count of μ has the variance μ + dispersion·μ²."""
    level = surroundings(counts)
    padded = np.pad(counts, 1)
    towers = counts > RATIO * np.maximum(padded[:-2], padded[2:])
    # The square root of a Poisson count has a standard deviation of ½.
    excess = 2 * (np.sqrt(counts + 0.375) - np.sqrt(level + 0.375))
    spikes: Bools = towers & (excess > SIGNIFICANCE * np.sqrt(1 + dispersion * level))
    return spikes
