"""The menu bar and its shortcuts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from histofit.gui.theme import THEMES
from histofit.remarks import printable
from histofit.settings import Figure

if TYPE_CHECKING:
    from histofit.gui.window import MainWindow

Key = QKeySequence.StandardKey
VIEW_KEYS = {"log": "Ctrl+L", "band": "Ctrl+Shift+L"}


class Menus:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._session = window, window.session
        self._needs_image: list[QAction] = []
        self._switches: dict[str, QAction] = {}
        bar = window.menuBar()
        self.export = self._file(bar.addMenu("&File"))
        self._edit(bar.addMenu("&Edit"))
        self._view(bar.addMenu("&View"))
        self._add(bar.addMenu("&Help"), "&About histofit", window.show_about).setMenuRole(
            QAction.MenuRole.AboutRole
        )
        self._session.changed.connect(self._refresh)

    def _file(self, menu: QMenu) -> QMenu:
        window, session, exports = self._window, self._session, self._window.exports
        self._add(menu, "&Open…", window.browse, Key.Open)
        self._add(menu, "Open a &folder as a stack…", window.browse_folder, "Ctrl+Shift+O")
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        self._add(menu, "Try a &sample", window.open_sample)
        self._add(menu, "Apply a report's se&ttings…", window.browse_report)
        menu.addSeparator()
        self._add(menu, "&Next image", lambda: session.go_to(session.index + 1), "Ctrl+]", image=True)
        self._add(menu, "&Previous image", lambda: session.go_to(session.index - 1), "Ctrl+[", image=True)
        menu.addSeparator()
        export = menu.addMenu("&Export")
        self._add(export, "Table as &CSV…", exports.ask_table, Key.Save, image=True)
        self._add(export, "Figure as &PNG…", partial(exports.ask_figure, ".png"), "Ctrl+E", image=True)
        self._add(export, "Figure as &SVG…", partial(exports.ask_figure, ".svg"), "Ctrl+Shift+E", image=True)
        self._add(export, "Label &mask…", exports.ask_mask, "Ctrl+Shift+M", image=True)
        self._add(export, "&Report as JSON…", exports.ask_report, "Ctrl+Shift+S", image=True)
        self._add(menu, "&Batch…", window.show_batch, "Ctrl+B")
        menu.addSeparator()
        self._add(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        return export

    def _edit(self, menu: QMenu) -> None:
        window, exports = self._window, self._window.exports
        self._add(menu, "&Undo", window.history.undo, Key.Undo)
        self._add(menu, "Re&do", window.history.redo, Key.Redo)
        menu.addSeparator()
        self.export.addSeparator()
        self.export.addActions(
            [
                self._add(menu, "Copy the &table", exports.copy_table, "Ctrl+Shift+T", image=True),
                self._add(menu, "Copy the &figure", exports.copy_figure, "Ctrl+Shift+C", image=True),
            ]
        )
        self._add(menu, "&Copy the figures in view", window.copy_figures, Key.Copy, image=True)
        self._add(menu, "&Paste an image", window.paste, Key.Paste)
        menu.addSeparator()
        self._add(menu, "&Stop the work under way", window.dismiss, "Esc")
        self._add(menu, "&Reset to defaults", window.reset, "Ctrl+R")

    def _view(self, menu: QMenu) -> None:
        window = self._window
        for name, spec in Figure.options().items():
            if spec.switch:
                action = self._add(
                    menu, spec.label, partial(self._toggle, name), VIEW_KEYS.get(name, ""), image=True
                )
                action.setCheckable(True)
                self._switches[name] = action
        menu.addSeparator()
        self._add(
            menu,
            "&Bin the range in view",
            lambda: window.workspace.plot.use_zoom(),
            "Ctrl+Shift+B",
            image=True,
        )
        self._add(menu, "Reset the &zoom", lambda: window.workspace.reset_zoom(), "Ctrl+0", image=True)
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
        for name in THEMES:
            action = group.addAction(self._add(themes, name, partial(window.use_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == window.theme_name)

    def _add(
        self, menu: QMenu, text: str, act: Callable[[], Any], keys: Any = "", *, image: bool = False
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts(keys if isinstance(keys, Key) else [QKeySequence(keys)])
        action.triggered.connect(lambda: act())
        if image:
            self._needs_image.append(action)
        return action

    def _toggle(self, name: str) -> None:
        self._session.change(Figure.key, **{name: self._switches[name].isChecked()})

    def _refresh(self) -> None:
        for action in self._needs_image:
            action.setEnabled(self._session.image is not None)
        for name, action in self._switches.items():
            action.setChecked(getattr(self._session.settings.figure, name))

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in self._window.recent:
            text = printable(f"{Path(path).name}  —  {Path(path).parent}").replace("&", "&&")
            self._add(self._recent, text, partial(self._window.open, path))
        self._recent.addSeparator()
        clear = self._add(self._recent, "Clear the list", partial(self._window.store.remove, "recent"))
        clear.setEnabled(bool(self._window.recent))
