"""The count axis: linear or logarithmic, and scaled to the data and not to its spikes."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QPainter

from histofit.arrays import Array, Floats

#: The count at the foot of the logarithmic axis, so that one pixel still has a bar.
LOG_FLOOR = 0.5
SPIKE_RATIO = 2.5
MOST_SPIKES = 4
DIGIT_WIDTH = 8


def scaled(counts: Array, log: bool) -> Floats:
    """pyqtgraph's own log mode leaves gaps at zero and does not apply to bars."""
    return np.log10(np.maximum(counts, LOG_FLOOR)) if log else np.asarray(counts, float)


def tallest_but_spikes(counts: Array) -> float:
    """The tallest bin, passing over a few lone ones that tower above all the others."""
    order = np.argsort(counts)[::-1][: MOST_SPIKES + 1]
    if np.count_nonzero(counts) > 4 * MOST_SPIKES:
        for spikes in range(MOST_SPIKES, 0, -1):
            lone = (np.diff(np.sort(order[:spikes])) > 1).all()
            if lone and counts[order[spikes - 1]] > SPIKE_RATIO * counts[order[spikes]]:
                return float(counts[order[spikes]])
    return float(counts.max(initial=1))


class Axis(pg.AxisItem):
    def paint(self, painter: QPainter, *rest: Any) -> None:
        # Qt's SVG writer keeps the clipping of the item before until it is given another.
        painter.setClipRect(self.boundingRect().adjusted(-2, -2, 2, 2))
        super().paint(painter, *rest)


class CountAxis(Axis):
    logarithmic = False

    def tickValues(self, low: float, high: float, size: float) -> Any:
        high -= (high - low) * 10 / max(size, 20)  # A label at the very top would be cut off.
        if not self.logarithmic:
            return super().tickValues(low, high, size)
        return [(1, list(range(math.ceil(low), math.floor(high) + 1)))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [_short(10.0**value if self.logarithmic else value) for value in values]


class IntensityAxis(Axis):
    def tickSpacing(self, low: float, high: float, size: float) -> Any:
        spacing = super().tickSpacing(low, high, size)
        if not spacing or size <= 0:
            return spacing
        texts = self.tickStrings([low, high], 1, 10 * spacing[0][0])
        # Long numbers need more room than pyqtgraph gives them.
        while size * spacing[0][0] / (high - low) < DIGIT_WIDTH * (max(map(len, texts)) + 2):
            spacing = [(_next_round(spacing[0][0]), 0)]
        return spacing

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{round(value / spacing * 10) * spacing / 10:.12g}" for value in values]


def _next_round(step: float) -> float:
    """1 → 2 → 5 → 10."""
    return step * (2.5 if f"{step:.0e}"[0] == "2" else 2)


def _short(count: float) -> str:
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if count >= size:
            return f"{count / size:g}{suffix}"
    return f"{count:g}"
