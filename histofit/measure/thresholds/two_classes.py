"""The best single cut of a histogram whose curve has no real valley."""

import numpy as np

from histofit.arrays import Floats
from histofit.measure.thresholds.classic import BIN_VARIANCE, otsu

#: Otsu's cut lies midway between the class means, and so too far into the wider class. It is moved back by
#: this share of their distance, times (σ₂ − σ₁)/(σ₂ + σ₁). From 0.1 to 0.2 does as well on labelled images.
LEAN = 0.15
#: A cut goes through a peak where the counts are above this share of the greatest.
CROWN = 0.5
#: The foot of a peak is this many of its standard deviations out. A Gaussian has 0.6% beyond it.
FOOT = 2.5
#: A tail is a class if it holds this share of the pixels more than the peak's other side does.
TAIL = 0.02
#: The distance between the quartiles of a Gaussian, in standard deviations.
QUARTILES = 1.349


def leaning_otsu(counts: Floats) -> int:
    """Otsu's cut, moved towards the narrower class. Two bins must be occupied. O(bins)."""
    cut = otsu(counts)
    bins = np.arange(len(counts))
    (low, low_std), (high, high_std) = (_moments(counts * side) for side in (bins <= cut, bins > cut))
    # Across empty bins Otsu's cut is the first of many that are as good, so start from the means.
    moved = (low + high) / 2 - LEAN * (high - low) * (high_std - low_std) / (high_std + low_std)
    return int(moved)


def splits_a_peak(counts: Floats, cut: int) -> bool:
    """Whether the pixels lie about as densely at `cut` as anywhere, over half a standard deviation."""
    reach = max(round(_moments(counts)[1] / 4), 1)
    ranks, bins = np.r_[0, counts.cumsum()], np.arange(len(counts))
    near = ranks[np.minimum(bins + 1 + reach, len(counts))] - ranks[np.maximum(bins + 1 - reach, 0)]
    return bool(near[cut] > CROWN * near.max())


def foot_of_tail(counts: Floats) -> int | None:
    """The cut between a single peak and a heavy tail on one side of it, or None if it has none."""
    start, stop = _feet(counts)
    excess = (counts[:start].sum() - counts[stop:].sum()) / counts.sum()
    if abs(excess) < TAIL:
        return None
    return start - 1 if excess > 0 else stop - 1


def through_peak(counts: Floats) -> int:
    """The cut of a single peak into two. Its tails are left out, as their few pixels would drag it far."""
    start, stop = _feet(counts)
    body = counts[start:stop]
    return start + leaning_otsu(body) if np.count_nonzero(body) > 1 else leaning_otsu(counts)


def explained(counts: Floats, cuts: list[int]) -> float:
    """The variance between the classes, which Otsu's cut makes greatest for two."""
    starts, offsets = [0, *np.add(cuts, 1)], np.arange(len(counts)) - _moments(counts)[0]
    pixels, sums = np.add.reduceat(counts, starts), np.add.reduceat(counts * offsets, starts)
    return float((sums**2 / np.maximum(pixels, 1)).sum() / counts.sum())


def _feet(counts: Floats) -> tuple[int, int]:
    """The start and the stop of a single peak's bins, judged by the quartiles, which tails hardly move."""
    shares = np.r_[0, counts.cumsum()] / counts.sum()
    lower, median, upper = np.interp([0.25, 0.5, 0.75], shares, np.arange(len(shares)))
    reach = FOOT * (upper - lower) / QUARTILES
    return max(round(median - reach), 0), round(median + reach)


def _moments(counts: Floats) -> tuple[float, float]:
    """The mean and the standard deviation in bins, with each bin's pixels spread over it."""
    bins = np.arange(len(counts))
    mean = np.average(bins, weights=counts)
    return float(mean), float(np.sqrt(np.average((bins - mean) ** 2, weights=counts) + BIN_VARIANCE))
