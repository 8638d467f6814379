"""The window with an image: its panes, and how they are laid out."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from histofit.gui.image.pane import ImagePane
from histofit.gui.panels.notices import Hint
from histofit.gui.panels.sections import SidePanel
from histofit.gui.panels.table_content import Figures, statistics
from histofit.gui.panels.tables import Table, Tables
from histofit.gui.panels.toolbar import Toolbar
from histofit.gui.plot.pane import PlotPane
from histofit.gui.state.session import Session
from histofit.gui.theme import LIGHT, Theme
from histofit.gui.widgets.basic import column, framed, row
from histofit.memo import Latest

TABLE_HEIGHT = 170


class Workspace(QWidget):
    def __init__(self, session: Session, export_menu: QMenu) -> None:
        super().__init__()
        self._session, self._counted = session, Latest()
        self.toolbar, self.image = Toolbar(session, export_menu), ImagePane(session)
        self.statistics = Table("Statistics")
        self.statistics.horizontalHeader().hide()
        self.statistics.setToolTip("Of the pixels counted. Ctrl+C copies the selected rows.")
        self.hint, self.plot = Hint(session), PlotPane(session)
        self.tables, self.side = Tables(session, LIGHT), SidePanel(session)

        self.tables.setCornerWidget(self.plot.options)

        upright = Qt.Orientation.Vertical
        left = _split(
            "left", upright, self.image, framed(column(self.statistics, margin=(0, 4, 0, 0)), "paper")
        )
        middle = _split(
            "middle",
            upright,
            framed(column(self.hint, self.plot, spacing=0)),
            framed(column(self.tables), "paper"),
        )
        for splitter in left, middle:
            splitter.setStretchFactor(0, 1)
            splitter.setSizes([10, TABLE_HEIGHT])
        across = _split("across", Qt.Orientation.Horizontal, left, middle)
        across.setSizes([3200, 6800])
        self.splitters = across, left, middle
        self.setLayout(column(self.toolbar, row(across, self.side, spacing=0), spacing=0))
        across.setSizePolicy(self.side.sizePolicy())
        session.analysed.connect(self._show_statistics)

    def set_theme(self, theme: Theme) -> None:
        for pane in self.image, self.plot, self.tables, self.side:
            pane.set_theme(theme)

    def reset_view(self) -> None:
        self.reset_zoom()
        self.image.tint.setChecked(False)
        self.tables.setCurrentIndex(0)

    def reset_zoom(self) -> None:
        self.image.fit()
        self.plot.plot.zoom_to(None)

    def _show_statistics(self) -> None:
        analysis = self._session.analysis
        if self._counted.is_new(*(analysis.histogram, analysis.channels) if analysis else [None]):
            self.statistics.show_figures(statistics(analysis) if analysis else Figures({}, []))


def _split(name: str, orientation: Qt.Orientation, *panes: QWidget) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
    splitter.setObjectName(name)
    for pane in panes:
        splitter.addWidget(pane)
    return splitter
