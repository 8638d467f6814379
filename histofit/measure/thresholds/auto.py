"""The default rule: the curve's real valleys, or else the best cut into two."""

from histofit.counting.histogram import Histogram
from histofit.measure.peaks import Extrema
from histofit.measure.thresholds.two_classes import (
    cut_in_two,
    explained,
    foot_of_tail,
    splits_a_peak,
    through_peak,
)
from histofit.measure.thresholds.valleys import valley_cuts

#: Valleys that explain less than this share of the variance that one cut can have missed the main division.
MAIN_DIVISION = 0.75


def choose_cuts(histogram: Histogram, extrema: Extrema, most: int) -> tuple[list[int], str]:
    """The last bin of each class but the highest, at `most`, and a sentence on how they were found."""
    counts = histogram.binned.counts
    valleys, cut = valley_cuts(histogram, extrema, only_clear=True), cut_in_two(histogram)
    one_peak = splits_a_peak(histogram.binned.artefacts.counts, cut)
    if 0 < len(valleys) <= most:
        bins = [valley.bin for valley in valleys]
        # A pile may be only the brightest part of objects that have no peak, so it gets no allowance.
        needed = 1 if all(valley.beside_pile for valley in valleys) else MAIN_DIVISION
        if one_peak or explained(counts, bins) >= needed * explained(counts, [cut]):
            return bins, f"Cut at the {'valleys' if len(bins) > 1 else 'valley'} of the curve."
    if not one_peak:
        return [cut], "No clear valley parts the classes, so this is the best cut into two."
    if (foot := foot_of_tail(histogram)) is not None:
        return [foot], "The curve has one peak with a tail, and is cut where the tail begins."
    return [through_peak(counts)], "The best cut into two goes through a peak, so the classes overlap."
