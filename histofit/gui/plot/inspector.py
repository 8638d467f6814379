"""The cursor on the plot, and the view into a fit at that bin."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor

from histofit.gui.plot.histogram import HistogramPlot
from histofit.gui.plot.layers import Curve
from histofit.gui.plot.paths import Area
from histofit.gui.plot.scale import scaled
from histofit.gui.state.worker import Lane
from histofit.solvers.fit import Fit, Parts

#: The tallest weight takes this share of the plot's height.
WEIGHT_HEIGHT = 0.3


class Inspector:
    def __init__(self, plot: HistogramPlot, lane: Lane) -> None:
        self._plot, self._lane = plot, lane
        self.weights, self.parts = Area(plot.main), Curve(plot.main)
        self.parts.setZValue(30)
        self._cursor = pg.InfiniteLine()
        plot.main.addItem(self._cursor, ignoreBounds=True)
        self.point_at(None, None)

    def point_at(self, index: int | None, key: str | None) -> None:
        analysis = self._plot.analysis
        self._cursor.setVisible(bool(analysis) and index is not None)
        if analysis and index is not None:
            self._cursor.setPen(QColor(self._plot.theme.faint))
            self._cursor.setValue(analysis.histogram.centers[index])
            if fit := analysis.fits.get(key or ""):
                self._lane.submit(
                    "Inspecting", lambda _: fit.parts(index), lambda parts: self._draw(fit, parts)
                )
                return
        self._lane.cancel()
        self._draw(None, None)

    def _draw(self, fit: Fit | None, parts: Parts | None) -> None:
        analysis, theme = self._plot.analysis, self._plot.theme
        if not (fit and parts and analysis and analysis.histogram.counts.shape == fit.values.shape):
            self.weights.hide()
            self.parts.blank()
            return
        x, colour = fit.data.centers, theme.curve(fit.method.key)
        # A NaN after each curve keeps them apart in one item.
        curves = scaled(
            np.pad(parts.curves, ((0, 0), (0, 1)), constant_values=np.nan), analysis.settings.figure.log
        )
        many = len(curves) > 1
        self.parts.draw(
            np.tile(np.r_[x, x[-1]], len(curves)),
            curves.ravel(),
            colour if many else theme.text,
            1 if many else 2,
        )
        self.weights.setVisible(parts.weights is not None)
        if parts.weights is not None:
            foot, head = self._plot.view.viewRange()[1]
            self.weights.draw(
                x, foot + 0 * x, foot + WEIGHT_HEIGHT * (head - foot) * parts.weights, colour, 120
            )
