"""The cursor on the plot, and the view into a fit at that bin."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor

from histofit.gui.plot.histogram import HistogramPlot
from histofit.gui.plot.layers import Curve
from histofit.gui.plot.paths import Area
from histofit.gui.state.session import Session
from histofit.solvers.fit import Fit, Parts

#: The tallest weight takes this share of the plot's height.
WEIGHT_HEIGHT = 0.3
INSPECTING = "Inspecting"


class Inspector:
    def __init__(self, plot: HistogramPlot, session: Session) -> None:
        self._plot, self._session = plot, session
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
            self._cursor.setValue(self._plot.scale.x(analysis.histogram.centers[index]))
            if (fit := analysis.fits.get(key or "")) and not self._plot.scale.cumulative:
                self._session.start(
                    INSPECTING, lambda _: fit.parts(index), lambda parts: self._draw(fit, parts)
                )
                return
        self._session.scheduler.cancel(lambda name: name == INSPECTING)
        self._draw(None, None)

    def _draw(self, fit: Fit | None, parts: Parts | None) -> None:
        analysis, theme = self._plot.analysis, self._plot.theme
        if not (fit and parts and analysis and analysis.histogram.counts.shape == fit.values.shape):
            self.weights.hide()
            self.parts.blank()
            return
        x, colour = self._plot.scale.x(fit.data.centers), theme.curve(fit.method.key)
        # A NaN after each curve keeps them apart in one item.
        curves = np.pad(
            self._plot.scale.y(parts.curves, analysis.histogram), ((0, 0), (0, 1)), constant_values=np.nan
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
