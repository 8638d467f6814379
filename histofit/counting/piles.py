"""Values at which pixels pile up: padding and clipping."""

import numpy as np

from histofit.arrays import Bools, Ints
from histofit.counting.tally import Tally

#: A pile holds this many times more pixels than any of the values around it, beyond count noise.
PILE_RATIO = 3
NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])
#: A smaller pile is not worth offering to leave out, unless it lies far from the other values.
SPIKE_SHARE = 0.005


def are_piles(tally: Tally, indices: Ints) -> Bools:
    counts, near = tally.counts, indices[:, None] + NEIGHBOURS
    around = np.where((near >= 0) & (near < len(counts)), counts.take(near, mode="clip"), 0).max(axis=1)
    piles: Bools = counts[indices] > PILE_RATIO * (around + 2 * np.sqrt(around))
    # The few levels of a mask or a chart are its content.
    return piles & (len(counts) > len(NEIGHBOURS))


def tallest_pile(tally: Tally, low: float, high: float) -> float | None:
    """Among the large piles and those that stretch the range from `low` to `high`."""
    large = np.flatnonzero(tally.counts >= SPIKE_SHARE * tally.moments.pixels)
    levels = tally.levels
    if len(levels) > len(NEIGHBOURS):
        rest = levels[-2] / 2 - levels[1] / 2
        far = [
            levels[1] / 2 - levels[0] / 2 > rest and low <= levels[0],
            levels[-1] / 2 - levels[-2] / 2 > rest and levels[-1] <= high,
        ]
        large = np.append(large, np.array([0, len(levels) - 1])[far])
    piles = large[are_piles(tally, large)]
    return float(tally.levels[piles[tally.counts[piles].argmax()]]) if len(piles) else None
