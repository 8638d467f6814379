"""The best cut of some values into two classes."""

from typing import NamedTuple

import numpy as np

from histofit.arrays import Array

#: This share of the values at each end is drawn in, so that a few hot pixels cannot be a class.
STRAYS = 0.002
BINS = 128


class Split(NamedTuple):
    #: The upper class lies above this.
    cut: float
    #: The share of the variance that lies between the classes: 0.64 for noise, and 1 for two exact levels.
    separation: float
    #: From the lower class's mean to the upper's.
    gap: float
    #: The variance within the classes.
    scatter: float


def split(values: Array, strays: float = STRAYS) -> Split:
    """Otsu's cut (1979) of finite values. Where several are as good, the middle one."""
    ordered = np.sort(values, axis=None)
    skipped = int(strays * len(ordered))
    low, high = float(ordered[skipped]), float(ordered[-1 - skipped])
    if low == high:
        return Split(high, 0.0, 0.0, 0.0)
    scaled = (ordered.astype(float).clip(low, high) - low) / (high - low)
    cuts = np.arange(BINS) / BINS
    below = scaled.searchsorted(cuts, "right")
    sums = np.cumsum(scaled - scaled.mean())[below - 1]
    between = sums**2 / (below * (len(scaled) - below))
    best = cuts[between == between.max()].mean()
    lower = below[between.argmax()]
    gap = (scaled[lower:].mean() - scaled[:lower].mean()) * (high - low)
    variance = scaled.var()
    scatter = (variance - between.max()) * (high - low) ** 2
    return Split(
        float(low + best * (high - low)), float(between.max() / variance), float(gap), float(scatter)
    )
