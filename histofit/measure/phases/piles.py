"""Which spikes are padding, and which are the clipped or saturated pixels of a phase."""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.artefacts import FEWEST_OTHERS, Artefacts

#: Hot or dead pixels beyond a pile, up to this share of it, do not make it any less the end.
STRAYS = 0.01
#: Nor does the ringing that compression leaves around it, within this share of the axis.
RINGING = 0.015
#: A clipped pile has its tail within this many bins.
ADJOINING = 3


@dataclass(frozen=True, eq=False)
class Piles:
    #: Without the padding, and with whatever lay beyond an end pile moved into it.
    counts: Floats
    #: The bins that were emptied.
    aside: Bools
    #: For the low and the high end: whether the pixels of a pile that no phase explains are padding.
    padded: Bools
    #: Whether the low end has a pile that is taken for padding only because padding is commonest there.
    doubtful: bool


def sort_piles(artefacts: Artefacts, black: bool, claimed: Bools) -> Piles:
    """A spike within the axis is padding, and so is an end pile that outweighs all other pixels.

    Any other pile at the top is material. One at the bottom is if it is `black`, the 0 of an image.
    Piles in `claimed` bins, where the user placed a phase, always are.
    """
    counts, aside = artefacts.counts.copy(), artefacts.piles & ~claimed
    padded, doubtful = np.array([not black, False]), False
    for side, step in enumerate((1, -1)):
        piles, flags, inwards = artefacts.piles[::step], aside[::step], counts[::step]
        end = int(piles.argmax())
        beyond = np.flatnonzero(inwards[:end])
        strays = inwards[:end].sum() <= STRAYS * inwards[end]
        if not piles[end] or not (strays or end - beyond[0] <= RINGING * len(counts)):
            continue
        if not strays:
            # As much of it lies on the inner side.
            inner = 2 * end - beyond
            rung = np.minimum(inwards[beyond], inwards[inner])
            inwards[inner] -= rung
            inwards[end] += rung.sum()
        most = inwards[end] > counts.sum() / 2
        padded[side] = flags[end] and (padded[side] or most)
        doubtful |= bool(padded[side] and not most)
        if not padded[side] or inwards[end + 1 : end + 1 + ADJOINING].any():
            inwards[end] += inwards[beyond].sum()
            flags[beyond], flags[end] = True, False
    if np.count_nonzero(counts[~aside]) <= FEWEST_OTHERS:
        return Piles(artefacts.counts, np.zeros_like(aside), padded, doubtful)
    return Piles(counts * ~aside, aside, padded, doubtful)
