"""Runs the window's settings over files and folders."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QProgressBar,
    QWidget,
)

from histofit.batch.run import SWITCHES, run_batch
from histofit.batch.summary import OK, Row
from histofit.gui import draw
from histofit.gui.opening import accept_copy, ask_paths, dropped_paths
from histofit.gui.state.session import Session
from histofit.gui.state.worker import Lane
from histofit.gui.widgets.basic import button, column, described, label, row
from histofit.machine import sample_path
from histofit.remarks import printable

LISTED_FAILURES = 5


class BatchDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setAcceptDrops(True)
        self.setWindowTitle("Batch")
        self._session, self.lane = session, Lane(self._end)
        self._paths: list[str] = []
        self._offered: list[str] = []
        self._list = described(
            QListWidget(), "Images", "Files, and folders to search for images. Drop more here."
        )
        self._list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        adding = row(
            button("Add images…", "Add image files", lambda: ask_paths(self, "Add images", self.add)),
            button(
                "Add a folder…",
                "Add every image in a folder",
                lambda: ask_paths(self, "Add a folder", self.add, QFileDialog.FileMode.Directory),
            ),
            1,
            button("Remove", "Take the selected entries off the list", self._remove),
        )
        self.output = described(QLineEdit(), "Results folder", "Where each image's CSV and summary.csv go")
        browse = button("Choose…", "Choose the results folder", self._ask_output)
        self.switches = {
            name: described(QCheckBox(spec.label), spec.label, spec.help) for name, spec in SWITCHES.items()
        }
        grid = QGridLayout()
        for index, switch in enumerate(self.switches.values()):
            grid.addWidget(switch, index % 3, index // 3)
        self._bar = described(QProgressBar(textVisible=False), "Progress", "How much of the batch is done")
        self.outcome = label(
            "Every image gets the window's settings, and a row in summary.csv.", "muted", wrap=True
        )
        self._reveal = button("Show results", "Open the results folder", self._show_results)
        self.start = button("Run", "Start the batch", self._run, "primary")
        self.stop = button("Close", "Close this dialog, or stop the batch", self.reject)
        self._form = [self._list, self.output, browse, self.start, *self.switches.values()]
        self.setLayout(
            column(
                self._list, adding, row(label("Results in", "muted"), self.output, browse), grid,
                self._bar, self.outcome, row(self._reveal, 1, self.stop, self.start), margin=16, spacing=10,
            )
        )  # fmt: skip
        self._bar.hide()
        self._reveal.hide()
        self._watch = QTimer(self, interval=100)
        self._watch.timeout.connect(self._show_progress)
        self.resize(600, 460)

    def present(self) -> None:
        """Shows the dialog, with the images that are open unless the user has made a list."""
        if self._paths in ([], self._offered) and not self.lane.running:
            self._paths, self._offered = [], list(map(str, self._session.files))
            self._list.clear()
            self.add(self._offered)
        self.show()
        self.raise_()

    def add(self, paths: Iterable[str]) -> None:
        new = [path for path in paths if path not in self._paths]
        self._paths += new
        self._list.addItems([printable(path) for path in new])
        if new and not self.output.text() and sample_path() != Path(new[0]):
            self.output.setText(str(Path(new[0]).absolute().parent / "histofit results"))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls():
            accept_copy(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.add(dropped_paths(event.mimeData()))
        accept_copy(event)

    def reject(self) -> None:
        if self.lane.running:
            self.lane.cancel()
        else:
            super().reject()

    def _ask_output(self) -> None:
        ask_paths(
            self,
            "Results folder",
            lambda paths: self.output.setText(paths[0]),
            QFileDialog.FileMode.Directory,
        )

    def _remove(self) -> None:
        for line in sorted((index.row() for index in self._list.selectedIndexes()), reverse=True):
            self._list.takeItem(line)
            del self._paths[line]

    def _run(self) -> None:
        paths, output, settings = list(self._paths), self.output.text().strip(), self._session.settings
        if not paths or not output:
            self.outcome.setText(
                "Choose a folder for the results." if paths else "Add images or a folder first."
            )
            return
        chosen: dict[str, Any] = {name: switch.isChecked() for name, switch in self.switches.items()}
        chosen["draw"] = draw if chosen.pop("figures") else None
        folder = Path(output).expanduser()
        self.lane.submit(
            "Batch",
            lambda progress: run_batch(paths, folder, settings, progress=progress, **chosen),
            self._done,
        )
        self.outcome.setText("Starting…")
        self._set_running(True)

    def _show_progress(self) -> None:
        if (job := self.lane.running) is None:
            self._end("Cancelled. The files that were written are whole, and summary.csv lists them.")
        else:
            self._bar.setValue(int(100 * job.share))
            self.outcome.setText("Stopping…" if job.cancelled else f"{job.share:.0%} done")

    def _done(self, rows: list[Row]) -> None:
        failed = [f"{Path(row['file']).name}: {row['status']}" for row in rows if row["status"] != OK]
        lines = [
            f"{len(rows) - len(failed)} of {len(rows)} images done.",
            *map(printable, failed[:LISTED_FAILURES]),
        ]
        self._end("\n".join(lines + ["summary.csv has the other errors."] * (len(failed) > LISTED_FAILURES)))

    def _end(self, message: str) -> None:
        self.outcome.setText(message)
        self._set_running(False)

    def _set_running(self, running: bool) -> None:
        for control in self._form:
            control.setEnabled(not running)
        self._bar.setValue(0)
        self._bar.setVisible(running)
        self._reveal.setVisible(not running)
        self.stop.setText("Cancel" if running else "Close")
        self._watch.start() if running else self._watch.stop()

    def _show_results(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(Path(self.output.text().strip()).expanduser().absolute()))
