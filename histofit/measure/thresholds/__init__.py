"""Thresholds, and the pixels in the classes between them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from histofit.counting.histogram import Histogram
from histofit.errors import HistofitError
from histofit.measure.peaks import Extrema
from histofit.measure.phases import PhaseFit
from histofit.measure.thresholds.classic import SEARCHED
from histofit.measure.thresholds.rules import MOST_THRESHOLDS, RULES, Evidence, NoAnswer, Rule
from histofit.options import Option, Options, option

NUMBER = Option("Threshold", "", low=-np.inf)


@dataclass(frozen=True)
class Classes:
    """Rising thresholds and the pixels between them. A threshold belongs to the class below it."""

    thresholds: tuple[float, ...]
    pixels: tuple[int, ...]
    #: Why the method has no answer, or empty.
    reason: str = ""
    #: A method that has one, or empty.
    suggestion: str = ""

    @classmethod
    def of(cls, histogram: Histogram, thresholds: Sequence[float]) -> "Classes":
        return cls(tuple(thresholds), tuple(histogram.split(thresholds).tolist()))

    @property
    def fractions(self) -> tuple[float, ...]:
        return tuple(pixels / max(sum(self.pixels), 1) for pixels in self.pixels)


@dataclass(frozen=True)
class Thresholds(Options):
    """How to cut the intensity axis into classes."""

    key: ClassVar[str] = "thresholds"
    title: ClassVar[str] = "Thresholds"

    method: str = option(
        "auto",
        "Method",
        "Where to cut: at the valleys of the curve, by a classic rule, between phases, or by hand.",
        choices=tuple(rule.key for rule in RULES),
    )
    classes: int = option(
        3,
        "Classes",
        "How many classes multi-Otsu makes.",
        low=2,
        high=max(SEARCHED),
        whole=True,
        applies=lambda self: "classes" in self.rule.needs,
    )
    #: The manual thresholds, in intensity units.
    values: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            values = sorted(NUMBER.check("", value) for value in self.values)
        except (HistofitError, TypeError, OverflowError):
            raise HistofitError(
                f"Thresholds values must be a list of finite numbers, not {self.values!r}."
            ) from None
        if len(values) > MOST_THRESHOLDS:
            raise HistofitError(
                f"Thresholds values must be at most {MOST_THRESHOLDS} numbers, not {len(values)}."
            )
        object.__setattr__(self, "values", tuple(values))

    @property
    def rule(self) -> Rule:
        return next(rule for rule in RULES if rule.key == self.method)

    def find(
        self, histogram: Histogram, landscape: Callable[[], Extrema], phases: Callable[[], PhaseFit]
    ) -> Classes:
        """Cut `histogram`. `landscape` and `phases` are called only by the method that needs them."""
        try:
            values = self._values(Evidence(histogram, self.classes, landscape, phases))
        except NoAnswer as refusal:
            return Classes((), (histogram.pixels,), *refusal.args)
        return Classes.of(histogram, sorted({histogram.snap(value) for value in values}))

    def _values(self, given: Evidence) -> Iterable[float]:
        histogram, cut = given.histogram, self.rule.cut
        occupied, tally = np.flatnonzero(histogram.counts), histogram.tally
        if cut is None:
            return self.values
        if histogram.minimum == histogram.maximum:
            raise NoAnswer("The image has only one level.", "")
        if tally.exact and len(tally.levels) == 2:
            return [histogram.minimum / 2 + histogram.maximum / 2]
        if len(occupied) < 2:
            raise NoAnswer("Fewer than two bins hold pixels; change the bins or the range.", "manual")
        bins = cut(given) if len(occupied) > 2 else [(int(occupied.sum()) - 1) // 2]
        # A value on a bin's upper edge is in the next bin, so it must stay above the threshold.
        return list(np.nextafter(histogram.edges[np.add(bins, 1)], -np.inf))
