"""The classic thresholds of a histogram, each as the last bin of the lower class.

Each takes counts with at least two occupied bins, and costs O(bins) unless it says otherwise.
"""

import numpy as np

from histofit.arrays import Array, Floats
from histofit.machine import importing

#: Huang's rule costs bins², so it merges a longer histogram to this many.
HUANG_BINS = 1024
#: The variance of values spread evenly over one bin. It keeps a class of one level from having none.
BIN_VARIANCE = 1 / 12


def otsu(counts: Floats) -> int:
    """The greatest variance between the classes.

    Otsu (1979), "A threshold selection method from gray-level histograms". Every analysis needs it, and
    importing scikit-image's would add a third to the time of a command.
    """
    first, counts = _occupied(counts)
    sums = counts * np.arange(len(counts))
    lower, upper = counts.cumsum()[:-1], counts[::-1].cumsum()[-2::-1]
    gaps = sums[::-1].cumsum()[-2::-1] / upper - sums.cumsum()[:-1] / lower
    return first + int(np.argmax(lower * upper * gaps**2))


def isodata(counts: Floats) -> int:
    """The lowest cut that lies midway between the means of its classes, by scikit-image.

    Ridler and Calvard (1978), "Picture thresholding using an iterative selection method".
    """
    with importing:
        from skimage.filters import threshold_isodata

    first, counts = _occupied(counts)
    return first + int(threshold_isodata(hist=(counts, np.arange(len(counts)))))


def yen(counts: Floats) -> int:
    """The greatest correlation within the classes, by scikit-image.

    Yen, Chang and Chang (1995), "A new criterion for automatic multilevel thresholding".
    """
    with importing:
        from skimage.filters import threshold_yen

    first, counts = _occupied(counts)
    return first + int(threshold_yen(hist=(counts, np.arange(len(counts)))))


def triangle(counts: Floats) -> int:
    """The bin farthest below the line from the tallest bin to the foot of the longer tail.

    Zack, Rogers and Latt (1977), "Automatic measurement of sister chromatid exchange frequency".
    Equal to scikit-image's `threshold_triangle`, which takes pixels and no histogram.
    """
    first, last = np.flatnonzero(counts)[[0, -1]]
    top = counts.argmax()
    tail = np.arange(last, top, -1) if top - first < last - top else np.arange(first, top)
    return int(tail[(counts[top] * np.arange(len(tail)) - len(tail) * counts[tail]).argmax()])


def li(counts: Floats) -> int:
    """The cut at the logarithmic mean of its classes' means, which count from the first bin.

    Li and Tam (1998), "An iterative algorithm for minimum cross entropy thresholding".
    """
    first, counts = _occupied(counts)
    low, high = _class_means(counts, first + np.arange(len(counts)))
    with np.errstate(divide="ignore"):
        following = (high - low) / (np.log(high) - np.log(low))
    return first + _settle(np.floor(following + 0.5) - first, start=_mean(counts) + 0.5)


def minerror(counts: Floats) -> int:
    """The cut at which two Gaussians cross, each fitted to its class, iterated from the mean.

    Kittler and Illingworth (1986), "Minimum error thresholding". The logarithm is to base 10 as in ImageJ,
    where the paper has the natural one.
    """
    first, counts = _occupied(counts)
    bins = np.arange(len(counts), dtype=float)
    (p, q), (low, high) = _class_sums(counts), _class_means(counts, bins)
    u, v = np.maximum(_class_means(counts, bins**2) - np.square([low, high]), BIN_VARIANCE)
    # They cross where a·t² − 2b·t + c = 0. This form of the root holds for equal variances too.
    a, b, c = 1 / u - 1 / v, low / u - high / v, low**2 / u - high**2 / v + np.log10(u * q**2 / (v * p**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        following = c / (b - np.sqrt(b**2 - a * c))
    return first + _settle(np.floor(following), start=_mean(counts))


def huang(counts: Floats) -> int:
    """The least fuzziness: the entropy of each pixel's membership of its class, which falls with distance.

    Huang and Wang (1995), "Image thresholding by minimizing the measures of fuzziness". O(HUANG_BINS²).
    """
    first, counts = _occupied(counts)
    step = -(-len(counts) // HUANG_BINS)
    counts = np.add.reduceat(counts, np.arange(0, len(counts), step))
    bins = np.arange(len(counts))
    low, high = _class_means(counts, bins)
    means = np.where(bins <= bins[:-1, None], low[:, None], high[:, None])
    membership = 1 / (1 + np.abs(bins - means) / bins[-1])
    fuzziness = -(_x_log_x(membership) + _x_log_x(1 - membership)) @ counts
    return first + (int(fuzziness.argmin()) + 1) * step - 1


def maxentropy(counts: Floats) -> int:
    """The greatest sum of the entropies of the two classes.

    Kapur, Sahoo and Wong (1985), "A new method for gray-level picture thresholding using the entropy of
    the histogram".
    """
    first, counts = _occupied(counts)
    pixels = _class_sums(counts)
    entropies = np.log(pixels) - _class_sums(_x_log_x(counts)) / pixels
    return first + int(entropies.sum(axis=0).argmax())


def moments(counts: Floats) -> int:
    """The share of dark pixels with which an image of two levels keeps the first three moments.

    Tsai (1985), "Moment-preserving thresholding: a new approach".
    """
    first, counts = _occupied(counts)
    offsets = np.arange(len(counts)) - _mean(counts)
    skewness = np.average(offsets**3, weights=counts) / np.average(offsets**2, weights=counts) ** 1.5
    share = (1 + skewness / np.sqrt(4 + skewness**2)) / 2
    return first + int(np.searchsorted(counts.cumsum()[:-2], share * counts.sum(), "right"))


def _occupied(counts: Floats) -> tuple[int, Floats]:
    """The first occupied bin, and the counts from there to the last."""
    first, last = np.flatnonzero(counts)[[0, -1]]
    return int(first), counts[first : last + 1]


def _mean(counts: Floats) -> float:
    return float(np.average(np.arange(len(counts)), weights=counts))


def _class_sums(terms: Floats) -> Floats:
    """Two rows: the sum of `terms` over the lower class and over the upper, for each cut."""
    return np.array([terms.cumsum()[:-1], terms[::-1].cumsum()[-2::-1]])


def _class_means(counts: Floats, values: Array) -> Floats:
    return _class_sums(counts * values) / _class_sums(counts)


def _x_log_x(values: Floats) -> Floats:
    return values * np.log(np.where(values > 0, values, 1))


def _settle(following: Floats, start: float) -> int:
    """Goes from each cut to the one `following` it, until one repeats or is followed by none."""
    cut, seen = min(int(start), len(following) - 1), set()
    while cut not in seen and 0 <= following[cut] < len(following):
        seen.add(cut)
        cut = int(following[cut])
    return cut
