"""The default rule: the curve's real valleys, or else the best cut into two."""

from histofit.counting.histogram import Histogram
from histofit.measure.peaks import Extrema
from histofit.measure.thresholds.two_classes import (
    explained,
    foot_of_tail,
    leaning_otsu,
    splits_a_peak,
    through_peak,
)
from histofit.measure.thresholds.valleys import SLIVER, valley_cuts

#: A real valley is below this share of the lower peak beside it. That of a sandstone's pores is near 0.5;
#: those of 0.7 and more are mostly the unevenness of one class.
DEPTH = 0.65
#: Valleys that explain less than this share of the variance that one cut can have missed the main division.
MAIN_DIVISION = 0.85


def choose_cuts(histogram: Histogram, extrema: Extrema, most: int) -> tuple[list[int], str]:
    """The last bin of each class but the highest, at `most`, and a sentence on how they were found."""
    counts = histogram.binned.counts
    valleys, cut = valley_cuts(histogram, extrema, DEPTH, SLIVER), leaning_otsu(counts)
    one_peak = splits_a_peak(histogram.binned.artefacts.counts, cut)
    if 0 < len(valleys) <= most and (
        one_peak or explained(counts, valleys) >= MAIN_DIVISION * explained(counts, [cut])
    ):
        return valleys, f"Cut at the {'valleys' if len(valleys) > 1 else 'valley'} of the curve."
    if not one_peak:
        return [cut], "No clear valley parts the classes, so this is the best cut into two."
    if (foot := foot_of_tail(counts)) is not None:
        return [foot], "The curve has one peak with a tail, and is cut where the tail begins."
    return [
        through_peak(counts)
    ], "No clear valley: the best cut into two goes through a peak, so the classes overlap."
