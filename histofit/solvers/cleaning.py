"""What must be known of counts before their noise can be judged: combs, ripple and spikes."""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Bools, Floats
from histofit.solvers.binned import Binned
from histofit.solvers.combs import ripple, without_comb
from histofit.solvers.spikes import find_spikes


@dataclass(frozen=True, eq=False)
class Cleaned:
    #: The counts with any comb undone. They keep the total, and are 0 in missing bins.
    counts: Floats
    spikes: Bools
    combed: bool
    #: A count of μ has the variance μ + dispersion·μ². It is above 0 only under a ripple.
    dispersion: float


def clean(data: Binned) -> Cleaned:
    """Undo a comb, measure the ripple that is left, and find the spikes. Cost: O(bins)."""
    if not data.counts.any():
        return Cleaned(data.counts, np.zeros(len(data.counts), bool), False, 0.0)
    # A missing bin is bridged so that it is not taken for a gap, nor its neighbour for a spike.
    index = np.arange(len(data.counts))
    bridged = np.interp(index, index[data.present], data.counts[data.present], left=0, right=0)
    even = without_comb(bridged)
    counts = bridged if even is None else even
    dispersion = ripple(counts)
    spikes = find_spikes(counts, dispersion) & data.present
    counts = counts * data.present
    counts *= data.counts.sum() / counts.sum()
    return Cleaned(counts, spikes, even is not None or dispersion > 0, dispersion)
