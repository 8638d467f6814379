"""Counts as the solvers see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from histofit.arrays import Bools, Floats, Ints
from histofit.artefacts import Artefacts, find_artefacts, of_labels
from histofit.artefacts.noise import Noise, tile_dispersion
from histofit.counting.shares import pixels_per_unit
from histofit.counting.tiles import Tiles, departures


@dataclass(frozen=True, eq=False)
class Binned:
    """Counts at evenly spaced centres. A bin that is not `present` is missing data, with a count of 0."""

    counts: Floats
    centers: Floats
    width: float
    present: Bools
    #: The bins in which a single value is a spike among the others, where the values are known.
    piled: tuple[int, ...] = ()
    #: The tiles of the image, if there is one, and its pixels below the first bin.
    tiles: Tiles | None = None
    below: int = 0
    #: The level and the bin of each label, for a label image.
    labels: tuple[tuple[float, int], ...] = ()
    #: Whether the values are a mean of red, green and blue.
    luma: bool = False

    @cached_property
    def artefacts(self) -> Artefacts:
        if self.labels:
            return of_labels(self.counts)
        piled = np.isin(np.arange(len(self.counts)), self.piled)
        if self.tiles is None:
            return find_artefacts(self.counts, self.present, piled, 1 / pixels_per_unit(self.counts))
        dispersion = tile_dispersion(self.tiles.within(self._ranks))
        return find_artefacts(self.counts, self.present, piled, dispersion, measured=True, luma=self.luma)

    @property
    def noise(self) -> Noise:
        """From bin to bin: measured in the tiles or, without them, from the counts' own differences."""
        return self.artefacts.noise

    @property
    def extent(self) -> tuple[int, int]:
        """The first and the last bin that is present."""
        return int(self.present.argmax()), len(self.present) - 1 - int(self.present[::-1].argmax())

    def departures(self) -> Floats | None:
        """Tiles × bins. The squares in a column add up to that count's variance from field to field."""
        return None if self.tiles is None else departures(self.tiles.between(self._ranks))

    def variance_through(self, inward: Floats, outward: Floats) -> Floats:
        """The variance that noise from bin to bin gives outward·inwardᵀ·counts, a smoother of low rank."""
        covariance = (inward.T * self.noise.variance(self.counts)) @ inward
        variance: Floats = np.maximum((outward @ covariance * outward).sum(axis=1), 0)
        return variance

    @property
    def _ranks(self) -> Ints:
        return self.below + np.append(0, self.counts.cumsum()).astype(np.int64)
