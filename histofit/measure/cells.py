"""A histogram made ready for the phase model: spikes set aside, bins merged, noise estimated."""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.solvers.binned import Binned

#: The most cells that the bins are merged into. It sets the cost of a fit, whatever the bins.
CELLS = 96
#: Beyond this many pixels the model's own error outweighs the noise, so more add no certainty.
TRUSTED_PIXELS = 1e6


@dataclass(frozen=True, eq=False)
class Cells:
    """Runs of bins. Positions are in bins, with bin i centred on i."""

    #: The outer two are where the data end; the end cells also take the model's tails beyond them.
    edges: Floats
    #: The share of the pixels in each cell.
    shares: Floats
    #: The cells that are not missing.
    present: Bools
    pixels: float
    #: Turns the errors of `shares` into independent ones of variance 1; a row for each present cell.
    whiten: Floats

    @property
    def centers(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def span(self) -> float:
        return float(self.edges[-1] - self.edges[0])


def spikes(counts: Floats) -> Bools:
    """The bins that hold over four times as much as any of the three occupied bins on either side."""
    occupied = np.flatnonzero(counts)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(counts[occupied], 3), 7)
    beside = around[:, [0, 1, 2, 4, 5, 6]].max(axis=1)
    found = np.zeros(len(counts), bool)
    found[occupied] = counts[occupied] > 4 * beside + 10
    return found


def padding(counts: Floats) -> Bools:
    """The spikes that are no part of a phase, but for those that may be the clipped tail of one."""
    found = spikes(counts)
    occupied = np.flatnonzero(counts)
    typical = np.median(np.diff(occupied))
    for end, inner in (occupied[:2], occupied[:-3:-1]):
        found[end] &= abs(end - inner) > 3 * typical
    return found


def jitter(counts: Floats) -> float:
    """The variance, in bins², with which a comb has moved the edges of the bins; 0 without a comb."""
    inner = counts[1:-1]
    if len(inner) < 16:
        return 0.0
    window = np.ones(7) / 7
    level = np.convolve(inner, window, "valid")
    # A sixth difference all but ignores smooth peaks. It gains 924 on the variance of independent
    # counts, and 3432 on that of independent edges.
    rough = np.diff(inner, 6) ** 2 - 2 * 924 * level
    return float(max(0, (rough / (level + 1)).sum() / (3432 * level.sum() + 1)))


def make_cells(data: Binned, aside: Bools) -> Cells:
    """Merge the occupied stretch of the bins, leaving out those that are missing or `aside`."""
    counts = data.counts * ~aside
    occupied = np.flatnonzero(counts)
    first, last = occupied[0], occupied[-1]
    pixels = counts.sum()
    # Fine cells cover the bulk, so that a few stray pixels far out cost no resolution.
    inner = np.cumsum(counts[first + 1 : last])
    low, high = (
        first + 1 + np.searchsorted(inner, np.array([0.0005, 0.9995]) * counts[first + 1 : last].sum())
    )
    wanted = int(np.clip(np.sqrt(pixels), 8, CELLS))
    step = max(1, -(-(high - low) // wanted))
    known = data.present & ~aside
    starts = np.r_[first, first + 1, np.arange(low, high + 1, step), high + 1, last, last + 1]
    starts = np.unique(np.r_[starts, np.flatnonzero(np.diff(known)) + 1].clip(first, last + 1))
    present = known[starts[:-1]]
    shares = np.add.reduceat(counts[: last + 1], starts[:-1]) / pixels

    trusted = min(pixels, TRUSTED_PIXELS)
    covariance = np.diag((shares + 1 / trusted + 0.005 / len(shares)) / trusted)
    # A comb moves pixels across an edge, so what one cell gains its neighbour loses.
    density = shares / np.diff(starts)
    moved = np.diff(np.eye(len(shares)), axis=0) * np.minimum(density[:-1], density[1:])[:, None]
    covariance += jitter(counts[first : last + 1][known[first : last + 1]]) * moved.T @ moved
    whiten = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(present, present)]))
    return Cells(starts - 0.5, shares, present, float(pixels), whiten @ np.eye(len(shares))[present])
