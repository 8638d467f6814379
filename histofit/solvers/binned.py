"""Counts as the solvers see them, from a histogram or a bare array."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from histofit.arrays import Bools, Floats
from histofit.counting.histogram import Histogram
from histofit.errors import HistofitError


@dataclass(frozen=True, eq=False)
class Binned:
    """Counts at evenly spaced centres. A bin that is not `present` is missing data, with a count of 0."""

    counts: Floats
    centers: Floats
    width: float
    present: Bools

    @property
    def extent(self) -> tuple[int, int]:
        """The first and the last bin that is present."""
        return int(self.present.argmax()), len(self.present) - 1 - int(self.present[::-1].argmax())

    def variance_through(self, inward: Floats, outward: Floats) -> Floats:
        """The Poisson variance of outward·inwardᵀ·counts, a smoother of low rank."""
        covariance = (inward.T * self.counts) @ inward
        variance: Floats = np.maximum((outward @ covariance * outward).sum(axis=1), 0)
        return variance


Counts = Histogram | Binned | ArrayLike


def binned(source: Counts) -> Binned:
    if isinstance(source, Binned):
        return source
    if isinstance(source, Histogram):
        return Binned(source.counts.astype(float), source.centers, source.width, ~source.missing)
    counts = finite("The counts", source)
    if counts.ndim != 1 or not counts.size:
        raise HistofitError("The counts must be a Histogram or a 1-D array; make one with histogram().")
    if counts.min() < 0:
        raise HistofitError("The counts must not be negative.")
    return Binned(counts, np.arange(len(counts), dtype=float), 1.0, np.ones(len(counts), bool))


def finite(name: str, values: ArrayLike) -> Floats:
    """A float copy of a caller's numbers."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise HistofitError(f"{name} must be real, finite numbers.")
    return array.astype(float)


def points(X: ArrayLike) -> Floats:
    """A caller's N×d matrix; a 1-D array is one column."""
    matrix = finite("X", X)
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise HistofitError(f"X must be an N×d matrix with at least one entry, not of shape {matrix.shape}.")
    return matrix.reshape(len(matrix), -1)


def points_and_targets(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    matrix, targets = points(X), finite("y", y)
    if targets.shape != (len(matrix),):
        raise HistofitError(f"y must hold one number for each of the {len(matrix)} rows of X.")
    return matrix, targets
