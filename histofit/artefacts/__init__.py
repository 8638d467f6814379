"""What a histogram holds besides its smooth shape: a comb, noise and spikes.

They are found once for each histogram. The fits, the peaks, the phases and the window all read this record.
"""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.artefacts.combs import FEW_LEVELS, explains, without_comb
from histofit.artefacts.noise import Noise, own_dispersion, roughness
from histofit.artefacts.ripple import ripple
from histofit.artefacts.spikes import find_spikes, narrow_peaks

#: With no more bins than this beside them, spikes are the image.
FEWEST_OTHERS = 3


@dataclass(frozen=True, eq=False)
class Artefacts:
    #: The counts with any comb undone. They keep the total, and are 0 in missing bins.
    counts: Floats
    combed: bool
    noise: Noise
    #: The bins that hold a point mass, or a peak too narrow to be smoothed.
    spikes: Bools
    #: The spikes that are padding or clipping: neither a narrow peak, nor the levels of a chart or a mask.
    piles: Bools


def of_labels(counts: Floats) -> Artefacts:
    """Each level of a label image is a point mass, and none is padding."""
    return Artefacts(counts, False, Noise(), counts > 0, np.zeros(len(counts), bool))


def find_artefacts(
    counts: Floats, present: Bools, piled: Bools, unit: float, *, measured: bool = False, luma: bool = False
) -> Artefacts:
    """`piled` are the bins in which a single value is known to be a spike among the others. O(bins).

    `unit` is the count that acts as one pixel. Unless it was `measured`, the counts may show it to be more.
    """
    if not counts.any():
        return Artefacts(counts, False, Noise(), piled, piled)
    # A missing bin is bridged so that it is not taken for a gap, nor its neighbour for a spike.
    index = np.arange(len(counts))
    bridged = np.interp(index, index[present], counts[present] / unit, left=0, right=0)
    undone = _without_true_comb(bridged, measured, luma)
    even = bridged if undone is None else undone
    pattern = ripple(even)
    further = 1.0 if measured or pattern else own_dispersion(even)
    even = even / further
    spikes = (find_spikes(even, pattern) | piled) & present
    piles = spikes & ~narrow_peaks(even)
    piles = piled | (piles & (piles.sum() <= FEW_LEVELS and np.count_nonzero(even[~spikes]) > FEWEST_OTHERS))
    even = even * present
    combed = undone is not None or pattern > 0
    # The tiles all share what rounding left, so it is the roughness that their noise does not explain.
    noise = Noise(unit * further, pattern or (roughness(even) if measured else 0.0))
    even = counts if undone is None else even * (counts.sum() / even.sum())
    return Artefacts(even, combed, noise, spikes, piles)


def _without_true_comb(counts: Floats, measured: bool, luma: bool) -> Floats | None:
    """As `without_comb`, but for teeth that are a blend of three combs, or noise that was not measured."""
    undone = without_comb(counts)
    if undone is None or explains(undone, counts):
        return undone
    dispersion = 1.0 if measured else own_dispersion(counts)
    return None if luma or (dispersion > 1 and without_comb(counts / dispersion) is None) else undone
