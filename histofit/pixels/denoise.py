"""A Gaussian blur that passes over left-out pixels, and the size of it that an image needs."""

import math

import numpy as np

from histofit.arrays import Array, Bools
from histofit.pixels.sampling import Sample
from histofit.pixels.split import split

#: The kernel ends at this many standard deviations, which leaves out 0.3% of it.
TRUNCATE = 3
#: The sizes that "auto" chooses from.
SIZES = (0.7, 1.0, 1.5, 2.0, 3.0)
#: A larger size must take this share off the variance within the classes.
LEAST_GAIN = 0.03


def reach(size: float) -> int:
    """How many pixels away a blur looks."""
    return math.ceil(TRUNCATE * size)


def blur(values: Array, kept: Bools, size: float) -> Array:
    """The Gaussian mean of the kept floats around each pixel, over the last two axes.

    The result is smaller by `reach(size)` on every side. It means nothing at a pixel that is not kept.
    """
    if kept.all():
        return _gaussian(values, size)
    weights = _gaussian(kept.astype(values.dtype), size)
    return np.asarray(_gaussian(np.where(kept, values, 0), size) / weights.clip(np.finfo(values.dtype).tiny))


def needed_blur(tiles: Sample) -> float:
    """The size that parts two classes best in a stack of patches, or 0. NaN is left out."""
    known = tiles.values[np.isfinite(tiles.values)]
    return 1.0 if len(known) and 0 < split(known).separation < 0.7 else 0.0


def _gaussian(values: Array, size: float) -> Array:
    # Sums of shifted slices are several times faster than scipy.ndimage, which works line by line in doubles.
    radius = reach(size)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / size) ** 2)
    weights = (weights / weights.sum()).astype(values.dtype)
    for _ in range(2):
        length = values.shape[-2] - 2 * radius
        shifted = [values[..., start : start + length, :] for start in range(2 * radius + 1)]
        total = shifted[radius] * weights[radius]
        pair = np.empty_like(total)
        for index in range(radius):
            np.add(shifted[index], shifted[-1 - index], out=pair)
            pair *= weights[index]
            total += pair
        values = total.swapaxes(-1, -2)
    return values
