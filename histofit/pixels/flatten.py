"""Uneven light, fitted together with the levels of two classes so that it is not taken for one of them.

A pixel of level L is seen as L + b·(1 + c·(L − pivot)), where b is a smooth surface with a mean of 0.
With c = 0 the shading is added, and with c = 1 / pivot it multiplies.
"""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Array
from histofit.pixels.sampling import Sample
from histofit.pixels.split import split
from histofit.pixels.surface import Smoother, Surface

ROUNDS = 10
#: No part of a frame is stretched by more than the inverse of this, as it would be mostly noise.
LEAST_GAIN = 0.2
#: A pixel this many median deviations from its class's level has half the weight.
OUTLYING = 3.0
#: No class counts as narrower than this share of the whole spread, so that a clipped one cannot rule.
NARROWEST = 0.05


@dataclass(frozen=True, eq=False)
class Shading:
    #: b, c and the pivot of the formula above.
    surface: Surface
    contrast: float
    pivot: float
    #: The kernel's standard deviation, in pixels.
    size: float

    def remove(self, values: Array, shade: Array) -> Array:
        """The levels L of floats, where the surface is `shade`."""
        if not self.contrast:
            return np.asarray(values - shade)
        gain = np.maximum(1 + self.contrast * shade, LEAST_GAIN)
        return np.asarray((values - shade - self.pivot) / gain + self.pivot)

    def remove_from(self, sample: Sample) -> Sample:
        shade = self.surface.at(sample.grid.rows.ravel(), sample.grid.columns.ravel())
        return Sample(sample.grid, self.remove(sample.values, shade))


def fit_shading(points: Sample, size: float) -> Shading | None:
    """None if there is nothing to fit."""
    values, known = np.nan_to_num(means := points.means), np.isfinite(means)
    if known.sum() < 100 or not (spread := values[known].std()):
        return None
    rows, columns = points.grid.rows.mean(axis=1), points.grid.columns.mean(axis=1)
    smoother = Smoother(rows, columns, size)
    shade = smoother.fit(values - values[known].mean(), known * 1.0).at(rows, columns)
    for _ in range(ROUNDS):
        flat = values - shade
        upper = flat > split(flat[known]).cut
        levels, weights = np.zeros_like(values), np.zeros_like(values)
        for members in known & upper, known & ~upper:
            if members.any():
                levels[members] = level = np.median(flat[members])
                offsets = flat[members] - level
                width = max(np.median(np.abs(offsets)), NARROWEST * spread)
                weights[members] = 1 / ((OUTLYING * width) ** 2 + offsets**2)
        surface = smoother.fit(values - levels, weights)
        shade = surface.at(rows, columns)
    return Shading(Surface(surface.heights - shade[known].mean(), surface.spacing), 0.0, 0.0, size)


def needed_shading(points: Sample) -> Shading | None:
    """The shading, if taking it away makes the classes clearly sharper."""
    shading = fit_shading(points, round(max(points.grid.rows.max(), points.grid.columns.max()) / 8 + 1))
    return shading if shading and shading.surface.heights.std() > 0.4 * np.nanstd(points.means) else None
