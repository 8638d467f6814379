"""The main window: it takes in files, and remembers how it was left."""

import os
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QEvent, QMimeData, QSettings, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QMainWindow, QStackedWidget, QWidget

from histofit.errors import HistofitError
from histofit.export.stored import load_settings
from histofit.formats import Image
from histofit.gui.exports import Exports
from histofit.gui.menus import Menus
from histofit.gui.opening import REPORTS, accept_copy, ask_paths, dropped
from histofit.gui.panels.notices import Banner, StatusBar
from histofit.gui.panels.welcome import Welcome
from histofit.gui.state.history import History
from histofit.gui.state.session import Session
from histofit.gui.theme import choose_theme, current_theme
from histofit.gui.widgets.basic import column, framed, present
from histofit.gui.workspace import Workspace
from histofit.machine import sample_path
from histofit.pixels.regions import Mask
from histofit.remarks import printable
from histofit.settings import Settings

RECENT_FILES = 10
#: Room for the title bar and borders, whose size is not known before the window shows.
FRAME = QSize(8, 48)
BATCH_RUNNING = "A batch is running. Close the window again to stop it."
ONE_FILE = QFileDialog.FileMode.ExistingFile


class MainWindow(QMainWindow):
    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setWindowTitle("histofit")
        self.store = QSettings(
            QSettings.Format.IniFormat, QSettings.Scope.UserScope, "histofit", "histofit", self
        )
        self.session = Session(settings or Settings(), self)
        self.history = History(self.session)
        self._theme: Any = None
        self.batch: Any = None
        choose_theme(self.theme_name)
        self.exports = Exports(self, self.session, self.store, lambda: self.workspace.plot.plot.zoom)
        self.menus, self.banner, self.status = Menus(self), Banner(), StatusBar(self.session)
        self.workspace, self._pages = Workspace(self.session, self.menus.export), QStackedWidget()
        self._pages.addWidget(Welcome(self.browse, self.open_sample))
        self._pages.addWidget(self.workspace)
        self.setCentralWidget(framed(column(self.banner, self._pages, spacing=0)))
        self.setStatusBar(self.status)
        # Boxes and views would keep a dropped file for themselves.
        for child in self.workspace.findChildren(QWidget):
            child.setAcceptDrops(False)

        self.workspace.toolbar.open.clicked.connect(self.browse)
        self.workspace.image.mask_wanted.connect(self._browse_mask)
        self.workspace.plot.pointed.connect(self.status.show_readout)
        self.session.failed.connect(self.banner.say)
        self.session.moved_on.connect(self.banner.hide)
        self.session.unstackable.connect(self.banner.offer_list)
        self.banner.list_wanted.connect(self.open)
        self.session.opened.connect(self._show_image)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        self._restore()
        self._restyle()
        self.session.changed.emit()

    @property
    def recent(self) -> list[str]:
        paths: Any = self.store.value("recent", [], list)
        return list(paths)

    @property
    def theme_name(self) -> str:
        return str(self.store.value("theme", "System"))

    def open(self, *paths: str | os.PathLike[str] | list[str]) -> None:
        """What a drop does: images make a list, a folder is a stack, and a report gives its settings."""
        names = [os.fspath(each) for path in paths for each in (path if isinstance(path, list) else [path])]
        reports = [name for name in names if name.lower().endswith(".json") and "://" not in name]
        try:
            for report in reports:
                self.session.apply(load_settings(report))
                self.session.told.emit(f"Applied the settings in {Path(report).name}.")
        except HistofitError as error:
            self.banner.say(str(error))
            return
        if images := [name for name in names if name not in reports]:
            self.session.open(images)

    def open_sample(self) -> None:
        self.open(sample_path())

    def browse(self) -> None:
        ask_paths(self, "Open images", self.open)

    def browse_folder(self) -> None:
        ask_paths(self, "Open a folder of slices", self.open, QFileDialog.FileMode.Directory)

    def browse_report(self) -> None:
        ask_paths(self, "Apply a report's settings", self.open, ONE_FILE, REPORTS)

    def paste(self) -> None:
        self._take(QApplication.clipboard().mimeData() or QMimeData())

    def copy_figures(self) -> None:
        self.exports.copy_text(self.workspace.tables.table.as_text())

    def reset(self) -> None:
        self.session.use(Settings())
        self.workspace.reset_view()
        self.banner.hide()

    def dismiss(self) -> None:
        if self.banner.isHidden():
            self.session.cancel()
        self.banner.hide()

    def use_theme(self, name: str) -> None:
        self.store.setValue("theme", name)
        choose_theme(name)
        self._restyle()

    def show_batch(self) -> None:
        from histofit.gui.dialogs.batch import BatchDialog

        self.batch = self.batch or BatchDialog(self, self.session)
        self.batch.present()

    def show_about(self) -> None:
        from histofit.gui.dialogs.about import AboutDialog

        present(AboutDialog(self))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        data = event.mimeData()
        if data.hasUrls() or data.hasImage() or data.hasText():
            accept_copy(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self._take(event.mimeData())
        accept_copy(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ApplicationPaletteChange and self._theme:
            self._restyle()
        return super().event(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        warned = self.banner.isVisible() and self.banner.text.text() == BATCH_RUNNING
        if self.batch and self.batch.lane.running and not warned:
            event.ignore()
            self.banner.say(BATCH_RUNNING)
            return
        if self.session.saving:
            # The window stays, with its progress and its Cancel, until what was asked for is written.
            event.ignore()
            self.banner.hide()
            QTimer.singleShot(50, self, self._close_if_saved)
            return
        self.store.setValue("geometry", self.saveGeometry())
        if self.session.image:
            for splitter in self.workspace.splitters:
                self.store.setValue(f"splitters/{splitter.objectName()}", splitter.saveState())
        self.session.close()
        if self.batch:
            self.batch.lane.close()
            self.batch.hide()
        event.accept()

    def _close_if_saved(self) -> None:
        if self.banner.isHidden():
            self.close()

    def _take(self, data: QMimeData) -> None:
        found = dropped(data)
        if isinstance(found, Image):
            self.session.open([found])
        elif found:
            self.open(found)
        else:
            self.banner.say("There is no image or file to open in what was pasted or dropped.")

    def _browse_mask(self) -> None:
        ask_paths(
            self,
            "Open a mask",
            lambda paths: self.session.change("counting", region=Mask(Path(paths[0]))),
            ONE_FILE,
        )

    def _show_image(self) -> None:
        self._pages.setCurrentWidget(self.workspace)
        if image := self.session.image:
            # Qt takes [*] in a title for a placeholder.
            self.setWindowTitle(f"{printable(image.name).replace('[*]', '[*][*]')} — histofit")
            if image.path and image.path != sample_path():
                self.store.setValue(
                    "recent", list(dict.fromkeys([str(image.path), *self.recent]))[:RECENT_FILES]
                )

    def _restore(self) -> None:
        self.resize(QSize(1360, 820).boundedTo(self.screen().availableSize() - FRAME))
        saved: Any = self.store.value("geometry", QByteArray(), QByteArray)
        self.restoreGeometry(saved)
        for splitter in self.workspace.splitters:
            saved = self.store.value(f"splitters/{splitter.objectName()}", QByteArray(), QByteArray)
            splitter.restoreState(saved)

    def _follow_system(self) -> None:
        choose_theme(self.theme_name)

    def _restyle(self) -> None:
        if (theme := current_theme()) is not self._theme:
            self._theme = theme
            self.setStyleSheet(theme.style_sheet())
            self.workspace.set_theme(theme)
