"""Values at which pixels pile up: padding and clipping."""

import numpy as np

from histofit.counting.tally import Tally

#: A pile holds this many times more pixels than any of the values around it, beyond count noise.
PILE_RATIO = 3
NEIGHBOURS = 3
#: A smaller pile is not worth offering to leave out.
SPIKE_SHARE = 0.005


def is_pile(tally: Tally, index: int) -> bool:
    counts = tally.counts
    if len(counts) <= 2 * NEIGHBOURS:
        return False  # The levels of a mask or a chart are its content.
    around = np.r_[counts[max(index - NEIGHBOURS, 0) : index], counts[index + 1 : index + 1 + NEIGHBOURS]]
    return bool(counts[index] > PILE_RATIO * (around.max() + 2 * np.sqrt(around.max())))


def tallest_pile(tally: Tally) -> float | None:
    large = np.flatnonzero(tally.counts >= SPIKE_SHARE * tally.moments.pixels)
    for index in large[np.argsort(-tally.counts[large], kind="stable")].tolist():
        if is_pile(tally, index):
            return float(tally.levels[index])
    return None
