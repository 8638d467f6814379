"""What is written on the plot: classes, peaks, valleys and spikes."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from histofit.analysis import Analysis
from histofit.counting.histogram import Histogram
from histofit.gui.plot.scale import Scale
from histofit.gui.theme import Theme, class_colour
from histofit.memo import Latest
from histofit.remarks import number, printable

RIBBON = 18


def boundary(histogram: Histogram, threshold: float) -> float:
    """Where a threshold is drawn: for whole numbers, between it and the next."""
    return threshold + 0.5 * histogram.whole


class Marks(pg.GraphicsWidget):
    """Paints in the view's own pixels, so text keeps its size. Labels never cover each other."""

    def __init__(self, view: pg.ViewBox, theme: Theme) -> None:
        super().__init__(view)
        self.analysis: Analysis | None = None
        self.theme, self._view, self._scale = theme, view, Scale()
        self._taken: list[QRectF] = []
        self._shown = Latest()
        view.sigRangeChanged.connect(lambda: self.update())
        self.setZValue(100)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        view.sigResized.connect(lambda: self.setGeometry(view.rect()))

    def show_analysis(self, analysis: Analysis | None, scale: Scale, theme: Theme) -> None:
        self.analysis, self._scale, self.theme = analysis, scale, theme
        marked = analysis and (
            analysis.histogram,
            analysis.landscape,
            analysis.classes,
            analysis.shared.figure,
        )
        if self._shown.is_new(marked, theme):
            self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        if self.analysis is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._taken = []
        figure = self.analysis.shared.figure
        if figure.thresholds and self.analysis.classes.thresholds:
            self._classes(painter, self.analysis)
        if self._scale.cumulative:
            return
        self._spikes(painter, self.analysis)
        if figure.peaks:
            self._extrema(painter, self.analysis)

    def _classes(self, painter: QPainter, analysis: Analysis) -> None:
        classes, width = analysis.classes, self.rect().width()
        cuts = [self._at(boundary(analysis.histogram, t), 0).x() for t in classes.thresholds]
        ends = np.clip([0, *cuts, width], 0, width).tolist()
        for index, (left, right) in enumerate(pairwise(ends)):
            colour, strip = QColor(class_colour(index)), QRectF(left, 0, right - left, RIBBON)
            painter.fillRect(QRectF(left, 0, right - left, 3), colour)
            colour.setAlpha(60)
            painter.fillRect(strip, colour)
            share, error, (low, high) = classes.fractions[index], classes.errors[index], classes.ranges[index]
            parts = [f"{share:.1%}", f" ± {100 * error:.1f}", f"  ({100 * low:.1f}–{100 * high:.1f})"]
            name = (
                "" if classes.names[index] == f"Class {index + 1}" else f"{printable(classes.names[index])}  "
            )
            # As much as there is room for.
            for text in name + "".join(parts), name + "".join(parts[:2]), "".join(parts[:2]), parts[0]:
                if painter.fontMetrics().horizontalAdvance(text) + 8 < strip.width():
                    self._write(painter, strip.center() + QPointF(0, 1), text, self.theme.text)
                    break
        for x, threshold in zip(cuts, classes.thresholds, strict=True):
            if 0 <= x <= width:
                painter.setPen(QPen(QColor(self.theme.muted), 1, Qt.PenStyle.DashLine))
                painter.drawLine(QPointF(x, 0), QPointF(x, self.rect().height()))
                self._write(
                    painter,
                    QPointF(x, RIBBON + 12),
                    self._number(analysis, threshold),
                    self.theme.text,
                    plate=True,
                )

    def _spikes(self, painter: QPainter, analysis: Analysis) -> None:
        histogram = analysis.histogram
        tops = self._scale.y(histogram.counts, histogram)
        for index in np.flatnonzero(tops > self._view.viewRange()[1][1]).tolist():
            x, text = self._at(histogram.centers[index], 0).x(), f"↑ {histogram.counts[index]:,}"
            if 0 <= x <= self.rect().width():
                # Each takes the first free line below the thresholds' labels.
                any(
                    self._write(painter, QPointF(x, y), text, self.theme.text, plate=True)
                    for y in range(30, 130, 20)
                )

    def _extrema(self, painter: QPainter, analysis: Analysis) -> None:
        histogram, extrema = analysis.histogram, analysis.landscape
        for peak in sorted(extrema.peaks, key=lambda peak: -peak.prominence):
            tip = self._at(peak.position, float(self._scale.y(peak.height, histogram))) - QPointF(0, 5)
            if self.rect().contains(tip):
                self._arrow(painter, tip, self.theme.text)
                self._write(
                    painter, tip - QPointF(0, 15), self._number(analysis, peak.position), self.theme.text
                )
        for valley in extrema.valleys:
            tip = self._at(valley.position, float(self._scale.y(valley.height, histogram))) - QPointF(0, 5)
            if self.rect().contains(tip):
                self._arrow(painter, tip, self.theme.paper)

    def _arrow(self, painter: QPainter, tip: QPointF, fill: str) -> None:
        painter.setPen(QColor(self.theme.text))
        painter.setBrush(QColor(fill))
        painter.drawPolygon(QPolygonF([tip, tip + QPointF(-3.5, -5.5), tip + QPointF(3.5, -5.5)]))

    def _write(
        self, painter: QPainter, center: QPointF, text: str, colour: str, *, plate: bool = False
    ) -> bool:
        width = painter.fontMetrics().horizontalAdvance(text) + 8
        box = QRectF(
            min(max(center.x() - width / 2, 1), self.rect().width() - width - 1), center.y() - 8, width, 16
        )
        if any(box.intersects(other) for other in self._taken):
            return False
        self._taken.append(box)
        if plate:
            painter.setPen(QColor(self.theme.border))
            painter.setBrush(QColor(self.theme.paper))
            painter.drawRoundedRect(box, 4, 4)
        painter.setPen(QColor(colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        return True

    def _at(self, x: float, y: float) -> QPointF:
        (left, right), (bottom, top) = self._view.viewRange()
        size, x = self.rect(), self._scale.x(x)
        return QPointF((x - left) / (right - left) * size.width(), (top - y) / (top - bottom) * size.height())

    def _number(self, analysis: Analysis, value: float) -> str:
        return number(value, 10 * analysis.histogram.width)
