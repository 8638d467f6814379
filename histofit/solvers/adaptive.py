"""A smoother for counts that needs no setting."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.options import option
from histofit.solvers.binned import Counts, binned
from histofit.solvers.fit import Fit, Method


@dataclass(frozen=True)
class Adaptive(Method):
    """A local mean that widens where the counts are low. Cost: O(bins)."""

    key = "adaptive"
    title = "Adaptive"

    sharpness: float = option(
        0.0, "Sharpness", "Below 0 is smoother, above 0 is sharper.", low=-3, high=3, slider=(-3, 3)
    )

    def fit(self, histogram: Counts) -> "AdaptiveFit":
        data = binned(histogram)
        counts, index = data.counts, np.arange(len(data.counts))
        near = np.clip(index[:, None] + np.arange(-12, 13), 0, len(counts) - 1)
        spikes = counts > 5 * np.sort(counts[near[:, 9:16]])[:, 2] + 30
        width = 2 ** (-self.sharpness / 2) * 4 / (1 + counts[near].mean(axis=1)) ** 0.2
        weights = np.exp(-0.5 * ((near - index[:, None]) / width[:, None]) ** 2)
        weights *= (data.present & ~spikes)[near]
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        values = np.where(spikes, counts, (weights * counts[near]).sum(axis=1)) * data.present
        values *= counts.sum() / max(values.sum(), 1e-300)
        return AdaptiveFit(self, data, values, spikes, False, np.where(spikes, 1, weights[:, 12]))


@dataclass(frozen=True, eq=False)
class AdaptiveFit(Fit):
    #: The bins that hold a point mass, such as padding or clipping.
    spikes: Bools
    #: Whether a comb was found and removed.
    combed: bool
    _leverage: Floats

    @cached_property
    def degrees_of_freedom(self) -> float:
        return float(self._leverage.sum())

    @cached_property
    def variance(self) -> Floats:
        return self.values * self._leverage
