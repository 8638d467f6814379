"""Smooth surfaces over a frame: local linear regression in x and y, on a coarse grid of nodes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from histofit.arrays import Array, Floats

#: Nodes to a kernel's standard deviation. Straight lines between them are then within 2% of a ripple.
NODES_PER_SIZE = 2
#: Holds the slopes of a plane that its points do not fix, as a share of their weight.
RIDGE = 0.01


@dataclass(frozen=True, eq=False)
class Surface:
    """Heights at nodes `spacing` pixels apart from the top left pixel, with straight lines between."""

    heights: Floats
    spacing: float

    def at(self, rows: Array, columns: Array) -> Floats:
        return self.over(rows, columns, np.float64)(rows)

    def over(self, rows: Array, columns: Array, dtype: Any) -> Callable[[Array], Array]:
        """Gives the heights in `columns` for any of `rows`, at the cost of one small product."""
        first, last = int(rows.min() / self.spacing), int(rows.max() / self.spacing) + 1
        left, beyond = np.divmod(columns / self.spacing, 1)
        nodes, left = self.heights[first : last + 1], left.astype(int)
        lines = (nodes.take(left, axis=1) + np.diff(nodes).take(left, axis=1) * beyond).astype(dtype)

        def heights(some: Array) -> Array:
            down = some / self.spacing - first
            near = np.arange(int(down.min()), int(down.max()) + 2)
            shares = np.maximum(1 - np.abs(down[:, None] - near), 0).astype(dtype)
            return np.asarray(shares @ lines[near[0] : near[-1] + 1])

        return heights


class Smoother:
    """Fits surfaces to values on a grid of `rows` × `columns`, with a Gaussian kernel of `size` pixels."""

    def __init__(self, rows: Floats, columns: Floats, size: float) -> None:
        self.rows, self.columns, self.size, self.spacing = rows, columns, size, size / NODES_PER_SIZE
        self._down, self._across = self._kernels(rows, size), self._kernels(columns, size)

    def fit(self, values: Floats, weights: Floats) -> Surface:
        """At each node, the height of the weighted least-squares plane. Far from any weight it is 0."""
        down, across = self._down, self._across
        w0, w1, w2 = (kernel @ weights for kernel in down)
        v0, v1 = (kernel @ (weights * values) for kernel in down[:2])
        total = w0 @ across[0].T + 1e-9 * weights.max()
        x, y, mean = (sums / total for sums in (w0 @ across[1].T, w1 @ across[0].T, v0 @ across[0].T))
        xx = w0 @ across[2].T / total - x * x + RIDGE
        yy = w2 @ across[0].T / total - y * y + RIDGE
        xy = w1 @ across[1].T / total - x * y
        xv, yv = v0 @ across[1].T / total - x * mean, v1 @ across[0].T / total - y * mean
        rise = (x * (yy * xv - xy * yv) + y * (xx * yv - xy * xv)) / (xx * yy - xy * xy)
        return self.surface(mean - rise)

    def surface(self, heights: Floats) -> Surface:
        return Surface(heights, self.spacing)

    def _kernels(self, places: Floats, size: float) -> list[Floats]:
        """Nodes × places: the kernel, times the distance to the powers 0, 1 and 2."""
        # One node to spare, as the last pixel lies beyond the last place.
        nodes = self.spacing * np.arange(math.floor(places[-1] / self.spacing) + 3)
        distances = (places - nodes[:, None]) / size
        # Cut off, as arithmetic on numbers near the smallest float is very slow.
        kernel = np.exp(-0.5 * distances**2) * (np.abs(distances) < 8)
        return [kernel * distances**power for power in range(3)]
