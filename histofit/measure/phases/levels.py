"""The phases of an image free of noise, which need no fit."""

from itertools import pairwise

import numpy as np

from histofit.arrays import Bools, Floats, Ints
from histofit.artefacts import FEWEST_OTHERS
from histofit.artefacts.combs import FEW_LEVELS

#: A level holds this many pixels on average, or else the image is only a few samples of a noisy one.
FEWEST_PIXELS = 10
#: Among blurred pixels, a level holds at least these shares of the image, and of the mixed pixels.
LEAST_SHARE, LEAST_OF_MIXED = 0.005, 0.15
#: Blur makes no values beyond the outer levels, and noise does. These shares of the mixed pixels and of all
#: pixels may lie there even so.
OUTER_MIXED, OUTER_ALL = 0.02, 0.001
#: The second tallest level holds at least this share of the mixed pixels.
SECOND_LEVEL = 0.4
#: Under this share, the mixed pixels are too few to show their shape.
FEW_MIXED = 0.02
#: The middle of a bridge of mixed pixels is at most this many times its lower end, plus this many pixels.
HUMP, HUMP_NOISE = 1.5, 20


def pure_levels(counts: Floats, spikes: Bools) -> Ints:
    """The bins of the levels of a noise-free image, sharp or blurred; none for any other image."""
    occupied, pixels = np.flatnonzero(counts), counts.sum()
    if len(occupied) <= FEWEST_OTHERS:
        return occupied
    if len(occupied) <= min(FEW_LEVELS, pixels / FEWEST_PIXELS) and np.diff(occupied).min() > 1:
        return occupied
    levels = np.flatnonzero(
        spikes & (counts > max(LEAST_SHARE * pixels, LEAST_OF_MIXED * counts[~spikes].sum()))
    )
    if not 2 <= len(levels) <= FEW_LEVELS:
        return levels[:0]
    mixed, inside = pixels - counts[levels].sum(), counts[levels[0] : levels[-1] + 1].sum()
    blurred = (
        pixels - inside <= OUTER_MIXED * mixed + OUTER_ALL * pixels
        and np.sort(counts[levels])[-2] > SECOND_LEVEL * mixed
        and (mixed < FEW_MIXED * pixels or all(_sags(counts[a + 1 : b]) for a, b in pairwise(levels)))
    )
    return levels if blurred else levels[:0]


def _sags(counts: Floats) -> bool:
    """Whether the counts have no hump between their ends, like a bridge of mixed pixels."""
    fifths = np.array([part.sum() for part in np.array_split(counts, 5)])
    return bool(fifths[1:-1].max() <= HUMP * min(fifths[0], fifths[-1]) + HUMP_NOISE)


def lever_rule(
    counts: Floats, x: Floats, levels: Floats, count: int, kept: Bools
) -> tuple[Floats, Floats, Floats]:
    """Means, widths and components of `count` phases made of the `levels`, which are among `x`.

    A pixel between two levels counts for each by its nearness. Where there are more levels than
    phases, the neighbours whose merging adds the least variance are merged. Two levels that are `kept`
    never join.
    """
    components = np.array([counts * np.interp(x, levels, own) for own in np.eye(len(levels))])
    pixels, means, scatter = components.sum(axis=1), levels.copy(), np.zeros(len(levels))
    while len(means) > count:
        added = np.diff(means) ** 2 * pixels[:-1] * pixels[1:] / (pixels[:-1] + pixels[1:])
        i = int(np.where(kept[:-1] & kept[1:], np.inf, added).argmin())
        scatter[i] += added[i]
        starts = np.delete(np.arange(len(means)), i + 1)
        components, moments, scatter, pixels = (
            np.add.reduceat(part, starts) for part in (components, pixels * means, scatter, pixels)
        )
        means, kept = moments / pixels, np.logical_or.reduceat(kept, starts)
    return means, np.sqrt(scatter / pixels), components
