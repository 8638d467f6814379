"""Saving and copying what is shown."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QWidget,
)

from histofit.analysis import Analysis
from histofit.export.files import save
from histofit.export.mask import mask_suffix, save_mask, why_no_mask
from histofit.export.table import histogram_table
from histofit.gui.dialogs.figure import FigureDialog
from histofit.gui.plot import figure
from histofit.gui.state.live import OVERTAKEN
from histofit.gui.state.session import Session
from histofit.gui.widgets.basic import present
from histofit.progress import Progress

FILTERS = {
    ".csv": "CSV table (*.csv)",
    ".png": "PNG image (*.png)",
    ".svg": "SVG drawing (*.svg)",
    ".json": "JSON report (*.json)",
    ".tif": "TIFF image (*.tif *.tiff)",
}


class Exports:
    def __init__(
        self, window: QWidget, session: Session, store: QSettings, zoom: Callable[[], figure.Zoom]
    ) -> None:
        self._window, self._session, self._store, self._zoom = window, session, store, zoom

    def save(self, path: str | Path) -> None:
        """A table, a figure or a report, by the name's ending."""

        def start(analysis: Analysis) -> None:
            # Widgets paint on this thread only; encoding and writing need not.
            suffix = Path(path).suffix.lower()
            image = figure.picture(analysis, self._zoom()) if suffix == ".png" else None
            drawing = figure.svg(analysis, self._zoom()) if suffix == ".svg" else b""
            keep = self._session.files
            self._write(
                path,
                lambda _: save(
                    analysis, path, draw=lambda *_: figure.png(image) if image else drawing, keep=keep
                ),
            )

        self._session.live.when_settled(start)

    def save_mask(self, path: str | Path) -> None:
        def start(analysis: Analysis) -> None:
            image, keep = self._session.image, self._session.files
            assert image
            self._write(path, lambda progress: save_mask(analysis, image, path, progress=progress, keep=keep))

        self._session.live.when_settled(start)

    def ask_table(self) -> None:
        self._ask("Export the table", "", [".csv"], self.save)

    def ask_report(self) -> None:
        self._ask("Export the report", "", [".json"], self.save)

    def ask_figure(self, suffix: str) -> None:
        dialog = FigureDialog(self._window, self._session, self._zoom, scaled=suffix == ".png")
        dialog.accepted.connect(partial(self._ask, "Export the figure", "-figure", [suffix], self.save))
        present(dialog)

    def ask_mask(self) -> None:
        analysis = self._session.analysis
        if analysis and (reason := why_no_mask(analysis)):
            self._session.failed.emit(reason)
        elif analysis:
            self._ask(
                "Export the mask",
                "-mask",
                list(dict.fromkeys([mask_suffix(analysis), ".tif"])),
                self.save_mask,
            )

    def copy_table(self) -> None:
        self._session.live.when_settled(lambda analysis: self.copy_text(histogram_table(analysis, "\t")))

    def copy_text(self, text: str) -> None:
        QApplication.clipboard().setText(text)
        self._session.told.emit("Copied the table.")

    def copy_figure(self) -> None:
        def copy(analysis: Analysis) -> None:
            QApplication.clipboard().setImage(figure.picture(analysis, self._zoom()))
            self._session.told.emit("Copied the figure.")

        self._session.live.when_settled(copy)

    def _write(self, path: str | Path, work: Callable[[Progress], None]) -> None:
        name = Path(path).name
        self._session.exporting.submit(
            f"Saving {name}", work, lambda _: self._session.told.emit(f"Saved {name}.")
        )

    def _ask(self, title: str, ending: str, suffixes: list[str], then: Callable[[str], Any]) -> None:
        if (image := self._session.image) is None:
            return
        folder = self._store.value("export_folder") or (image.path.parent if image.path else Path.home())
        dialog = QFileDialog(self._window, title, acceptMode=QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilters([FILTERS[suffix] for suffix in suffixes])
        dialog.setDefaultSuffix(suffixes[0])
        dialog.filterSelected.connect(
            lambda name: dialog.setDefaultSuffix(suffixes[dialog.nameFilters().index(name)])
        )
        dialog.setDirectory(str(folder))
        dialog.selectFile(Path(image.name).stem + ending + suffixes[0])
        dialog.fileSelected.connect(
            lambda path: self._store.setValue("export_folder", str(Path(path).parent))
        )
        changed = OVERTAKEN.format(image.name)
        dialog.fileSelected.connect(
            lambda path: then(path) if self._session.image is image else self._session.failed.emit(changed)
        )
        present(dialog)
