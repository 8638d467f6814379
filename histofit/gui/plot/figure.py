"""Figures: the window's plot on white, drawn off screen."""

from functools import cache

from PySide6.QtCore import QBuffer, QEvent, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QWidget

from histofit.analysis import Analysis
from histofit.counting.histogram import Source
from histofit.errors import HistofitError
from histofit.export.ownership import DRAWN_BY
from histofit.gui.plot.histogram import HistogramPlot
from histofit.gui.theme import LIGHT
from histofit.remarks import printable
from histofit.version import SOFTWARE

Zoom = tuple[float, float] | None


def render(analysis: Analysis, suffix: str, zoom: Zoom = None) -> bytes:
    return svg(analysis, zoom) if suffix == ".svg" else png(picture(analysis, zoom))


def picture(analysis: Analysis, zoom: Zoom = None, scale: float | None = None) -> QImage:
    figure = analysis.settings.figure
    scale = scale or figure.scale
    image = QImage(round(figure.width * scale), round(figure.height * scale), QImage.Format.Format_RGB32)
    if image.isNull():
        raise HistofitError("There is not enough memory for a figure of this size.")
    image.fill(QColor(LIGHT.paper))
    _paint(analysis, zoom, image, scale)
    image.setText("Software", SOFTWARE)
    image.setDotsPerMeterX(dots := round(96 * scale / 0.0254))
    image.setDotsPerMeterY(dots)
    return image


def png(image: QImage) -> bytes:
    """Safe on any thread."""
    buffer = QBuffer()
    if not image.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise HistofitError("The figure could not be encoded as PNG.")
    return bytes(buffer.data().data())


def svg(analysis: Analysis, zoom: Zoom = None) -> bytes:
    figure, buffer, generator = (
        analysis.settings.figure,
        QBuffer(),
        QSvgGenerator(QSvgGenerator.SvgVersion.Svg11),
    )
    page = QRect(0, 0, figure.width, figure.height)
    generator.setOutputDevice(buffer)
    generator.setSize(page.size())
    generator.setViewBox(page)
    generator.setResolution(_sheet().logicalDpiX())
    generator.setTitle("Histogram")
    generator.setDescription(DRAWN_BY)
    _paint(analysis, zoom, generator, 1)
    return bytes(buffer.data().data())


@cache
def _sheet() -> HistogramPlot:
    plot = HistogramPlot(LIGHT, page=True)
    plot.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    plot.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
    return plot


def _paint(analysis: Analysis, zoom: Zoom, device: QPaintDevice, scale: float) -> None:
    plot, figure = _sheet(), analysis.settings.figure
    plot.title = printable(figure.caption or _title(analysis.histogram.source))
    plot.strip.setFixedHeight(max(figure.height // 5, 84))
    plot.setFixedSize(figure.width, figure.height)
    plot.scale = scale
    plot.show()
    plot.show_analysis(analysis)
    plot.zoom_to(zoom)
    for _ in range(2):  # The legend's height moves the axes, whose labels move the view.
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    if isinstance(device, QImage):
        device.setDevicePixelRatio(scale)
    with QPainter(device) as painter:
        painter.fillRect(plot.rect(), QColor(LIGHT.paper))
        plot.legend.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
        # Rendered as child widgets, the panels would be clipped in the wrong place in an SVG.
        for panel in plot.main, plot.strip:
            if panel.isVisible():
                panel.render(painter, QRectF(panel.geometry()), panel.rect())
    plot.show_analysis(None)
    plot.hide()


def _title(source: Source) -> str:
    if source.frames == 1:
        return source.name
    return f"{source.name}, " + (
        f"{source.frames} frames" if source.frame is None else f"frame {source.frame}"
    )
