"""The bar across the top: the files, and what is counted."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QMenu

from histofit.counting.settings import Counting
from histofit.gui.state.session import Session
from histofit.gui.widgets.basic import Panel, button, chip, described, framed, label, row, tool
from histofit.gui.widgets.editors import Box, Choice, editor
from histofit.memo import Latest
from histofit.pixels.channels import channels_of
from histofit.remarks import number, printable
from histofit.settings import Figure
from histofit.typed import typed


class Toolbar(Panel):
    def __init__(self, session: Session, export_menu: QMenu) -> None:
        super().__init__("toolbar")
        self._session = session
        self.open = button("Open…", "Open one image or several")
        export = button("Export", "Save or copy the results")
        export.setMenu(export_menu)
        export.setProperty("menu", True)

        self._file = described(Choice({}, session.go_to), "File", "The images that are open")
        self._file.setMinimumContentsLength(18)
        self._file.setMinimumWidth(110)
        self._previous = tool(
            "Previous image", "Previous image", lambda: session.go_to(session.index - 1), image="left"
        )
        self._next = tool("Next image", "Next image", lambda: session.go_to(session.index + 1), image="right")
        self._files = framed(row(self._previous, self._file, self._next, spacing=1))
        self._listed: object = None
        self._shown = Latest()

        self._channel = Choice({}, lambda name: session.change("counting", channel=name))
        described(self._channel, "Channel", "The channel that is counted").setObjectName("counting.channel")
        self._channel.setFixedWidth(104)
        self._colours = chip("RGB", Figure.options()["colours"].help, self._overlay, "figure.colours")
        self._channels = framed(row(label("Channel", "muted"), self._channel, self._colours))
        spec = Counting.options()["bins"]
        self._bins = editor("counting.bins", "Bins", spec, lambda bins: session.change("counting", bins=bins))
        self._low = described(Box(partial(self._set_range, 0), 72), "Range from", "The lowest value to bin")
        self._high = described(Box(partial(self._set_range, 1), 72), "Range to", "The highest value to bin")
        self._auto = chip("Auto", "Choose the range from the data", self._toggle_range, "counting.auto")
        self._ignore = Box(lambda text: session.type_values("counting", "ignore", text), 84)
        described(self._ignore, "Leave out", "Values that are not counted, such as padding: 0, 255")
        self._ignore.setPlaceholderText("None")
        for name, box in ("low", self._low), ("high", self._high), ("ignore", self._ignore):
            box.setObjectName(f"counting.{name}")

        groups = (
            row(label("Bins", "muted"), self._bins),
            row(label("Range", "muted"), self._low, label("to", "muted"), self._high, self._auto),
            row(label("Leave out", "muted"), self._ignore),
        )
        self.setLayout(
            row(
                row(self.open, export),
                self._files,
                1,
                self._channels,
                *groups,
                margin=(10, 5, 12, 7),
                spacing=16,
            )
        )
        session.opened.connect(self._show_image)
        session.changed.connect(self._refresh)
        session.analysed.connect(self._refresh)

    def _show_image(self) -> None:
        session = self._session
        if session.sources is not self._listed:
            self._listed = session.sources
            names = (Path(s).name if isinstance(s, str) else s.name for s in session.sources)
            self._file.offer({index: f"{index + 1}. {printable(name)}" for index, name in enumerate(names)})
        self._file.show_value(session.index)
        self._files.setVisible(len(session.sources) > 1)
        self._previous.setEnabled(session.index > 0)
        self._next.setEnabled(session.index < len(session.sources) - 1)
        channels = channels_of(session.image) if session.image else []
        self._channel.offer({each.name: each.name[:1].upper() + each.name[1:] for each in channels})
        self._channels.setVisible(len(channels) > 1)
        self._colours.setVisible(bool(session.image and session.image.is_colour))
        self._shown = Latest()
        self._refresh()

    def _refresh(self) -> None:
        counting, analysis = self._session.settings.counting, self._session.analysis
        histogram = analysis.histogram if analysis else None
        if not self._shown.is_new(counting, histogram, self._session.settings.figure):
            return
        self._colours.setChecked(self._session.settings.figure.colours)
        self._bins.show_value(counting.bins)
        self._ignore.show_value(", ".join(repr(value).removesuffix(".0") for value in counting.ignore))
        self._auto.setChecked(not (counting.value_range or counting.edges))
        if channel := self._session.channel:
            self._channel.show_value(channel.name)
        ends: tuple[object, ...] = counting.value_range or (None, None)
        if histogram and not counting.value_range:
            ends = tuple(number(end, histogram.width) for end in histogram.value_range)
        self._low.show_value(ends[0])
        self._high.show_value(ends[1])

    def _set_range(self, moved: int, text: str) -> None:
        """An end that is typed past the other takes it along, so the two can be typed in any order."""
        texts, analysis = [self._low.text(), self._high.text()], self._session.analysis
        texts[moved] = text
        ends: list[Any] = [typed(text) for text in texts]
        if analysis and all(isinstance(end, int | float) for end in ends) and ends[0] >= ends[1]:
            low, high = self._session.settings.counting.value_range or analysis.histogram.value_range
            ends[1 - moved] = ends[moved] + (low - high if moved else high - low)
        self._session.change("counting", value_range=ends if all(texts) else None)

    def _overlay(self, on: bool) -> None:
        self._session.change(Figure.key, colours=on)

    def _toggle_range(self, automatic: bool) -> None:
        if automatic:
            self._session.change("counting", value_range=None)
        else:
            self._set_range(0, self._low.text())
