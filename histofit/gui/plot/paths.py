"""Bars, curves and areas as single paths, mapped to the page before they are drawn.

That is slower than `layers`, but gives smooth joins, and an SVG whose line widths every viewer gets right.
"""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform
from PySide6.QtWidgets import QGraphicsPathItem

from histofit.arrays import Array, Bools
from histofit.gui.plot.layers import joints
from histofit.memo import Latest


class PagePath(QGraphicsPathItem):
    def __init__(self, panel: pg.PlotWidget, height: float) -> None:
        super().__init__()
        self._view, self._stroke = panel.getViewBox(), QPen(Qt.PenStyle.NoPen)
        self.setPen(Qt.PenStyle.NoPen)
        self.setZValue(height)
        panel.addItem(self, ignoreBounds=True)

    def blank(self) -> None:
        self.setPath(QPainterPath())

    def boundingRect(self) -> QRectF:
        """All that is in view, since a level line has no area of its own."""
        return QRectF(self._view.viewRect())

    def paint(self, painter: QPainter, *_: Any) -> None:
        path = painter.worldTransform().map(self.path())
        painter.setWorldTransform(QTransform())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self._stroke.style() != Qt.PenStyle.NoPen)
        painter.setPen(self._stroke)
        painter.setBrush(self.brush())
        painter.drawPath(path)

    def _ink(self, colour: str, width: float) -> None:
        self._stroke = QPen(QColor(colour), width, j=Qt.PenJoinStyle.RoundJoin)


class Area(PagePath, Latest):
    def __init__(self, panel: pg.PlotWidget) -> None:
        super().__init__(panel, 10)

    def draw(self, x: Array, lower: Array, upper: Array, colour: str, alpha: int) -> None:
        if self.is_new(x, lower, upper, colour, alpha):
            fill = QColor(colour)
            fill.setAlpha(alpha)
            self.setBrush(fill)
            self.setPath(pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[upper, lower[::-1]]))


class PageBars(PagePath):
    def __init__(self, panel: pg.PlotWidget) -> None:
        super().__init__(panel, 0)

    def draw(self, edges: Array, tops: Array, foot: float, colour: str) -> None:
        self._ink(colour, 0.4)  # So that a bar thinner than a pixel does not vanish.
        self.setBrush(QColor(colour))
        self.setPath(pg.arrayToQPath(edges.repeat(2), np.r_[foot, tops.repeat(2), foot]))


class PageCurve(PagePath):
    def __init__(self, panel: pg.PlotWidget, name: str | None = None) -> None:
        super().__init__(panel, 20)

    def draw(self, x: Array, y: Array, colour: str, width: float, present: Bools | None = None) -> None:
        self._ink(colour, width)
        self.setPath(pg.arrayToQPath(x, y, joints(present)))
