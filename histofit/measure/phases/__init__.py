"""The phases of a sample and their area fractions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from histofit.arrays import Floats, Ints
from histofit.counting.counts import Binned
from histofit.counting.histogram import Histogram
from histofit.errors import HistofitError
from histofit.measure.phases.cells import Cells, make_cells
from histofit.measure.phases.descent import Trial
from histofit.measure.phases.levels import lever_rule, pure_levels
from histofit.measure.phases.mixture import contrast_to_noise
from histofit.measure.phases.search import FAIR_MISFIT, MOST_PHASES, distinct, search
from histofit.options import Auto, Option, Options, option
from histofit.solvers.binned import Counts, binned

NUMBER = Option("Intensity", "", low=-np.inf)
COARSE = "Too few bins hold pixels to show the shape of a phase; use more bins or a narrower range."


@dataclass(frozen=True, eq=False, kw_only=True)
class PhaseFit:
    """Phases by rising mean. Means, widths and thresholds are in intensity units."""

    #: The settings that were used, with the count resolved.
    method: "Phases"
    means: Floats
    sigmas: Floats
    #: Each phase's share of the pixels in the bins, without the padding. They add up to 1.
    fractions: Floats
    #: Where each phase's curve crosses the next one's.
    thresholds: Floats
    #: Phases × bins, in pixels: each phase with its share of the mixed pixels.
    components: Floats
    #: Each bin's count less the model, in standard deviations of its noise; 0 where missing or padding.
    standardized_residuals: Floats
    #: The share of the pixels that the model misplaces, beyond what noise and combs explain.
    misfit: float = 0.0
    #: The share of the pixels that are in spikes and in no phase.
    padding: float = 0.0
    #: Why the model does not describe this histogram, or empty.
    caveat: str = ""

    @property
    def values(self) -> Floats:
        """The model at each bin."""
        return np.asarray(self.components.sum(axis=0))

    @property
    def contrast_to_noise(self) -> Floats:
        """The distance between neighbours, in their root-mean-square width."""
        return contrast_to_noise(self.means, self.sigmas)


@dataclass(frozen=True)
class Phases(Options):
    """A Gaussian for each phase, and a bridge of blurred boundary pixels between each two."""

    key: ClassVar[str] = "phases"
    title: ClassVar[str] = "Phases"

    count: int | Auto = option(
        "auto",
        "Count",
        "How many materials the image shows.",
        low=1,
        high=MOST_PHASES,
        whole=True,
        auto=True,
    )
    #: Intensities that each start a phase, which stays in the fit.
    seeds: tuple[float, ...] = ()
    #: Means that are held fixed, each a phase.
    locked: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("seeds", "locked"):
            object.__setattr__(self, name, intensities(name, getattr(self, name)))

    def fit(self, histogram: Counts) -> PhaseFit:
        """Fit a `Histogram`, or a 1-D array of counts at x = 0, 1, …

        The bins are merged into about 80 cells first, so the cost hardly depends on their number.
        """
        data = binned(histogram)
        occupied = np.flatnonzero(data.counts)
        if not len(occupied):
            raise HistofitError("There are no pixels to fit phases to; widen the range.")
        count = None if self.count == "auto" else self.count
        source = histogram if isinstance(histogram, Histogram) else None
        levels = (
            occupied if len(occupied) <= (count or 0) else pure_levels(data.counts, data.artefacts.spikes)
        )
        if len(levels):
            return from_levels(data, levels, count, source)
        cells = make_cells(data, (source.below, source.above) if source else (0, 0))
        return from_mixture(data, cells, search(cells, count))


def intensities(name: str, given: Iterable[object]) -> tuple[float, ...]:
    try:
        values = sorted(NUMBER.check("", value) for value in given)
    except (HistofitError, TypeError, OverflowError):
        raise HistofitError(f"Phases {name} must be a list of finite numbers, not {given!r}.") from None
    if len(values) > MOST_PHASES:
        raise HistofitError(f"Phases {name} must be at most {MOST_PHASES} numbers, not {len(values)}.")
    return tuple(values)


def from_levels(data: Binned, levels: Ints, count: int | None, histogram: Histogram | None) -> PhaseFit:
    x, caveat = data.centers.copy(), ""
    if count and count > len(levels):
        caveat = f"The histogram has too few levels for {count} phases."
    if histogram:
        # A level seldom lies at the centre of its bin, and a bin may hide many.
        values = histogram.tally.levels
        values = values[(values >= histogram.edges[0]) & (values <= histogram.edges[-1])]
        if histogram.tally.exact and len(values) == np.count_nonzero(data.counts):
            x[data.counts > 0] = values
        elif len(levels) == np.count_nonzero(data.counts):
            caveat = COARSE
    means, sigmas, components = lever_rule(data.counts, x, x[levels], count or MOST_PHASES)
    return PhaseFit(
        method=Phases(len(means)),
        means=means,
        sigmas=sigmas,
        fractions=components.sum(axis=1) / data.counts.sum(),
        thresholds=means[:-1] / 2 + means[1:] / 2,
        components=components,
        standardized_residuals=np.zeros(len(x)),
        caveat=caveat,
    )


def from_mixture(data: Binned, cells: Cells, fit: Trial) -> PhaseFit:
    # A clipped tail is drawn in the last occupied bin, and one that was cut off is not drawn.
    first, last = round(cells.edges[0] + 0.5), round(cells.edges[-1] - 0.5)
    drawn = fit.components(np.arange(first - 1, last + 3) - 0.5) * cells.pixels
    drawn[:, [1, -2]] += drawn[:, [0, -1]] * cells.present[[0, -1]]
    components = np.pad(drawn[:, 1:-1], [(0, 0), (first, len(data.counts) - 1 - last)]) * data.present
    in_phases = max(1, cells.shares.sum() - fit.piled) * cells.pixels
    misfit = cells.misfit(fit.shares, fit.piled)
    if misfit > FAIR_MISFIT:
        caveat = f"The model does not describe this histogram: it misplaces {misfit:.1%} of the pixels."
    elif not distinct(fit):
        caveat = f"The model does not describe this histogram as {len(fit.means)} distinct phases."
    else:
        caveat = COARSE if len(cells.shares) < 3 * len(fit.means) else ""
    return PhaseFit(
        method=Phases(len(fit.means)),
        means=data.centers[0] + data.width * fit.means,
        sigmas=data.width * fit.sigmas,
        # Not the model's own weights: what it puts where there are no counts can be anything.
        fractions=components.sum(axis=1) / components.sum(),
        thresholds=data.centers[0] + data.width * fit.crossings(),
        components=components,
        standardized_residuals=(data.counts - components.sum(axis=0))
        / np.sqrt(components.sum(axis=0) + 1)
        * ~data.artefacts.piles,
        misfit=misfit,
        padding=max(0.0, round(float(1 - in_phases / data.counts.sum()), 12)),
        caveat=caveat,
    )
