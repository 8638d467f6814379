"""The window's state: what is open, the settings, and the analysis that is shown."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from histofit.analysis import Analysis
from histofit.counting.count import Recounter
from histofit.errors import HistofitError
from histofit.formats import Image
from histofit.gui.image.preview import Preview
from histofit.gui.state.document import Document, carried_over, mask_of, read_preview
from histofit.gui.state.live import LiveAnalysis
from histofit.gui.state.worker import Job, Lane
from histofit.pixels.channels import Channel, find_channel
from histofit.settings import Settings
from histofit.typed import typed_intensities


class Session(QObject):
    #: The settings changed.
    changed = Signal()
    #: The image or the list of files changed.
    opened = Signal()
    #: The user asked for something new, so an earlier error is past.
    moved_on = Signal()
    analysed = Signal()
    previewed = Signal()
    failed = Signal(str)
    #: A folder did not open as a stack.
    unstackable = Signal(str)
    told = Signal(str)

    def __init__(self, settings: Settings, parent: QObject) -> None:
        super().__init__(parent)
        self.settings = settings
        self.sources: list[str | Image] = []
        self.index = self.frame = 0
        self.counter: Recounter | None = None
        self.preview: Preview | None = None
        self._wanted: str | Image = ""
        self._loading, self._previewing = Lane(self._load_failed), Lane(self.failed.emit)
        self.live = LiveAnalysis(self.analysed.emit, self.failed.emit)
        self.exporting, self.inspecting = Lane(self.failed.emit, queues=True), Lane(self.failed.emit)
        self._as_set = False

    @property
    def analysis(self) -> Analysis | None:
        return self.live.analysis

    @property
    def image(self) -> Image | None:
        return self.counter.image if self.counter else None

    @property
    def channel(self) -> Channel | None:
        """None if the image has not the one that is asked for, which the analysis reports."""
        with suppress(HistofitError):
            return find_channel(self.image, self.settings.counting.channel) if self.image else None
        return None

    @property
    def jobs(self) -> list[Job]:
        lanes = self._loading, self.exporting, self.live.lane, self._previewing
        return [lane.running for lane in lanes if lane.running and not lane.running.cancelled]

    @property
    def idle(self) -> bool:
        """Whether what is shown is final."""
        lanes = self._loading, self.exporting, self.live.lane, self._previewing
        return not any(lane.running for lane in lanes) and self.live.settled

    @property
    def saving(self) -> bool:
        """Whether an export was asked for and is not yet written."""
        return bool(self.live.awaiting or self.exporting.running)

    @property
    def files(self) -> tuple[Path, ...]:
        """The images of the list, which no export may replace."""
        return tuple(Path(source) for source in self.sources if isinstance(source, str))

    def open(self, sources: Sequence[str | Image]) -> None:
        """Opens the first of a new list."""
        if len(sources) > 1:
            self.sources, self.index = list(sources), 0
            self.opened.emit()
        self._load(list(sources), 0, None if self._as_set else self.image)
        self._as_set = False

    def go_to(self, index: int) -> None:
        if 0 <= index < len(self.sources):
            self.index = index
            self.opened.emit()
            self._load(self.sources, index, None)

    def change(self, key: str, **fields: Any) -> None:
        try:
            self.use(self.settings.changed(key, **fields))
        except HistofitError as error:
            self.failed.emit(str(error))

    def type_values(self, key: str, name: str, text: str, **more: Any) -> None:
        """Sets a list of intensities from what was typed."""
        try:
            values = typed_intensities(text, lambda: self.analysis.histogram if self.analysis else None)
        except HistofitError as error:
            self.failed.emit(str(error))
        else:
            self.change(key, **{name: values}, **more)

    def cut_at(self, thresholds: Sequence[Any]) -> None:
        self.change("thresholds", method="manual", values=thresholds)

    def apply(self, settings: Settings) -> None:
        """A report's settings, which are also meant for the next image, however it differs from this one."""
        self._as_set = True
        self.use(settings)

    def use(self, settings: Settings) -> None:
        before, self.settings = self.settings, settings
        if settings != before:
            self.moved_on.emit()
            self._follow()
        self.changed.emit()

    def show_frame(self, frame: int) -> None:
        image, counting, shown = self.image, self.settings.counting, self.preview
        if image is None or self.channel is None or frame >= image.frames:
            return
        self.frame = frame
        wanted = self.channel, frame, mask_of(counting)
        if self._previewing.running or not shown or wanted != (shown.channel, shown.frame, shown.mask):
            self._previewing.submit(
                "Reading", lambda p: read_preview(image, counting, frame, p), self._previewed
            )

    def cancel(self) -> None:
        """Stops long work. A recount goes back to the settings that are shown."""
        if self.jobs:
            self.told.emit(f"Cancelled: {self.jobs[0].title}.")
        self._loading.cancel()
        self.exporting.cancel()
        self.live.awaiting.clear()
        if self.live.lane.running and self.analysis:
            self.live.lane.cancel()
            self.settings = self.analysis.settings
            self._follow()
            self.changed.emit()
        self._point_at_image()

    def close(self) -> None:
        for lane in self._loading, self.live, self._previewing, self.inspecting, self.exporting:
            lane.close()
        self.counter = None

    def _load(self, sources: list[str | Image], index: int, before: Image | None) -> None:
        source = self._wanted = sources[index]
        settings = self.settings

        def show(document: Document) -> None:
            self._previewing.cancel()
            self.sources, self.index, self.counter = sources, index, document.counter
            self.preview, self.frame = document.preview, document.preview.frame
            kept, self.settings = self.settings, carried_over(self.settings, document.counter.image, before)
            self._follow()
            for signal in self.opened, self.changed, self.analysed, self.previewed:
                signal.emit()
            if kept != self.settings:
                self.told.emit("Settings that do not suit this image were reset.")

        self._loading.cancel()
        self.moved_on.emit()
        name = Path(source).name if isinstance(source, str) else source.name
        self._loading.submit(f"Opening {name}", lambda p: Document.load(source, settings, before, p), show)

    def _load_failed(self, message: str) -> None:
        self.failed.emit(message + (f" {self.image.name} is still shown." if self.image else ""))
        if isinstance(self._wanted, str) and os.path.isdir(self._wanted):  # noqa: PTH112 - it never raises.
            self.unstackable.emit(self._wanted)

    def _point_at_image(self) -> None:
        shown = self.image.path if self.image else None
        paths = [Path(source).absolute() if isinstance(source, str) else None for source in self.sources]
        if shown in paths and paths.index(shown) != self.index:
            self.index = paths.index(shown)
            self.opened.emit()

    def _follow(self) -> None:
        """Brings the analysis and the preview up with the settings."""
        if self.counter:
            self.live.ask(self.counter, self.settings)
            self.show_frame(
                self.frame if self.settings.counting.frame is None else self.settings.counting.frame
            )

    def _previewed(self, preview: Preview) -> None:
        self.preview = preview
        self.previewed.emit()
