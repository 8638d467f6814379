"""A histogram made ready for the phase model: padding set aside, bins merged, noise estimated."""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Bools, Floats, Ints
from histofit.measure.spikes import MOST_LEVELS, neighbours, padding, spikes
from histofit.solvers.binned import Binned

#: The most cells that the bins are merged into. It sets the cost of a fit, whatever the bins.
CELLS = 80
#: How much of a cell's variance is taken from the model and not from its count. Below 1, it bounds
#: the pull of pixels that the model cannot reach.
FROM_MODEL = 0.9
#: Beyond this many pixels the model's own error outweighs the noise, so more add no certainty.
TRUSTED_PIXELS = 500_000


@dataclass(frozen=True, eq=False)
class Cells:
    """Runs of bins. Positions are in bins, with bin i centred on i."""

    #: The outer two are where the data end; the end cells also take the model's tails beyond them.
    edges: Floats
    #: The pixels in each cell, as shares of `pixels`.
    shares: Floats
    #: The pixels that are in no spike.
    pixels: float
    #: The cells that are not missing.
    present: Bools
    #: Cells × ends: 1 at an end that is a spike, and so may hold padding on top of a clipped tail.
    piles: Floats
    #: A share that is added to every cell's when errors are weighed.
    floor: float
    #: The standard deviation of each share, from counting and from a comb.
    noise: Floats
    #: Turns the errors of `shares` into independent ones of variance 1; a row for each present cell.
    whiten: Floats

    def expected(self, shares: Floats) -> Floats:
        """The variance of each cell under a model, over that under the counts."""
        return 1 + FROM_MODEL * (shares - self.shares) / (self.shares + self.floor)

    def deviance(self, shares: Floats) -> float:
        """The Poisson deviance of a model, with the variances of `expected`; χ² for a close one."""
        ratio = self.expected(shares)
        errors = (
            np.sign(ratio - 1) * np.sqrt(2 * np.abs(ratio - 1 - np.log(ratio))) * (self.shares + self.floor)
        )
        return float(np.square(self.whiten @ errors / FROM_MODEL).sum())

    def misfit(self, shares: Floats, piled: float) -> float:
        """The share of the pixels outside `piled` that a model puts in other cells, beyond chance."""
        # Neighbouring pixels are not independent, so chance is given more than its 0.8 deviations.
        apart = (np.abs(shares - self.shares) - 1.25 * self.noise)[self.present].sum()
        return float(np.clip(apart / 2 / max(1, self.shares.sum() - piled), 0, 1))

    @property
    def centers(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2


def make_cells(data: Binned, outside: tuple[int, int] = (0, 0)) -> Cells:
    """Merge the occupied stretch of a histogram that has four occupied bins or more.

    `outside` are the pixels below and above its range. O(bins + cells³).
    """
    aside = padding(data.counts)
    counts, missing = data.counts * ~aside, ~data.present
    # Each hole costs two cells, so bins that are missing all along the axis are taken for a comb.
    missing &= np.count_nonzero(np.diff(missing)) <= CELLS / 2
    bounds = level_bounds(counts, missing | aside)
    starts = np.ceil(bounds[:-1]).astype(int)
    held, known = np.add.reduceat(counts, starts), ~(missing | aside)[starts]
    piled = spikes(held) & np.isin(np.arange(len(held)), [0, len(held) - 1])
    pixels = held[~piled].sum()
    # Where the range or a missing bin cuts a tail off, the end cell does not hold it.
    beyond = np.r_[outside[0] > 0, missing, outside[1] > 0]
    known[[0, -1]] = piled[[0, -1]] | ~beyond[[starts[0], round(bounds[-1] + 1.5)]]

    firsts = cell_starts(bounds, held, known)
    shares, present = np.add.reduceat(held, firsts) / pixels, known[firsts]
    # A comb moves pixels across an edge, so what one cell gains its neighbour loses.
    beside = held[[firsts[1:] - 1, firsts[1:]]] / pixels
    at_edges = np.minimum(beside.mean(axis=0), 2 * beside.min(axis=0))
    moved = np.diff(np.eye(len(shares)), axis=0) * at_edges[:, None]
    comb = jitter(held[known][1:-1], np.diff(bounds)[known][1:-1]) * moved.T @ moved
    # The floor keeps the far tails, where no real noise is Gaussian, from steering the fit.
    floor = 1 / pixels + 0.005 / len(shares)
    variance = (shares + floor) / min(pixels, TRUSTED_PIXELS)
    root = np.linalg.cholesky((np.diag(variance) + comb)[np.ix_(present, present)])
    return Cells(
        edges=np.append(bounds[firsts], bounds[-1]),
        shares=shares,
        pixels=float(pixels),
        present=present,
        piles=np.eye(len(shares))[:, piled[firsts]],
        floor=float(floor),
        noise=np.sqrt(shares / pixels + comb.diagonal()),
        whiten=np.linalg.solve(root, np.eye(len(shares))[present]),
    )


def level_bounds(counts: Floats, missing: Bools) -> Floats:
    """The edges of the occupied stretch of bins, with each gap of a comb closed at its middle."""
    occupied = np.flatnonzero(counts)
    gaps = np.diff(occupied)
    closed = (gaps <= 3 * neighbours(gaps.astype(float), 1)) & (np.count_nonzero(gaps > 1) >= MOST_LEVELS)
    closed &= (gaps <= 12 * np.median(gaps)) & (np.diff(np.cumsum(missing)[occupied]) == 0)
    edges = np.arange(occupied[0], occupied[-1]) + 0.5
    middles = (occupied[:-1] + gaps / 2)[closed]
    # Off the centre of a bin, so that each bin lies on one side.
    inner = np.union1d(edges[~np.repeat(closed, gaps)], middles - 1e-6)
    return np.concatenate([[occupied[0] - 0.5], inner, [occupied[-1] + 0.5]])


def cell_starts(bounds: Floats, held: Floats, known: Bools) -> Ints:
    """The first level of each cell. Cells are narrow where pixels are dense; end levels stand alone."""
    widths, inner = np.diff(bounds)[1:-1], held[1:-1]
    weight = np.sqrt(inner * widths)
    progress = np.cumsum(weight + 0.3 * widths * (weight.sum() + 1) / widths.sum())
    wanted = int(np.clip(np.sqrt(inner.sum()), 8, CELLS))
    grid = 2 + np.searchsorted(progress, np.arange(1, wanted) / wanted * progress[-1])
    return np.unique(np.r_[0, 1, grid, np.flatnonzero(np.diff(known)) + 1, len(held) - 1])


def jitter(held: Floats, widths: Floats) -> float:
    """The variance, in levels², with which a comb has moved the edges of the levels; 0 without a comb."""
    if len(held) < 16:
        return 0.0
    level = np.convolve(held, np.ones(7) / 7, "valid")
    # A sixth difference all but ignores smooth peaks. It multiplies the variance of independent
    # counts by 924, and that of independent edges by 3432.
    rough = (np.diff(held / widths, 6) * widths[3:-3]) ** 2 - 2 * 924 * level
    seen = (rough / (level + 1)).sum() / (3432 * level.sum() + 1)
    # That sees only the sharpest part of a comb. Uneven gaps are direct evidence of rounding to
    # whole bins, which has the variance 1/12.
    uneven = held[1:] @ (np.abs(np.diff(widths)) > 0.1) > 0.02 * held.sum()
    rounding = uneven * held.sum() / (held @ widths**2 + 1) / 12
    return float(np.clip(4 * seen, rounding, 1 / 12))
