"""Which valleys of the curve lie between classes, and where in each to cut."""

from dataclasses import dataclass

import numpy as np

from histofit.counting.histogram import Histogram
from histofit.measure.peaks import Extrema, Peak, Valley

#: A class with a smaller share of the pixels is a sliver, and joins a neighbour.
SLIVER = 0.005
#: Before a saturated phase, the curve falls below this share of the neighbouring peak.
FALLEN = 0.25
#: A saturated phase would fill the valley's floor for this share of the way to the neighbouring peak.
#: The clipped tails of real scans fill under a half of it, and their saturated minerals more than all.
SATURATED = 0.7
#: A valley's floor is flat where it rises by less than this share of the lower peak beside it.
FLAT = 0.005


@dataclass(frozen=True)
class Hill:
    """The pixels between two valleys."""

    share: float
    #: Its tallest peak. That is a clipped pile only if it has no other.
    peak: Peak
    only_pile: bool = False
    #: Where its clipped pile is, if it has one.
    pile: float | None = None

    def joined(self, other: "Hill") -> "Hill":
        top = max(self, other, key=lambda hill: (not hill.only_pile, hill.peak.height))
        pile = other.pile if self.pile is None else self.pile
        return Hill(self.share + other.share, top.peak, top.only_pile, pile)


def valley_cuts(histogram: Histogram, extrema: Extrema, depth: float = 1.0, least: float = 0.0) -> list[int]:
    """The last bin of each class but the highest. O(valleys² + valleys · bins).

    A valley parts two classes if each holds the share `least` of the pixels, and it is no higher than
    `depth` times the lower of their peaks. A clipped pile is no peak: it is a saturated phase, or goes with
    the class that it was clipped from. Of the valleys that fail, the highest is given up first.
    """
    valleys, hills = list(extrema.valleys), _hills(histogram, extrema)
    pixels_per_unit = histogram.counts.sum() * histogram.width

    def parts(valley: Valley, left: Hill, right: Hill) -> bool:
        if min(left.share, right.share) < least:
            return False
        if _saturated(left, valley, right, pixels_per_unit) or _saturated(
            right, valley, left, pixels_per_unit
        ):
            return True
        if left.only_pile or right.only_pile:
            return False
        return valley.height <= depth * min(left.peak.height, right.peak.height)

    while failed := [i for i, valley in enumerate(valleys) if not parts(valley, hills[i], hills[i + 1])]:
        i = max(failed, key=lambda i: valleys[i].height)
        hills[i : i + 2] = [hills[i].joined(hills[i + 1])]
        del valleys[i]
    return [_cut(histogram, valley, hills[i], hills[i + 1]) for i, valley in enumerate(valleys)]


def _hills(histogram: Histogram, extrema: Extrema) -> list[Hill]:
    if not extrema.valleys:
        return []
    counts, piles = histogram.counts, histogram.binned.artefacts.piles
    ends = np.flatnonzero(counts)[[0, -1]]
    starts = [0, *(_bin(histogram, valley.position) + 1 for valley in extrema.valleys)]
    hills = []
    for peak, bins in zip(extrema.peaks, np.split(np.arange(len(counts)), starts[1:]), strict=True):
        fullest = bins[counts[bins].argmax()]
        outermost = peak in (extrema.peaks[0], extrema.peaks[-1])
        clipped = bool(outermost and (piles[fullest] or fullest in ends))
        # A wide smoother melts a pile into the peak beside it, which then lies well away from it.
        only_pile = clipped and abs(peak.position - histogram.centers[fullest]) <= peak.width / 2
        pile = float(histogram.centers[fullest]) if clipped else None
        hills.append(Hill(counts[bins].sum() / counts.sum(), peak, only_pile, pile))
    return hills


def _saturated(hill: Hill, valley: Valley, neighbour: Hill, pixels_per_unit: float) -> bool:
    """Whether `hill` has a pile, and holds more than the tail of `neighbour` could have put there."""
    if hill.pile is None or hill.share < SLIVER or valley.height > FALLEN * neighbour.peak.height:
        return False
    tail = valley.height * abs(hill.pile - neighbour.peak.position) / pixels_per_unit
    return hill.share >= SATURATED * tail


def _cut(histogram: Histogram, valley: Valley, left: Hill, right: Hill) -> int:
    """The valley's bin. A pile has no flank to shape one, so its cut follows the flat floor to the middle."""
    start = _bin(histogram, valley.position)
    if not (left.only_pile or right.only_pile):
        return start
    middle = _bin(histogram, left.peak.position / 2 + right.peak.position / 2)
    way = np.arange(start, middle, 1 if middle > start else -1)
    rise = histogram.binned.artefacts.counts[way] - valley.height
    # The mean rise so far is steadier than that of one bin, and on an even slope it is half of it.
    flat = 2 * rise.cumsum() / np.arange(1, len(way) + 1) <= FLAT * min(left.peak.height, right.peak.height)
    return int(way[flat][-1]) if flat.any() else start


def _bin(histogram: Histogram, value: float) -> int:
    return int(np.searchsorted(histogram.edges[1:-1], value))
