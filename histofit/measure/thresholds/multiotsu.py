"""Otsu's rule for several classes, solved exactly."""

import numpy as np

from histofit.arrays import Floats, Ints


def multiotsu(counts: Floats, classes: int) -> list[int]:
    """The last bin of each class but the highest, for the greatest variance between the classes.

    That variance is a sum over the classes of (Σ count·offset)² / Σ count, so the best cuts of the first
    bins into k classes follow from those into k − 1. As many bins as classes must be occupied.
    O(classes · bins · log bins).
    """
    bins = np.flatnonzero(counts)
    offsets = bins - np.average(bins, weights=counts[bins])
    pixels, sums = np.r_[0, counts[bins].cumsum()], np.r_[0, (counts[bins] * offsets).cumsum()]
    best, all_starts = np.r_[-np.inf, sums[1:] ** 2 / pixels[1:]], []
    for lower in range(1, classes):
        best, starts = _add_class(best, lower, pixels, sums)
        all_starts.append(starts)
    cuts, end = [], len(bins)
    for starts in reversed(all_starts):
        end = starts[end]
        cuts.append(int(bins[end - 1]))
    return cuts[::-1]


def _add_class(before: Floats, lower: int, pixels: Floats, sums: Floats) -> tuple[Floats, Ints]:
    """For each end, the best score with a class on top of `lower` others, and where that class starts.

    The best start never falls as the end rises. So each pass solves the ends midway between those that are
    solved, and searches only between their starts.
    """
    last = len(before) - 1
    best, starts = np.full(last + 1, -np.inf), np.full(last + 2, lower)
    starts[-1] = last
    for stride in 2 ** np.arange((last - lower).bit_length())[::-1]:
        ends = np.arange(lower + stride, last + 1, 2 * stride)
        low, high = starts[ends - stride], np.minimum(starts[np.minimum(ends + stride, last + 1)], ends - 1)
        sizes = high - low + 1
        firsts = sizes.cumsum() - sizes
        start, end = np.arange(sizes.sum()) + np.repeat(low - firsts, sizes), np.repeat(ends, sizes)
        scores = before[start] + (sums[end] - sums[start]) ** 2 / (pixels[end] - pixels[start])
        best[ends] = np.maximum.reduceat(scores, firsts)
        starts[ends] = np.minimum.reduceat(np.where(scores == best[end], start, last), firsts)
    return best, starts
