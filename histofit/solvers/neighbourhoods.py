"""LOWESS's weights: which bins each bin looks at, and the weighted sums over them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from histofit.arrays import Bools, Floats


@dataclass(frozen=True)
class Profile:
    """A weight function of u = distance / radius, for 0 ≤ u ≤ 1."""

    weight: Callable[[Floats], Floats]
    #: The radius, in standard deviations.
    radius: float


def _tricube(u: Floats) -> Floats:
    t = 1 - u * u * u
    return t * t * t


#: Nine standard deviations out, a Gaussian weight is below rounding error.
GAUSSIAN_RADIUS = 9.0
PROFILES = {
    "gaussian": Profile(lambda u: np.exp(u * u * (-(GAUSSIAN_RADIUS**2) / 2)), GAUSSIAN_RADIUS),
    "tricube": Profile(_tricube, math.sqrt(243 / 35)),
    "epanechnikov": Profile(lambda u: 1 - u * u, math.sqrt(5)),
    "triangular": Profile(lambda u: 1 - u, math.sqrt(6)),
    "uniform": Profile(np.ones_like, math.sqrt(3)),
}
#: Rows of uneven weights are made this many at a time, to stay in the processor's cache.
PATCH_SIZE = 1 << 15


@dataclass(frozen=True, eq=False)
class Patch:
    """Neighbouring bins whose radius is not the usual one, with their weights written out."""

    rows: slice
    columns: slice
    weights: Floats
    #: 1, t, t², … for each column, with t its distance from the middle of the rows.
    powers: Floats


class Neighbourhoods:
    """The weights around every bin. Bins that share the usual radius are summed by correlation."""

    def __init__(self, kernel: str, size: int, radius: float, order: int, radii: Floats | None) -> None:
        self.kernel, self.size, self.radius, self.radii = kernel, size, radius, radii
        self.reach = min(int(radius), size - 1)
        distances = np.arange(-self.reach, self.reach + 1.0)
        self.taps = _powers(distances, order)
        self.weights = self._weigh(np.abs(distances), radius)
        #: Each bin's own place on the axis that its moments are taken about.
        self.offsets = np.zeros(size)
        self.patches = [] if radii is None else self._patches(radii, order)

    @classmethod
    def within(cls, kernel: str, size: int, bandwidth: float, order: int) -> "Neighbourhoods":
        return cls(kernel, size, min(bandwidth, 1e300) * PROFILES[kernel].radius, order, None)

    @classmethod
    def nearest(cls, kernel: str, present: Bools, span: float, order: int) -> "Neighbourhoods":
        """Cleveland's rule: the radius reaches to the last of the nearest ⌊span·N⌋ bins."""
        x, at = np.flatnonzero(present), np.arange(len(present))
        count = min(max(int(span * len(x) + 1e-7), 2), len(x))
        first = np.searchsorted(x[: len(x) - count] + x[count:], 2 * at)
        radii = np.maximum(np.maximum(at - x[first], x[first + count - 1] - at), 1.0)
        return cls(kernel, len(present), max(count // 2, 1), order, radii)

    def moments(self, values: Floats, count: int, *, squared: bool = False) -> list[Floats]:
        """Σⱼ wᵢⱼ·valuesⱼ·tⱼᵖ at every bin i, for p below `count`; `squared` uses wᵢⱼ²."""
        padded = np.zeros(self.size + 2 * self.reach)
        padded[self.reach : self.reach + self.size] = values
        taps = self.taps[:count] * (self.weights**2 if squared else self.weights)
        sums = np.array([np.correlate(padded, row) for row in taps])
        for patch in self.patches:
            weights = patch.weights**2 if squared else patch.weights
            sums[:, patch.rows] = (patch.powers[:count] * values[patch.columns]) @ weights.T
        return list(sums)

    def around(self, index: int) -> Floats:
        """The weight of every bin as seen from one."""
        radius = self.radius if self.radii is None else self.radii[index]
        return self._weigh(np.abs(np.arange(self.size, dtype=float) - index), radius)

    def _weigh(self, distances: Floats, radius: float | Floats) -> Floats:
        u = np.minimum(distances, radius) / radius
        if self.radii is not None and self.kernel == "gaussian":
            u *= PROFILES["tricube"].radius / GAUSSIAN_RADIUS  # As smooth as Cleveland's own kernel.
        weights = PROFILES[self.kernel].weight(u)
        return weights * (distances <= radius) if self.kernel in ("gaussian", "uniform") else weights

    def _patches(self, radii: Floats, order: int) -> list[Patch]:
        uneven = np.zeros(self.size + 2, bool)
        uneven[1:-1] = radii != self.radius
        # Moments taken far from a bin would cancel, so a patch is no taller than the radius.
        height = max(int(min(self.radius, PATCH_SIZE / (2 * self.radius))), 4)
        patches, at = [], np.arange(self.size, dtype=float)
        for start, stop in np.flatnonzero(uneven[1:] != uneven[:-1]).reshape(-1, 2).tolist():
            for top in range(start, stop, height):
                end = min(top + height, stop)
                rows, middle = slice(top, end), (top + end) // 2
                columns = slice(max(int(top - radii[top]), 0), int(end + radii[end - 1]))
                weights = self._weigh(np.abs(at[columns] - at[rows, None]), radii[rows, None])
                patches.append(Patch(rows, columns, weights, _powers(at[columns] - middle, order)))
                self.offsets[rows] = at[rows] - middle
        return patches


def _powers(t: Floats, order: int) -> Floats:
    powers = np.ones((order + 1, len(t)))
    for p in range(order):
        np.multiply(powers[p], t, out=powers[p + 1])
    return powers
