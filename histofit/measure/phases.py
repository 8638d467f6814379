"""The phases of a sample and their area fractions."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from histofit.arrays import Floats
from histofit.errors import HistofitError
from histofit.measure.cells import make_cells, padding
from histofit.measure.search import MOST_PHASES, search
from histofit.options import Auto, Options, option
from histofit.solvers.binned import Counts, binned


@dataclass(frozen=True, eq=False)
class PhaseFit:
    """Phases by rising mean. Means, widths and thresholds are in intensity units."""

    #: The settings that were used, with the count resolved.
    method: "Phases"
    means: Floats
    sigmas: Floats
    fractions: Floats
    thresholds: Floats
    components: Floats
    misfit: float
    caveat: str

    @property
    def values(self) -> Floats:
        return np.asarray(self.components.sum(axis=0))

    @property
    def contrast_to_noise(self) -> Floats:
        noise = np.hypot(self.sigmas[:-1], self.sigmas[1:]) / np.sqrt(2)
        return np.divide(np.diff(self.means), noise, out=np.full(len(noise), np.inf), where=noise > 0)


@dataclass(frozen=True)
class Phases(Options):
    """A Gaussian for each phase, and a bridge of blurred boundary pixels between each two."""

    key: ClassVar[str] = "phases"
    title: ClassVar[str] = "Phases"

    count: int | Auto = option(
        "auto",
        "Phases",
        "How many materials the image shows.",
        low=1,
        high=MOST_PHASES,
        whole=True,
        auto=True,
    )

    def fit(self, histogram: Counts) -> PhaseFit:
        data = binned(histogram)
        occupied = np.flatnonzero(data.counts)
        if not len(occupied):
            raise HistofitError("There are no pixels to fit; widen the range.")
        if len(occupied) <= 3:
            components = np.array([data.counts * (np.arange(len(data.counts)) == i) for i in occupied])
            means = data.centers[occupied]
            return PhaseFit(
                replace(self, count=len(means)),
                means,
                0 * means,
                data.counts[occupied] / data.counts.sum(),
                means[:-1] / 2 + means[1:] / 2,
                components,
                0.0,
                "",
            )
        cells = make_cells(data, padding(data.counts))
        fit = search(cells, None if self.count == "auto" else self.count)
        order = fit.means.argsort()
        components = fit.components(np.arange(len(data.counts) + 1) - 0.5)[order] * cells.pixels
        means = data.centers[0] + data.width * fit.means[order]
        return PhaseFit(
            replace(self, count=len(order)),
            means,
            data.width * fit.sigmas[order],
            fit.fractions[order],
            np.array([(a + b) / 2 for a, b in pairwise(means)]),
            components,
            float(np.abs(fit.shares - cells.shares)[cells.present].sum() / 2),
            "",
        )
