"""Histogram → fits → peaks, phases and thresholds. Every interface comes through here."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, TypeVar

from histofit.arrays import Floats
from histofit.counting.count import ImageSource, Recounter
from histofit.counting.histogram import Histogram
from histofit.counting.settings import Counting
from histofit.errors import HistofitError, NothingToCount
from histofit.formats import RGB, open_image
from histofit.measure import Classes, Landscape, PhaseFit, Phases, find_peaks
from histofit.progress import Progress, unwatched
from histofit.settings import Settings
from histofit.solvers.fit import Fit, Method

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Analysis:
    """The results for one histogram. Only the window ever sees one with a step still to come."""

    histogram: Histogram
    settings: Settings
    #: By method key: the fits that are on, and the source of `smoothed`.
    fits: dict[str, Fit]
    landscape: Landscape
    phases: PhaseFit | None
    classes: Classes
    #: By colour: that channel's smoothed fit, if the figure overlays them.
    colours: dict[str, Fit] = field(default_factory=dict)
    #: And that channel's histogram.
    channels: dict[str, Histogram] = field(default_factory=dict)

    @property
    def curves(self) -> dict[str, Fit]:
        """The fits that are on."""
        return {key: fit for key, fit in self.fits.items() if key in self.settings.fits}

    @property
    def smoothed(self) -> Floats:
        return self.fits[self.settings.smoothed].smoothed


class Steps(Protocol):
    """Runs one step, whose result depends only on the counts and `inputs`. None means not ready yet."""

    def __call__(self, name: str, inputs: Hashable, work: Callable[[], T]) -> T | None: ...


def at_once(name: str, inputs: Hashable, work: Callable[[], T]) -> T | None:
    return work()


def analyze(histogram: Histogram, settings: Settings | None = None, *, steps: Steps = at_once) -> Analysis:
    """Fit and measure a histogram that is already counted."""
    if not isinstance(histogram, Histogram):
        raise HistofitError("analyze needs a Histogram; make one with histogram(), or use analyze_image().")
    settings = (settings or Settings()).using(histogram.counting)
    band, rule = settings.figure.band, settings.thresholds
    fits = {}
    for method in settings.methods:
        wanted = method.key in (*settings.fits, settings.smoothed)
        if wanted and (fit := steps(method.key, (method, band), partial(_fit, method, histogram, band))):
            fits[method.key] = fit
    source = fits.get(settings.smoothed)
    landscape = steps("peaks", source, partial(find_peaks, source)) if source else None
    phases = None
    if settings.models_phases and histogram.counts.any():
        phases = steps(Phases.key, settings.phases, partial(settings.phases.fit, histogram))

    needs = {"valleys": landscape, "phases": phases or not histogram.counts.any()}.get(rule.method, True)
    cut = partial(rule.find, histogram, lambda: _ready(landscape), lambda: _ready(phases))
    classes = steps(rule.key, (rule, needs, histogram), cut) if needs else None
    return Analysis(
        histogram, settings, fits, landscape or Landscape((), ()), phases, classes or Classes((), ())
    )


def analyze_image(
    source: ImageSource | Recounter,
    settings: Settings | None = None,
    *,
    progress: Progress = unwatched,
    steps_for: Callable[[Histogram], Steps] = lambda _: at_once,
) -> Analysis:
    """Count an image as `settings.counting` says, then `analyze` it."""
    settings = settings or Settings()
    overlay, counting, rule = settings.figure.colours, settings.counting, settings.thresholds
    counter = source if isinstance(source, Recounter) else Recounter(open_image(source), hold=overlay)
    histogram = counter.histogram(counting, rule.values if rule.method == "manual" else (), progress)
    steps = steps_for(histogram)
    analysis = analyze(histogram, settings, steps=steps)
    if overlay:
        method = next(method for method in settings.methods if method.key == settings.smoothed)
        analysis.channels.update(count_colours(counter, counting, progress))
        for name, counted in analysis.channels.items():
            if fit := steps(name, method, partial(method.fit, counted)):
                analysis.colours[name] = fit
    return analysis


def count_colours(counter: Recounter, counting: Counting, progress: Progress) -> dict[str, Histogram]:
    """Red, green and blue, if the image has them. One that is left with no pixel is passed over."""
    counted = {}
    for name in RGB if counter.image.is_colour else ():
        with suppress(NothingToCount):
            counted[name] = counter.histogram(replace(counting, channel=name), progress=progress)
    return counted


def _fit(method: Method, histogram: Histogram, band: bool) -> Fit:
    fit = method.fit(histogram)
    # Diagnostics are lazy; asking for them here keeps their cost off the window's thread.
    _ = fit.degrees_of_freedom, band and (fit.lower, fit.upper)
    return fit


def _ready(result: T | None) -> T:
    assert result is not None
    return result
