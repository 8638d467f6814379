"""Uneven light, fitted together with the classes so that it is not taken for one of them.

Each class's level is a smooth surface over the frame. A pixel is moved and scaled so that the surfaces
become flat at their mean heights, which mends shading that is added and shading that multiplies alike.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.pixels.sampling import Sample
from histofit.pixels.split import STRAYS, split
from histofit.pixels.surface import Smoother, Surface

#: Classes and surfaces are found in turn at most this often, or until so few points change their class.
ROUNDS, SETTLED = 6, 0.002
#: Contrast is changed by at most this factor. Past it, a dark corner would be mostly noise.
MOST_GAIN = 3.0
#: A point this many median deviations from its class's level has half the weight, as a rare phase may be.
OUTLYING = 3.0
#: No class counts as narrower than this share of the whole spread, so that a clipped one cannot rule.
NARROWEST = 0.05
#: Where a class has less than this share of its usual density, its surface follows the others'.
SCARCE = 0.3
#: A third class must lower the histogram's entropy by this much more than two do.
THIRD_CLASS = 0.03
#: "auto" uses a size of the longer side over this. Finer begins to follow single grains.
SIZES_ACROSS = 12
#: "auto" flattens if that takes this share off the variance within the classes,
LEAST_SHARPENING = 0.1
#: and their levels wander over the frame by this share of the gap between them,
LEAST_DRIFT = 0.04
#: and the histogram's entropy rises by no more than this, as it does when further phases are smeared.
MOST_SMEARING = 0.02
#: Three surfaces can follow the grains of further phases, so with them it must fall by this much.
SHARPER_WITH_THREE = 0.1
#: Fewer points than this tell nothing.
FEWEST = 200


@dataclass(frozen=True, eq=False)
class Shading:
    """A flat pixel is `value · gain + offset`."""

    gain: Surface
    offset: Surface
    #: The kernel's standard deviation, in pixels.
    size: float
    #: The levels of the lowest and the highest class, once they are flat.
    levels: tuple[float, float]

    def remove_from(self, sample: Sample) -> Sample:
        place = sample.grid.rows.ravel(), sample.grid.columns.ravel()
        return Sample(sample.grid, sample.values * self.gain.at(*place) + self.offset.at(*place))


class _Fit(NamedTuple):
    shading: Shading
    classes: int
    #: The points, without it.
    flat: Floats
    #: The variance within the classes, as a share of what it was.
    scatter: float
    #: The standard deviation of the classes' mean level over the frame, as a share of their gap.
    drift: float
    #: The rise in the histogram's entropy, apart from what a mere change of contrast brings.
    smearing: float


def fit_shading(points: Sample, size: float) -> Shading | None:
    """None if there is nothing to fit."""
    fit = _best_fit(points, size)
    return fit.shading if fit else None


def needed_shading(points: Sample, finest: float) -> Shading | None:
    """The shading, if taking it away makes the classes clearly sharper."""
    longer = max(points.grid.rows.max(), points.grid.columns.max()) + 1
    if not (fit := _best_fit(points, max(float(np.ceil(longer / SIZES_ACROSS)), finest))):
        return None
    allowed = MOST_SMEARING if fit.classes == 2 else -SHARPER_WITH_THREE
    needed = fit.scatter < 1 - LEAST_SHARPENING and fit.drift > LEAST_DRIFT and fit.smearing < allowed
    return fit.shading if needed else None


def _best_fit(points: Sample, size: float) -> _Fit | None:
    means = points.means
    known = np.isfinite(means)
    if known.sum() < FEWEST:
        return None
    low, middle, high = np.quantile(means[known], [STRAYS, 0.5, 1 - STRAYS])
    # In this unit no square overflows.
    unit = max(abs(low), abs(high)) or 1.0
    values = np.where(known, means.clip(low, high), middle) / unit
    rows, columns = points.grid.rows.mean(axis=1), points.grid.columns.mean(axis=1)
    # Under strong shading the classes show only beside the local mean, and large grains only without it.
    local = Smoother(rows, columns, 2 * size).fit(values - values.mean(), known * 1.0).at(rows, columns)
    smoother = Smoother(rows, columns, size)

    def best(count: Literal[2, 3], *starts: Floats) -> _Fit | None:
        fits = [_fit(values, known, start, count, smoother) for start in starts]
        return min(filter(None, fits), key=lambda fit: fit.scatter, default=None)

    two = best(2, values, values - local)
    three = best(3, values, two.flat) if two else None
    if not (fit := three if two and three and three.smearing < two.smearing - THIRD_CLASS else two):
        return None
    shading, (low, high) = fit.shading, fit.shading.levels
    offset = smoother.surface(shading.offset.heights * unit)
    return fit._replace(shading=replace(shading, offset=offset, levels=(low * unit, high * unit)))


def _fit(values: Floats, known: Bools, flat: Floats, count: Literal[2, 3], smoother: Smoother) -> _Fit | None:
    """Takes turns at sorting the `flat` points into `count` classes, and at fitting each class's surface."""
    spread, place = values[known].std(), (smoother.rows, smoother.columns)
    before = split(values[known], count)
    kinds = np.full(values.shape, -1)
    for _ in range(ROUNDS):
        if not (cuts := split(flat[known], count).cuts) or not before.scatter:
            return None
        last, kinds = kinds, np.sum([flat > cut for cut in cuts], axis=0)
        classes = [_Class.of(flat, known & (kinds == kind), NARROWEST * spread) for kind in range(count)]
        levels, heights = _surfaces(values, classes, smoother)
        # At each node, the straight line from the mean levels to the local ones.
        steps, middle = levels - levels.mean(), heights.mean(axis=0)
        if not steps.any():
            return None
        gain = 1 / np.tensordot(steps / (steps @ steps), heights, 1).clip(1 / MOST_GAIN, MOST_GAIN)
        offset = smoother.surface(levels.mean() - gain * middle)
        shading = Shading(smoother.surface(gain), offset, smoother.size, (levels[0], levels[-1]))
        flat = values * shading.gain.at(*place) + shading.offset.at(*place)
        if np.mean(kinds != last) < SETTLED:
            break
    after, stretch = split(flat[known], count), np.log(shading.gain.at(*place)[known]).mean()
    return _Fit(
        shading,
        classes=count,
        flat=flat,
        scatter=after.scatter / before.scatter,
        drift=smoother.surface(middle).at(*place)[known].std() / np.ptp(levels) * (count - 1),
        smearing=_entropy(flat[known], spread) - _entropy(values[known], spread) - stretch,
    )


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

    def response(self, rest: Floats, shade: Floats, usual: float) -> float:
        """How far it follows the `usual` level: from 1 where shading adds, to their ratio where it scales."""
        bounds = sorted((1, self.level / usual)) if min(self.level, usual) > 0 else [1, 1]
        slope = np.sum(self.weights * shade * rest) / (np.sum(self.weights * shade**2) or 1)
        return float(np.clip(slope, *bounds))


def _surfaces(values: Floats, classes: list[_Class], smoother: Smoother) -> tuple[Floats, Floats]:
    """Each class's mean level, and its heights at the nodes: a surface that all share, and its own part."""
    place, unit = (smoother.rows, smoother.columns), classes[0].width
    rest = values - sum(each.level * (each.weights > 0) for each in classes)
    pulls = np.array([each.weights * (unit / each.width) ** 2 for each in classes])
    usual = np.average([each.level for each in classes], weights=pulls.sum(axis=(1, 2)))
    shade = smoother.fit(rest, pulls.sum(axis=0)).at(*place)
    responses = np.array([each.response(rest, shade, usual) for each in classes])
    weights = np.tensordot(responses**2, pulls, 1)
    shared = smoother.fit(rest * np.tensordot(responses, pulls, 1) / np.where(weights, weights, 1), weights)
    shade, levels, heights = shared.at(*place), [], []
    for each, response in zip(classes, responses, strict=True):
        # Every point also casts a light vote for no part of its own.
        votes = each.weights + SCARCE * each.weights.mean()
        own = smoother.fit((rest - response * shade) * each.weights / votes, votes)
        heights.append(each.level + response * shared.heights + own.heights)
        levels.append(np.average(smoother.surface(heights[-1]).at(*place), weights=each.weights))
    return np.array(levels), np.array(heights)


def _entropy(values: Floats, spread: float) -> float:
    """Of a lightly smoothed histogram, with 20 bins to `spread`."""
    bins = (20 * ((values - np.median(values)) / spread).clip(-20, 20)).round().astype(int)
    shares = np.convolve(np.bincount(bins - bins.min()), [1, 4, 6, 4, 1]) / (16 * len(values))
    return float(-(shares * np.log(shares, where=shares > 0, out=np.zeros_like(shares))).sum())
