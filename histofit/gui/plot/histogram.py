"""The histogram with its curves and residuals. The window and exported figures both draw with this."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGraphicsItem, QWidget

from histofit.analysis import Analysis
from histofit.arrays import Array
from histofit.counting.histogram import Histogram
from histofit.gui.plot.axes import AXIS_WIDTH, Axes
from histofit.gui.plot.layers import Bars, Curve, Pool
from histofit.gui.plot.legend import Entry, Legend
from histofit.gui.plot.marks import Marks, boundary
from histofit.gui.plot.paths import Area, PageBars, PageCurve
from histofit.gui.plot.scale import LOG_FLOOR, Axis, CountAxis, scaled, tallest_but_spikes
from histofit.gui.theme import CHANNEL_COLOURS, Theme, class_colour
from histofit.gui.widgets.basic import column
from histofit.memo import Latest
from histofit.settings import METHODS

#: Points above the tallest bar, for the labels of classes and peaks.
HEADROOM = 62


class HistogramPlot(QWidget):
    """Items are made once and then updated. With `page`, they are drawn for export."""

    line_made = Signal(object)

    def __init__(self, theme: Theme, *, page: bool = False) -> None:
        super().__init__()
        self.analysis: Analysis | None = None
        self.theme, self.title = theme, ""
        #: Device pixels for each point, where that is not the screen's.
        self.scale: float | None = None
        self.legend = Legend(theme, AXIS_WIDTH)
        self.main, self.strip = Axes(CountAxis("left")), Axes(Axis("left"))
        self.view: pg.ViewBox = self.main.getViewBox()
        bars, curve = (PageBars, PageCurve) if page else (Bars, Curve)
        self.bars, self.residuals = bars(self.main), bars(self.strip)
        self.curves = {kind.key: curve(self.main, kind.title) for kind in METHODS}
        self._areas = Pool(lambda: Area(self.main))
        self._outlines = Pool(lambda: curve(self.main))
        #: What the mouse drags. `Marks` draws the thresholds.
        self.lines = Pool(self._line)
        self._marks = Marks(self.view, theme)
        if not page:
            self._marks.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self._whole = 0.0, 1.0
        self._dressed, self._scaled = Latest(), Latest()
        self.strip.setFixedHeight(104)
        self.strip.setMouseEnabled(False, False)
        self.view.sigXRangeChanged.connect(self._rescale)
        self.view.sigResized.connect(self._rescale)
        self.setLayout(column(self.legend, self.main, self.strip, spacing=0))
        self.show_analysis(None)

    @property
    def point(self) -> float:
        """The width of a pen of one point. pyqtgraph's pens are in device pixels."""
        return self.scale or self.devicePixelRatioF()

    @property
    def zoom(self) -> tuple[float, float] | None:
        """The intensities in view, if that is not all of them."""
        low, high = self.view.viewRange()[0]
        return (low, high) if high - low < 0.999 * (self._whole[1] - self._whole[0]) else None

    def zoom_to(self, limits: tuple[float, float] | None) -> None:
        self.view.setXRange(*limits or self._whole, padding=0)

    def show_analysis(self, analysis: Analysis | None) -> None:
        before, self.analysis = self.analysis, analysis
        self._marks.show_analysis(analysis, self.theme)
        self._dress(analysis)
        entries = self._draw(analysis) if analysis else self._clear()
        for pool in self._areas, self._outlines:
            pool.hide_the_rest()
        self.legend.show_entries(self.theme, self.title, entries)
        if analysis:
            if before is None or analysis.histogram is not before.histogram:
                self._frame(analysis.histogram, keep_zoom=before is not None)
            self._rescale()

    def _clear(self) -> list[Entry]:
        self.bars.blank()
        self.residuals.blank()
        for curve in self.curves.values():
            curve.blank()
        self.lines.hide_the_rest()
        return []

    def _draw(self, analysis: Analysis) -> list[Entry]:
        histogram, figure, theme = analysis.histogram, analysis.settings.figure, self.theme
        x, log = histogram.centers, figure.log
        foot = float(scaled(np.array(0), log))
        self.bars.draw(histogram.edges, scaled(histogram.counts, log), foot, theme.bars)
        entries = [Entry("Counts", (theme.bars,), 10)]

        def shade(at: Array, lower: Array, upper: Array, colour: str, alpha: int) -> None:
            self._areas.take().draw(at, scaled(lower, log), scaled(upper, log), colour, alpha)

        for name, fit in analysis.colours.items():
            at, colour = fit.data.centers, CHANNEL_COLOURS[name]
            shade(at, 0 * at, fit.data.counts, colour, 36)
            self._outlines.take().draw(at, scaled(fit.smoothed, log), colour, 1.6, fit.data.present)
            entries.append(Entry(name.capitalize(), (colour,)))
        for index, component in enumerate(analysis.phases.components if analysis.phases else ()):
            shade(x, 0 * x, component, class_colour(index), 110)
        if analysis.phases:
            entries.append(Entry("Phases", tuple(map(class_colour, range(len(analysis.phases.means)))), 10))
        for key, curve in self.curves.items():
            shown, leading = analysis.curves.get(key), key == analysis.settings.smoothed
            # Beside red, green and blue, a curve's colour would read as a channel.
            if shown is None or (analysis.colours and not leading):
                curve.blank()
                continue
            colour = theme.text if analysis.colours else theme.curve(key)
            width = 2.0 if leading else 1.4
            curve.draw(x, scaled(shown.values, log), colour, width, ~histogram.missing)
            entries.append(Entry(shown.method.title, (colour,)))
            if figure.band:
                shade(x, shown.lower, shown.upper, colour, 60)
        # While a line is dragged the lines stay as they are, so that it can cross the others.
        if not any(line.moving for line in self.lines.items):
            for threshold in analysis.classes.thresholds if figure.thresholds else ():
                self.lines.take().setValue(boundary(histogram, threshold))
            self.lines.hide_the_rest()
        self._draw_residuals(analysis)
        return entries

    def _draw_residuals(self, analysis: Analysis) -> None:
        key = analysis.settings.smoothed
        if key not in analysis.fits:
            self.residuals.blank()
            return
        residuals = analysis.fits[key].standardized_residuals
        self.residuals.draw(analysis.histogram.edges, residuals, 0, self.theme.curve(key))
        typical = np.sort(np.abs(residuals))[int(0.98 * len(residuals))]
        # A round limit moves seldom, and each move redraws the axis.
        limit = next(
            size * 10**power for power in range(308) for size in (3, 10) if size * 10**power >= typical
        )
        if self.strip.viewRange()[1][1] != 1.4 * limit:
            self.strip.setYRange(-1.4 * limit, 1.4 * limit, padding=0)
            self.strip.getAxis("left").setTicks([[(v, f"{v:+g}σ" if v else "0") for v in (-limit, 0, limit)]])

    def _frame(self, histogram: Histogram, *, keep_zoom: bool) -> None:
        """Limits the view to the bins that can hold pixels and, for deep data, that do."""
        used = (histogram.edges[1:] > histogram.value_range[0]) & (
            histogram.edges[:-1] <= histogram.value_range[1]
        )
        if histogram.source.bits > 8 and np.count_nonzero(histogram.counts) > 1:
            used = histogram.counts > 0
        bins = np.flatnonzero(used | ~used.any())
        low, high = histogram.edges[[bins[0], bins[-1] + 1]].clip(-1e150, 1e150).tolist()
        whole, zoom = (low - (high - low) / 100, high + (high - low) / 100), self.zoom
        if whole != self._whole or not keep_zoom:
            self._whole = whole
            self.view.setLimits(xMin=whole[0], xMax=whole[1], minXRange=min(4 * histogram.width, high - low))
            self.zoom_to(zoom if keep_zoom and zoom and zoom[0] > low and zoom[1] < high else None)

    def _rescale(self) -> None:
        low, high = self.view.viewRange()[0]
        if self.strip.viewRange()[0] != [low, high]:
            self.strip.setXRange(low, high, padding=0)
        if self.analysis is None:
            return
        histogram, figure, height = (
            self.analysis.histogram,
            self.analysis.settings.figure,
            max(self.view.height(), 1),
        )
        if not self._scaled.is_new(histogram, self.analysis.colours, figure, low, high, height):
            return
        log = figure.log
        series: list[tuple[Array, Array]] = [(histogram.centers, histogram.counts)]
        series += [(fit.data.centers, fit.data.counts) for fit in self.analysis.colours.values()]
        seen = [counts[(x >= low) & (x <= high)] for x, counts in series]
        top = max(counts.max(initial=1) if log else tallest_but_spikes(counts) for counts in seen)
        foot, head = scaled(np.array([0 if log else -top / 100, max(top, 2 * LOG_FLOOR)]), log).tolist()
        room = HEADROOM if figure.thresholds else HEADROOM / 2
        wanted = [foot, foot + (head - foot) / max(1 - room / height, 0.55)]
        if self.view.viewRange()[1] != wanted:
            self.view.setYRange(*wanted, padding=0)

    def _dress(self, analysis: Analysis | None) -> None:
        figure = analysis.settings.figure if analysis else None
        log, strip = (figure.log, figure.residuals) if figure else (False, not self.strip.isHidden())
        channel = analysis.histogram.source.channel if analysis else "gray"
        if not self._dressed.is_new(self.theme, self.point, log, strip, channel):
            return
        self.strip.setVisible(strip)
        self.main.getAxis("left").logarithmic = log
        across = "Intensity" if channel == "gray" else f"Intensity ({channel})"
        self.main.dress(self.theme, self.point, "Pixels", "" if strip else across)
        self.strip.dress(self.theme, self.point, "Resid.", across)

    def _line(self) -> pg.InfiniteLine:
        line = pg.InfiniteLine(pen=pg.mkPen(None), hoverPen=pg.mkPen(self.theme.accent, width=3 * self.point))
        line.setZValue(50)
        self.main.addItem(line, ignoreBounds=True)
        self.line_made.emit(line)
        return line
