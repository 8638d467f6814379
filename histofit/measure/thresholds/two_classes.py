"""The best single cut of a histogram whose curve has no real valley."""

import numpy as np

from histofit.arrays import Floats
from histofit.counting.histogram import Histogram
from histofit.counting.tally import before
from histofit.measure.thresholds.classic import BIN_VARIANCE, otsu

#: A class with a smaller share of the pixels is a sliver, and joins a neighbour.
SLIVER = 0.005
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


def cut_in_two(histogram: Histogram) -> int:
    """`leaning_otsu`, but never a cut that makes a class of a sliver of clipped pixels."""
    counts = histogram.binned.counts
    cut, others = leaning_otsu(counts), counts * ~histogram.binned.artefacts.piles
    smaller = min(slice(cut + 1), slice(cut + 1, None), key=lambda side: counts[side].sum())
    sliver = 2 * others[smaller].sum() < counts[smaller].sum() < SLIVER * counts.sum()
    return leaning_otsu(others) if sliver and np.count_nonzero(others) > 1 else cut


def leaning_otsu(counts: Floats) -> int:
    """Otsu's cut, moved towards the narrower class. Two bins must be occupied. O(bins)."""
    cut = otsu(counts)
    bins = np.arange(len(counts))
    (low, low_std), (high, high_std) = (mean_and_std(counts * side) for side in (bins <= cut, bins > cut))
    # Across empty bins Otsu's cut is the first of many that are as good, so start from the means.
    moved = (low + high) / 2 - LEAN * (high - low) * (high_std - low_std) / (high_std + low_std)
    return int(moved)


def splits_a_peak(counts: Floats, cut: int) -> bool:
    """Whether the pixels lie about as densely at `cut` as anywhere, over half a standard deviation."""
    reach = max(round(mean_and_std(counts)[1] / 4), 1)
    ranks, bins = np.r_[0, counts.cumsum()], np.arange(len(counts))
    near = ranks[np.minimum(bins + 1 + reach, len(counts))] - ranks[np.maximum(bins + 1 - reach, 0)]
    return bool(near[cut] > CROWN * near.max())


def foot_of_tail(histogram: Histogram) -> int | None:
    """The cut between a single peak and a heavy tail on one side of it, or None if it has none."""
    counts = histogram.binned.counts
    start, stop = _feet(counts)
    excess = (counts[:start].sum() - counts[stop:].sum()) / counts.sum()
    if abs(excess) < TAIL:
        return None
    cut = start - 1 if excess > 0 else stop - 1
    # Pores are spread over the image. A tail from one spot, such as a speck of dirt, has a large error.
    error = histogram.fraction_errors([histogram.snap(float(before(histogram.edges[cut + 1])))])[0]
    return cut if abs(excess) - error >= TAIL else None


def through_peak(counts: Floats) -> int:
    """The cut of a single peak into two. Its tails are left out, as their few pixels would drag it far."""
    start, stop = _feet(counts)
    body = counts[start:stop]
    return start + leaning_otsu(body) if np.count_nonzero(body) > 1 else leaning_otsu(counts)


def explained(counts: Floats, cuts: list[int]) -> float:
    """The variance between the classes, which Otsu's cut makes greatest for two."""
    starts, offsets = [0, *np.add(cuts, 1)], np.arange(len(counts)) - mean_and_std(counts)[0]
    pixels, sums = np.add.reduceat(counts, starts), np.add.reduceat(counts * offsets, starts)
    return float((sums**2 / np.maximum(pixels, 1)).sum() / counts.sum())


def _feet(counts: Floats) -> tuple[int, int]:
    """The start and the stop of a single peak's bins, judged by the quartiles, which tails hardly move."""
    shares = np.r_[0, counts.cumsum()] / counts.sum()
    lower, median, upper = np.interp([0.25, 0.5, 0.75], shares, np.arange(len(shares)))
    reach = FOOT * (upper - lower) / QUARTILES
    return max(round(median - reach), 0), round(median + reach)


def mean_and_std(counts: Floats) -> tuple[float, float]:
    """The mean and the standard deviation in bins, with each bin's pixels spread over it."""
    bins = np.arange(len(counts))
    mean = np.average(bins, weights=counts)
    return float(mean), float(np.sqrt(np.average((bins - mean) ** 2, weights=counts) + BIN_VARIANCE))
