"""Curve → peaks, thresholds and phases."""

from histofit.measure.peaks import Extrema, Peak, Valley, find_peaks
from histofit.measure.phases import PhaseFit, Phases
from histofit.measure.thresholds import Classes, Thresholds, harmless_to_ignore

__all__ = [
    "Classes",
    "Extrema",
    "Peak",
    "PhaseFit",
    "Phases",
    "Thresholds",
    "Valley",
    "find_peaks",
    "harmless_to_ignore",
]
