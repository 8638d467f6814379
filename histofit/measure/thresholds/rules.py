"""The rules that choose thresholds. One in `RULES` gets its flag, its control and its checks."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from histofit.counting.histogram import Histogram
from histofit.measure.peaks import Extrema
from histofit.measure.phases import PhaseFit
from histofit.measure.thresholds import classic

MOST_THRESHOLDS = 15


class NoAnswer(Exception):
    """Why a rule makes no cut, and the key of one that would."""

    def __init__(self, reason: str, suggestion: str = "otsu") -> None:
        super().__init__(reason, suggestion)


@dataclass(frozen=True)
class Evidence:
    """What a rule may go by. At least three of the histogram's bins hold pixels."""

    histogram: Histogram
    classes: int
    extrema: Callable[[], Extrema]
    phases: Callable[[], PhaseFit]


@dataclass(frozen=True)
class Rule:
    key: str
    title: str
    #: Gives the last bin of each class but the highest. None where the user gives the thresholds.
    cut: Callable[[Evidence], list[int]] | None
    #: The parts of the evidence that it uses, beyond the histogram.
    needs: tuple[str, ...] = ()


def _valleys(given: Evidence) -> list[int]:
    found = given.extrema()
    if not found.valleys:
        raise NoAnswer(f"The curve has {'one' if found.peaks else 'no'} peak, so no valley.")
    if len(found.valleys) > MOST_THRESHOLDS:
        raise NoAnswer(f"The curve has {len(found.valleys)} valleys; smooth it more.", "multiotsu")
    return list(np.searchsorted(given.histogram.edges[1:-1], [valley.position for valley in found.valleys]))


def _auto(given: Evidence) -> list[int]:
    found = given.extrema()
    deep = [
        valley.position
        for valley, sides in zip(found.valleys, pairwise(found.peaks), strict=True)
        if valley.height < 0.5 * min(peak.height for peak in sides)
    ]
    counts = given.histogram.binned.counts
    cuts = np.searchsorted(given.histogram.edges[1:-1], deep)
    shares = counts.cumsum()[cuts] / counts.sum()
    cuts = cuts[(shares > 0.01) & (shares < 0.99)]
    return list(cuts) if 0 < len(cuts) <= MOST_THRESHOLDS else [classic.otsu(counts)]


def _phase_crossings(given: Evidence) -> list[int]:
    """Each bin goes to the phase that is taller at its centre."""
    if not len(crossings := given.phases().thresholds):
        raise NoAnswer("The model has one phase, so no crossing.")
    return list(np.searchsorted(given.histogram.centers[1:-1], crossings, side="right"))


def _multiotsu(given: Evidence) -> list[int]:
    if (levels := np.count_nonzero(given.histogram.counts)) < given.classes:
        raise NoAnswer(f"{levels} levels cannot make {given.classes} classes.")
    return classic.multiotsu(given.histogram.binned.counts, given.classes)


RULES = (
    Rule("auto", "Automatic", _auto, needs=("extrema",)),
    Rule("valleys", "Valleys", _valleys, needs=("extrema",)),
    Rule("otsu", "Otsu", lambda given: [classic.otsu(given.histogram.binned.counts)]),
    Rule("multiotsu", "Multi-Otsu", _multiotsu, needs=("classes",)),
    Rule("triangle", "Triangle", lambda given: [classic.triangle(given.histogram.binned.counts)]),
    Rule("phases", "Phase crossings", _phase_crossings, needs=("phases",)),
    Rule("manual", "By hand", None),
)
