"""The window with no image: one drop target."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt

from histofit.gui.widgets.basic import Panel, button, column, framed, label, logo, row

FORMATS = "TIFF, PNG, JPEG, DICOM, FITS, HEIC and more, from 1 to 32 bits"


class Welcome(Panel):
    def __init__(self, browse: Callable[[], Any], sample: Callable[[], Any]) -> None:
        super().__init__("welcome")
        lines = [
            logo(96),
            label("Drop an image here", "hero"),
            label("Or several to compare, a folder of slices, a table of counts or a project.", "muted"),
        ]
        for line in (*lines, formats := label(FORMATS, "muted")):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = (
            button("Open image…", "Choose one image or several", browse, "primary"),
            button("Try a sample", "Open a simulated CT slice", sample),
        )
        for each in buttons:
            each.setFixedSize(140, 34)
        content = column(
            1,
            *lines,
            row(1, *buttons, 1, margin=(0, 12, 0, 0), spacing=10),
            1,
            formats,
            margin=24,
            spacing=10,
        )
        self.setLayout(column(framed(content, "target"), margin=28))
