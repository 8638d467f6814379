"""Uneven light, fitted together with two classes so that it is not taken for one of them.

Each class's level is a smooth surface over the frame. A pixel is moved and scaled so that both surfaces
become flat at their mean heights, which mends shading that is added and shading that multiplies alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.pixels.sampling import Sample
from histofit.pixels.split import split
from histofit.pixels.surface import Smoother, Surface

#: Classes and surfaces are found in turn this often. More changes no Dice score by over 0.002.
ROUNDS = 6
#: Contrast is changed by at most this factor. Past it, a dark corner would be mostly noise.
MOST_GAIN = 3.0
#: A point this many median deviations from its class's level has half the weight, as a third phase may be.
OUTLYING = 3.0
#: No class counts as narrower than this share of the whole spread, so that a clipped one cannot rule.
NARROWEST = 0.05
#: Where a class has less than this share of its usual density, its surface follows the other's.
SCARCE = 0.3
#: "auto" uses a size of the longer side over this. Finer begins to follow single grains.
SIZES_ACROSS = 12
#: "auto" flattens if that takes this share off the variance within the classes,
LEAST_SHARPENING = 0.1
#: and the best cut wanders over the frame by this share of the gap between them,
LEAST_DRIFT = 0.04
#: and the histogram's entropy rises by no more than this, as it does when further phases are smeared.
MOST_SMEARING = 0.02
#: Fewer points than this tell nothing.
FEWEST = 200


@dataclass(frozen=True, eq=False)
class Shading:
    """A flat pixel is `value · gain + offset`."""

    gain: Surface
    offset: Surface
    #: The kernel's standard deviation, in pixels.
    size: float

    def remove_from(self, sample: Sample) -> Sample:
        place = sample.grid.rows.ravel(), sample.grid.columns.ravel()
        return Sample(sample.grid, sample.values * self.gain.at(*place) + self.offset.at(*place))


class _Fit(NamedTuple):
    shading: Shading
    #: The known points, before and after.
    values: Floats
    flat: Floats
    #: The standard deviation, over the frame, of the level midway between the classes.
    drift: float
    #: The mean logarithm of the gain.
    stretch: float


def fit_shading(points: Sample, size: float) -> Shading | None:
    """None if there is nothing to fit."""
    fit = _best_fit(points, size)
    return fit.shading if fit else None


def needed_shading(points: Sample) -> Shading | None:
    """The shading, if taking it away makes the classes clearly sharper."""
    longer = max(points.grid.rows.max(), points.grid.columns.max()) + 1
    if not (fit := _best_fit(points, float(np.ceil(longer / SIZES_ACROSS)))):
        return None
    spread = fit.values.std()
    smearing = _entropy(fit.flat, spread) - _entropy(fit.values, spread) - fit.stretch
    sharper = split(fit.flat).scatter < (1 - LEAST_SHARPENING) * split(fit.values).scatter
    drifts = fit.drift > LEAST_DRIFT * split(fit.flat).gap
    return fit.shading if sharper and drifts and smearing < MOST_SMEARING else None


def _best_fit(points: Sample, size: float) -> _Fit | None:
    means = points.means
    known = np.isfinite(means)
    if known.sum() < FEWEST or not split(means[known]).gap:
        return None
    values = np.where(known, means, np.median(means[known]))
    rows, columns = points.grid.rows.mean(axis=1), points.grid.columns.mean(axis=1)
    # Under strong shading the classes show only beside the local mean, and large grains only without it.
    local = Smoother(rows, columns, 2 * size).fit(values - values.mean(), known * 1.0).at(rows, columns)
    smoother = Smoother(rows, columns, size)
    fits = [_fit(values, known, start, smoother) for start in (values, values - local)]
    return min(filter(None, fits), key=lambda fit: split(fit.flat).scatter, default=None)


def _fit(values: Floats, known: Bools, flat: Floats, smoother: Smoother) -> _Fit | None:
    """Takes turns at sorting the `flat` points into classes, and at fitting each class's surface."""
    narrowest, place = NARROWEST * values[known].std(), (smoother.rows, smoother.columns)
    for _ in range(ROUNDS):
        upper = flat > split(flat[known]).cut
        if not (known & upper).any():
            return None
        classes = [_Class.of(flat, known & members, narrowest) for members in (~upper, upper)]
        (low, dark), (high, bright) = _surfaces(values, classes, smoother)
        if high <= low:
            return None
        gain = 1 / ((bright - dark) / (high - low)).clip(1 / MOST_GAIN, MOST_GAIN)
        middle = (dark + bright) / 2
        gains, offsets = smoother.surface(gain), smoother.surface((low + high) / 2 - gain * middle)
        flat = values * gains.at(*place) + offsets.at(*place)
    drift = smoother.surface(middle).at(*place)[known].std()
    stretch = np.log(gains.at(*place)[known]).mean()
    return _Fit(Shading(gains, offsets, smoother.size), values[known], flat[known], drift, stretch)


class _Class(NamedTuple):
    level: float
    width: float
    #: From 0 to 1 for each point, and 0 for those of the other class.
    weights: Floats

    @classmethod
    def of(cls, flat: Floats, members: Bools, narrowest: float) -> "_Class":
        level = float(np.median(flat[members]))
        width = max(float(np.median(np.abs(flat[members] - level))), narrowest)
        return cls(level, width, members / (1 + ((flat - level) / (OUTLYING * width)) ** 2))


def _surfaces(values: Floats, classes: list[_Class], smoother: Smoother) -> list[tuple[float, Floats]]:
    """Each class's mean level, and its heights at the nodes: a surface that they share, and its own part."""
    lower, upper = classes
    levels = np.where(upper.weights > 0, upper.level, lower.level)
    shared = smoother.fit(values - levels, lower.weights + upper.weights * (lower.width / upper.width) ** 2)
    place = smoother.rows, smoother.columns
    rest, found = values - levels - shared.at(*place), []
    for level, _, weights in classes:
        # Every point also casts a light vote for no part of its own.
        votes = weights + SCARCE * weights.mean()
        heights = level + shared.heights + smoother.fit(rest * weights / votes, votes).heights
        found.append((float(np.average(smoother.surface(heights).at(*place), weights=weights)), heights))
    return found


def _entropy(values: Floats, spread: float) -> float:
    """Of a lightly smoothed histogram, with 20 bins to `spread`."""
    bins = (20 * ((values - np.median(values)) / spread).clip(-20, 20)).round().astype(int)
    shares = np.convolve(np.bincount(bins - bins.min()), [1, 4, 6, 4, 1]) / (16 * len(values))
    return float(-(shares * np.log(shares, where=shares > 0, out=np.zeros_like(shares))).sum())
