"""Where images come from: file dialogs, drops and the clipboard."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import QFileDialog, QWidget

from histofit.formats import SUFFIXES, Image, open_image
from histofit.gui.widgets.basic import present

IMAGES = f"Images ({' '.join('*' + suffix for suffix in SUFFIXES)})"
REPORTS = "JSON reports (*.json)"


def ask_paths(
    parent: QWidget,
    title: str,
    then: Callable[[list[str]], Any],
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFiles,
    kind: str = IMAGES,
) -> None:
    dialog = QFileDialog(parent, title, fileMode=mode)
    if mode == QFileDialog.FileMode.Directory:
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    else:
        dialog.setNameFilters([kind, "All files (*)"])
        dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    dialog.filesSelected.connect(then)
    present(dialog)


def accept_copy(event: QDropEvent) -> None:
    """A drop that is accepted as a move may make its source delete the file."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()


def dropped_paths(data: QMimeData) -> list[str]:
    """Links stay as they are, to be refused by name."""
    lines = [line.strip().strip('"') for line in data.text().splitlines() if line.strip()]
    urls = data.urls() or [QUrl(line) if "://" in line else QUrl.fromLocalFile(line) for line in lines]
    return [os.path.normpath(url.toLocalFile()) if url.isLocalFile() else url.toString() for url in urls]


def dropped(data: QMimeData) -> list[str] | Image:
    """Files if there are any, as they hold the stored values; otherwise a picture's pixels."""
    if any(url.isLocalFile() for url in data.urls()) or not data.hasImage():
        return dropped_paths(data)
    picture, kind = QImage(data.imageData()), QImage.Format
    deep = picture.depth() > 32 or picture.format() == kind.Format_Grayscale16
    picture.convertTo(kind.Format_RGBA64 if deep else kind.Format_RGBA8888)
    if picture.isNull():
        return []
    samples = np.frombuffer(picture.constBits(), np.uint16 if deep else np.uint8)
    return replace(
        open_image(samples.reshape(picture.height(), picture.width(), 4).copy()), name="Pasted image"
    )
