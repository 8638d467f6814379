"""The frame of the active series that is shown."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from histofit.counting.settings import Counting
from histofit.gui.image.preview import DARKEST, Preview
from histofit.gui.state.session import PREVIEWING, Session
from histofit.memo import Latest
from histofit.pixels.shapes import Shape
from histofit.progress import Progress


class Picture(QObject):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._wanted = session, Latest()
        self.preview: Preview | None = None
        #: The frame to look at while all of them are counted. None is the middle one.
        self._chosen: int | None = None
        #: Whether the contrast is the whole stack's yet.
        self._of_stack = False
        session.changed.connect(self._follow)
        session.analysed.connect(self._follow)

    @property
    def frame(self) -> int:
        frames = image.frames if (image := self._session.image) else 1
        wanted = (self._session.settings.counting.frame, self._chosen, frames // 2)
        return next(frame for frame in wanted if frame is not None and frame < frames)

    def go_to(self, frame: int) -> None:
        """Shows a frame, and counts it alone unless all are counted."""
        self._chosen = frame
        if self._session.settings.counting.frame is not None:
            self.count(frame)
        self._follow()

    def count(self, frame: int | None) -> None:
        """One frame, on the bins of the whole stack, or all of them."""
        project = self._session.project
        self._session.show(replace(project.edited(project.active, frame=frame), stack_bins=True))

    def _follow(self) -> None:
        image, counting, frame = self._session.image, self._session.settings.counting, self.frame
        # A shape is drawn over the picture, so dragging one reads nothing.
        region = None if isinstance(counting.region, Shape) else counting.region
        shown = Counting(
            counting.channel,
            frame,
            region=region,
            ignore=counting.ignore,
            denoise=counting.denoise,
            flatten=counting.flatten,
        )

        def read(progress: Progress) -> Preview:
            assert image
            return Preview.read(shown.select(image), progress)

        if self._wanted.is_new(image, shown):
            if self.preview and self.preview.image is not image:
                self._session.scheduler.cancel(lambda name: name == PREVIEWING)
                self.preview = None
            if image:  # What keeps it from being read, the analysis tells.
                self._session.start(PREVIEWING, read, self._show, lambda _: None, title="Reading")
            self.changed.emit()
        if self.preview and not self._of_stack:
            self._show(self.preview)

    def _show(self, preview: Preview) -> None:
        """Frames share their contrast, so that a stack that fades is seen to."""
        shown, session = self.preview, self._session
        if preview.image is not session.image:
            return
        if shown and (shown.image, shown.channel, shown.values.shape) == (
            preview.image,
            preview.channel,
            preview.values.shape,
        ):
            preview = preview if preview.window == shown.window else replace(preview, window=shown.window)
        else:
            self._of_stack = preview.image.frames == 1 or preview.values.shape[2] > 1
        histogram = session.analysis.histogram if session.analysis else None
        if not self._of_stack and histogram and histogram.source.channel == preview.channel.name:
            comparison = session.results.comparison
            if (
                tally := histogram.tally
                if histogram.source.frame is None
                else comparison and comparison.stack
            ):
                low, high = tally.quantiles([DARKEST, 1 - DARKEST]).tolist()
                preview, self._of_stack = (
                    replace(preview, window=(low, high) if low < high else preview.window),
                    True,
                )
        if preview is not shown:
            self.preview = preview
            self.changed.emit()
