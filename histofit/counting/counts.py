"""Counts as the solvers see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.artefacts import Artefacts, find_artefacts


@dataclass(frozen=True, eq=False)
class Binned:
    """Counts at evenly spaced centres. A bin that is not `present` is missing data, with a count of 0."""

    counts: Floats
    centers: Floats
    width: float
    present: Bools
    #: The bins in which a single value is a spike among the others, where the values are known.
    piled: tuple[int, ...] = ()

    @cached_property
    def artefacts(self) -> Artefacts:
        return find_artefacts(self.counts, self.present, np.isin(np.arange(len(self.counts)), self.piled))

    @property
    def extent(self) -> tuple[int, int]:
        """The first and the last bin that is present."""
        return int(self.present.argmax()), len(self.present) - 1 - int(self.present[::-1].argmax())

    def variance_through(self, inward: Floats, outward: Floats) -> Floats:
        """The Poisson variance of outward·inwardᵀ·counts, a smoother of low rank."""
        covariance = (inward.T * self.counts) @ inward
        variance: Floats = np.maximum((outward @ covariance * outward).sum(axis=1), 0)
        return variance
