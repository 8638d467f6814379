"""What a spike in a histogram is: padding, the clipped tail of a phase, or a level free of noise."""

from itertools import pairwise

import numpy as np

from histofit.arrays import Bools, Floats, Ints

#: Up to this many sharp bins are the levels of an image; more are the teeth of a comb.
MOST_LEVELS = 8


def towers(high: Floats, low: Floats) -> Bools:
    return high > 4 * low + 10


def spikes(counts: Floats) -> Bools:
    """The bins that tower over the three occupied bins on either side."""
    found = counts > 0
    found[found] = towers(counts[found], neighbours(counts[found], 1, 2, 3))
    return found


def neighbours(counts: Floats, *distances: int) -> Floats:
    """The largest count at any of these distances from each bin."""
    reach = max(distances)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(counts, reach), 2 * reach + 1)
    return np.asarray(around[:, reach + np.outer([-1, 1], distances).ravel()].max(axis=1))


def padding(counts: Floats) -> Bools:
    """The spikes that can be neither the tip of a narrow peak nor a clipped tail."""
    found = spikes(counts) & ~towers(neighbours(counts, 1), neighbours(counts, 2, 3))
    if found.sum() > MOST_LEVELS:
        return np.zeros_like(found)
    typical = np.median(np.diff(np.flatnonzero(counts)))
    for flags, inwards in ((found, counts), (found[::-1], counts[::-1])):
        # A few hot or dead pixels beyond a clipped pile do not make it any less the end.
        end = (np.cumsum(inwards) > 0.01 * inwards[flags][:1].sum()).argmax()
        if flags[end] and inwards[end + 1 : end + 1 + int(3 * typical)].any():
            flags[:end], flags[end] = inwards[:end] > 0, False
    # With next to nothing beside it, a spike is the image.
    return found & (np.count_nonzero(counts[~found]) > 3)


def pure_levels(counts: Floats) -> Ints:
    """The bins of the levels of a noise-free image, sharp or blurred; none for any other image."""
    occupied, pixels = np.flatnonzero(counts), counts.sum()
    if len(occupied) <= 3:
        return occupied
    if len(occupied) <= min(MOST_LEVELS, pixels / 10) and np.diff(occupied).min() > 1:
        return occupied
    levels = np.flatnonzero(spikes(counts) & (counts > 0.005 * pixels))
    if not 2 <= len(levels) <= MOST_LEVELS:
        return levels[:0]
    # Blur makes no values beyond the outer levels, and noise does.
    mixed, inside = pixels - counts[levels].sum(), counts[levels[0] : levels[-1] + 1].sum()
    blurred = (
        pixels - inside <= 0.02 * mixed + 0.001 * pixels
        and np.sort(counts[levels])[-2] > 0.4 * mixed
        and (mixed < 0.02 * pixels or all(sags(counts[a + 1 : b]) for a, b in pairwise(levels)))
    )
    return levels if blurred else levels[:0]


def sags(counts: Floats) -> bool:
    """Whether the counts have no hump between their ends, like a bridge of mixed pixels."""
    fifths = np.array([part.sum() for part in np.array_split(counts, 5)])
    return bool(fifths[1:-1].max() <= 1.5 * min(fifths[0], fifths[-1]) + 20)
