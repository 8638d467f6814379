"""Derives every icon from resources/icon.svg."""

from pathlib import Path

from PIL import Image
from product import BUILD, ROOT
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

DRAWING = ROOT / "resources/icon.svg"
SIZES = (16, 24, 32, 48, 64, 128, 256, 512, 1024)


def rendered(size: int) -> Image.Image:
    image = QImage(size, size, QImage.Format.Format_RGBA8888)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(DRAWING)).render(painter)
    return Image.frombytes("RGBA", (size, size), bytes(image.constBits()))


def icon_file(suffix: str) -> Path:
    """Writes a .ico or .icns file, in which each size is drawn afresh and so stays sharp."""
    *smaller, largest = map(rendered, SIZES)
    path = BUILD / f"histofit{suffix}"
    largest.save(path, append_images=smaller)
    return path
