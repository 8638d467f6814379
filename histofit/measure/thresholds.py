"""Thresholds, and the pixels in the classes between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from histofit.counting.histogram import Histogram
from histofit.errors import HistofitError
from histofit.measure import cuts
from histofit.measure.peaks import Landscape
from histofit.measure.phases import PhaseFit
from histofit.options import Option, Options, option

MOST_THRESHOLDS = 15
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

    @property
    def fractions(self) -> tuple[float, ...]:
        return tuple(pixels / max(sum(self.pixels), 1) for pixels in self.pixels)


@dataclass(frozen=True)
class Thresholds(Options):
    """How to cut the intensity axis into classes."""

    key: ClassVar[str] = "thresholds"
    title: ClassVar[str] = "Thresholds"

    method: str = option(
        "valleys",
        "Method",
        "Where to cut: at the valleys of the curve, by a classic rule, between phases, or by hand.",
        choices=("valleys", "otsu", "multiotsu", "triangle", "phases", "manual"),
    )
    classes: int = option(
        3,
        "Classes",
        "How many classes multi-Otsu makes.",
        low=2,
        high=max(cuts.SEARCHED),
        whole=True,
        applies=lambda self: self.method == "multiotsu",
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

    def find(
        self, histogram: Histogram, landscape: Callable[[], Landscape], phases: Callable[[], PhaseFit]
    ) -> Classes:
        """Cut `histogram`. `landscape` and `phases` are called only by the method that needs them."""
        if self.method == "manual":
            return classify(histogram, self.values)

        def no_answer(reason: str, suggestion: str = "otsu") -> Classes:
            return Classes((), (histogram.pixels,), reason, suggestion)

        counts = histogram.counts.astype(float)
        occupied = np.flatnonzero(counts)
        if histogram.discrete and len(histogram.levels) == 2:
            return classify(histogram, [histogram.levels[0] / 2 + histogram.levels[1] / 2])
        if histogram.minimum == histogram.maximum:
            return no_answer("The image has only one level.", "")
        if len(occupied) < 2:
            return no_answer("Fewer than two bins hold pixels; change the bins or the range.", "manual")

        if len(occupied) == 2:
            bins = [(int(occupied.sum()) - 1) // 2]
        elif self.method == "valleys":
            found = landscape()
            if not found.valleys:
                return no_answer(f"The curve has {'one' if found.peaks else 'no'} peak, so no valley.")
            bins = np.searchsorted(histogram.edges[1:-1], [v.position for v in found.valleys]).tolist()
            if len(bins) > MOST_THRESHOLDS:
                return no_answer(f"The curve has {len(bins)} valleys; smooth it more.", "multiotsu")
        elif self.method == "phases":
            # Each bin goes to the phase that is taller at its centre.
            bins = np.searchsorted(histogram.centers[1:-1], phases().thresholds, side="right").tolist()
            if not bins:
                return no_answer("The model has one phase, so no crossing.")
        elif self.method == "multiotsu":
            if len(occupied) < self.classes:
                return no_answer(f"{len(occupied)} levels cannot make {self.classes} classes.")
            bins = cuts.multiotsu(counts, self.classes)
        else:
            bins = [cuts.otsu(counts) if self.method == "otsu" else cuts.triangle(counts)]
        # A value on a bin's upper edge is in the next bin, so it must stay above the threshold.
        return classify(histogram, np.nextafter(histogram.edges[np.add(bins, 1)], -np.inf))


def classify(histogram: Histogram, values: Iterable[float]) -> Classes:
    thresholds = tuple(sorted({histogram.snap(value) for value in values}))
    return Classes(thresholds, tuple(histogram.split(thresholds).tolist()))
