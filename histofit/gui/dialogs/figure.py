"""Asks for a figure's title and size."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent, QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from histofit.errors import HistofitError
from histofit.gui.plot import figure
from histofit.gui.state.session import Session
from histofit.gui.widgets.basic import column, described, dialog_buttons, label, row
from histofit.gui.widgets.editors import Editor, TextEditor, editor
from histofit.remarks import printable
from histofit.settings import Figure


class FigureDialog(QDialog):
    """The title and the size, over a preview."""

    def __init__(
        self, parent: QWidget, session: Session, zoom: Callable[[], figure.Zoom], *, scaled: bool
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the figure")
        self._session, self._zoom = session, zoom
        self._preview, self._size, self._scaled = QLabel(), label("", "muted"), scaled
        self._preview.setFixedSize(560, 350)
        self._preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        caption = described(TextEditor(partial(self._edit, "caption")), "Title", "The title above the figure")
        caption.setPlaceholderText(printable(figure.title(session.result)) if session.result else "")
        self._editors: dict[str, Editor] = {"caption": caption}
        sizes = row(spacing=8)
        for name in ("width", "height", "scale")[: 2 + scaled]:
            spec = Figure.options()[name]
            self._editors[name] = editor(f"figure.{name}", spec.label, spec, partial(self._edit, name))
            sizes.addLayout(row(label(spec.label, "muted"), self._editors[name], margin=(0, 0, 8, 0)))
        sizes.addWidget(self._size, 1, Qt.AlignmentFlag.AlignRight)
        self._problem = label()
        buttons = row(self._problem, 1, dialog_buttons(self, "Save…"))
        self.setLayout(
            column(
                self._preview, row(label("Title", "muted"), caption), sizes, buttons, margin=16, spacing=10
            )
        )
        session.changed.connect(self._refresh)
        session.analysed.connect(self._draw)
        self._refresh()
        QTimer.singleShot(0, self, self._draw)

    def accept(self) -> None:
        self.setFocus()  # Takes what is being typed.
        super().accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter on a refused value does not go on to save."""
        if not (self._problem.text() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            super().keyPressEvent(event)

    def _edit(self, name: str, value: object) -> None:
        try:
            self._session.use(self._session.settings.changed(Figure.key, **{name: value}))
        except HistofitError as error:
            self._refresh()
            self._problem.setText(str(error))

    def _refresh(self) -> None:
        chosen = self._session.settings.figure
        self._problem.clear()
        for name, control in self._editors.items():
            control.show_value(getattr(chosen, name))
        if self._scaled:
            width, height = round(chosen.width * chosen.scale), round(chosen.height * chosen.scale)
            self._size.setText(f"{width}×{height} pixels, {96 * chosen.scale:.0f} dpi")

    def _draw(self) -> None:
        if result := self._session.result:
            chosen, room, ratio = figure.figure_of(result), self._preview.size(), self.devicePixelRatioF()
            scale = ratio * min(room.width() / chosen.width, room.height() / chosen.height)
            image = figure.picture(result, self._zoom(), scale)
            image.setDevicePixelRatio(ratio)
            self._preview.setPixmap(QPixmap.fromImage(image))
