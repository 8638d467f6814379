"""The rules that choose thresholds. One in `RULES` gets its flag, its control and its checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from histofit.arrays import Floats
from histofit.counting.histogram import Histogram
from histofit.counting.tally import before
from histofit.measure.peaks import Extrema
from histofit.measure.phases import PhaseFit
from histofit.measure.thresholds import classic
from histofit.measure.thresholds.auto import choose_cuts
from histofit.measure.thresholds.multiotsu import multiotsu
from histofit.measure.thresholds.two_classes import cut_in_two, foot_of_tail, splits_a_peak
from histofit.measure.thresholds.valleys import valley_cuts

MOST_THRESHOLDS = 15


class NoAnswer(Exception):
    """Why a rule makes no cut, and the key of one that would."""


@dataclass(frozen=True)
class Answer:
    #: In intensity units.
    thresholds: Sequence[float]
    #: A sentence for the user.
    how: str


@dataclass(frozen=True)
class Evidence:
    """What a rule may go by. The histogram has at least three levels."""

    histogram: Histogram
    classes: int
    extrema: Callable[[], Extrema]
    phases: Callable[[], PhaseFit]


@dataclass(frozen=True)
class Rule:
    key: str
    title: str
    #: None where the user gives the thresholds.
    cut: Callable[[Evidence], Answer] | None
    #: The parts of the evidence that it uses, beyond the histogram.
    needs: tuple[str, ...] = ()


def _on_bins(choose: Callable[[Evidence], tuple[list[int], str]]) -> Callable[[Evidence], Answer]:
    """`choose` needs three occupied bins, and gives the last bin of each class but the highest."""

    def cut(given: Evidence) -> Answer:
        occupied = np.flatnonzero(given.histogram.counts)
        if len(occupied) < 2:
            raise NoAnswer("Fewer than two bins hold pixels; change the bins or the range.", "manual")
        midway = [(int(occupied.sum()) - 1) // 2], "Cut midway between the two bins that hold pixels."
        bins, how = choose(given) if len(occupied) > 2 else midway
        # A value on a bin's upper edge is in the next bin, so it must stay above the threshold.
        return Answer(before(given.histogram.edges[np.add(bins, 1)]).tolist(), how)

    return cut


def _classic(key: str, title: str, choose: Callable[[Floats], int]) -> Rule:
    how = f"Cut by the rule “{title}”."
    return Rule(key, title, _on_bins(lambda given: ([choose(given.histogram.binned.counts)], how)))


def _labels(labels: Floats) -> Answer:
    between = (labels[:-1] / 2 + labels[1:] / 2).tolist()
    how = "A label image: a class for each label"
    if len(between) > MOST_THRESHOLDS:
        how += f", and one for all from {labels[MOST_THRESHOLDS]:g} up"
    return Answer(between[:MOST_THRESHOLDS], how + ".")


def _auto(given: Evidence) -> Answer:
    histogram = given.histogram
    if len(histogram.labels):
        return _labels(histogram.labels)
    if np.count_nonzero(histogram.counts) < 2:
        return Answer([histogram.mean], "Fewer than two bins hold pixels, so the cut is at the mean.")
    return _auto_on_bins(given)


@_on_bins
def _auto_on_bins(given: Evidence) -> tuple[list[int], str]:
    return choose_cuts(given.histogram, given.extrema(), MOST_THRESHOLDS)


@_on_bins
def _valleys(given: Evidence) -> tuple[list[int], str]:
    found = given.extrema()
    cuts = [cut.bin for cut in valley_cuts(given.histogram, found, only_clear=False)]
    if not cuts:
        raise NoAnswer(f"The curve has {'one' if found.peaks else 'no'} peak, so no valley.", _instead(given))
    if len(cuts) > MOST_THRESHOLDS:
        raise NoAnswer(f"The curve has {len(cuts)} valleys; smooth it more.", _instead(given))
    return cuts, "Cut at each valley of the curve."


@_on_bins
def _phase_crossings(given: Evidence) -> tuple[list[int], str]:
    """Each bin goes to the phase that is taller at its centre."""
    if not len(crossings := given.phases().thresholds):
        raise NoAnswer("The model has one phase, so no crossing.", _instead(given))
    bins = np.searchsorted(given.histogram.centers[1:-1], crossings, side="right")
    return list(bins), "Cut where neighbouring phases cross."


@_on_bins
def _multiotsu(given: Evidence) -> tuple[list[int], str]:
    if (levels := np.count_nonzero(given.histogram.counts)) < given.classes:
        raise NoAnswer(f"{levels} levels cannot make {given.classes} classes.", "auto")
    return multiotsu(given.histogram.binned.counts, given.classes), "Cut by the rule “Multi-Otsu”."


def _instead(given: Evidence) -> str:
    """The rule to suggest. Auto would halve a lone peak that has no tail; the triangle cuts at its foot."""
    binned = given.histogram.binned
    halves = splits_a_peak(binned.artefacts.counts, cut_in_two(given.histogram))
    return "triangle" if halves and foot_of_tail(given.histogram) is None else "auto"


RULES = (
    Rule("auto", "Automatic", _auto, needs=("extrema",)),
    Rule("valleys", "Valleys", _valleys, needs=("extrema",)),
    _classic("otsu", "Otsu", classic.otsu),
    Rule("multiotsu", "Multi-Otsu", _multiotsu, needs=("classes",)),
    _classic("triangle", "Triangle", classic.triangle),
    _classic("li", "Li", classic.li),
    _classic("yen", "Yen", classic.yen),
    _classic("isodata", "IsoData", classic.isodata),
    _classic("huang", "Huang", classic.huang),
    _classic("minerror", "Minimum error", classic.minerror),
    _classic("maxentropy", "Maximum entropy", classic.maxentropy),
    _classic("moments", "Moments", classic.moments),
    Rule("phases", "Phase crossings", _phase_crossings, needs=("phases",)),
    Rule("manual", "By hand", None),
)
