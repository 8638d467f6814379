"""Starts Qt, or says in one line what it lacks."""

import ctypes
import os
import sys
from typing import TYPE_CHECKING

from histofit.errors import HistofitError
from histofit.machine import resource

if TYPE_CHECKING:
    from PySide6.QtCore import QCoreApplication

NO_DISPLAY = "Start histofit from a desktop, or use `histofit fit` or `histofit batch`, which need none."


def application(*, offscreen: bool) -> "QCoreApplication":
    """The running application, or a new one. PySide keeps it alive."""
    try:
        from PySide6 import QtCore, QtGui, QtWidgets
    except ImportError as error:
        raise HistofitError(_missing(error)) from None
    if running := QtWidgets.QApplication.instance():
        return running
    arguments = ["histofit"]
    # On Windows the offscreen platform finds no fonts, and the usual one needs no display.
    if offscreen and sys.platform != "win32":
        arguments += ["-platform", "offscreen"]
    elif sys.platform == "linux" and not any(
        map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise HistofitError(f"There is no display. {NO_DISPLAY}")

    def before_abort(kind: QtCore.QtMsgType, _: object, message: str) -> None:
        if kind == QtCore.QtMsgType.QtFatalMsg:
            plugins = QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath)
            print(f"histofit: {_cause(plugins, message)}", file=sys.stderr, flush=True)
            os._exit(1)

    previous = QtCore.qInstallMessageHandler(before_abort)
    app = QtWidgets.QApplication(arguments)
    QtCore.qInstallMessageHandler(previous)
    app.setStyle("Fusion")
    if offscreen and sys.platform == "darwin":
        # The platform asks for "Sans Serif", which macOS lacks: Qt would search every font, and warn.
        app.setFont(QtGui.QFont("Helvetica Neue", app.font().pointSize()))
    return app


def _cause(plugins: str, message: str) -> str:
    if sys.platform != "linux":
        return message
    try:
        ctypes.CDLL(f"{plugins}/platforms/libqxcb.so")
    except OSError as error:
        return _missing(error.__cause__ or error)  # PyInstaller wraps the error that names the library.
    display = os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY") or os.getenv("QT_QPA_PLATFORM")
    return f"The display {display} could not be opened. {NO_DISPLAY}"


def _missing(error: BaseException) -> str:
    packages = " ".join(resource("debian-packages.txt").read_text().split())
    return f"Qt lacks a system library ({error}). On Debian or Ubuntu, run: sudo apt-get install {packages}"
