"""What the window has to say: errors, hints about the image, and the status bar."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QStatusBar

from histofit.counting.sources import name_of
from histofit.errors import HistofitError
from histofit.formats import image_files
from histofit.gui.state.files import Files
from histofit.gui.state.session import EXPORTING, OPENING, Session
from histofit.gui.widgets.basic import ElidedLabel, Panel, described, framed, label, plain_tip, row, tool
from histofit.measure.thresholds import harmless_to_ignore
from histofit.remarks import exclusions, outside, padding, printable, spike

#: The seconds of work before it shows as progress, and those between looks at it.
NOTICEABLE, TICK = 0.3, 0.1
MESSAGE_SECONDS = 6


class Banner(Panel):
    """An error stays until it is dismissed or the user moves on, and blocks nothing."""

    list_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__("banner")
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.offer = tool(
            "Compare them", "Open each of the folder's images as a series", self._take_offer, "link"
        )
        self._images: list[str] = []
        layout = row(
            self.text,
            self.offer,
            tool("Dismiss", "Dismiss this message", self.hide, image="close"),
            margin=(14, 6, 8, 6),
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def say(self, message: str) -> None:
        self.text.setText(printable(message))
        self.offer.hide()
        self.show()

    def offer_list(self, folder: Path) -> None:
        with suppress(HistofitError):
            self._images = list(map(str, image_files(folder)))
            self.offer.setVisible(len(self._images) > 1)

    def _take_offer(self) -> None:
        self.list_wanted.emit(self._images)


class Hint(Panel):
    """One line about what the bins do not show, with the click that mends it."""

    locate_wanted = Signal()

    def __init__(self, session: Session, files: Files) -> None:
        super().__init__("paper")
        self._session, self._files, self.text = session, files, ElidedLabel()
        self.locate = tool("Locate…", "Show where the file is now", self.locate_wanted.emit, "link")
        self.leave_out = tool("Leave out", "Do not count this value", self._leave_out, "link")
        self.bring_back = tool("Bring back", "Count the values that were left out", self._bring_back, "link")
        line = framed(
            row(self.text, self.locate, self.leave_out, self.bring_back, margin=(9, 1, 3, 1)), "hint"
        )
        line.setMinimumHeight(26)
        self.setLayout(row(line, margin=(12, 8, 12, 4)))
        session.analysed.connect(self._refresh)

    def _refresh(self) -> None:
        analysis, ignore = self._session.analysis, self._session.settings.counting.ignore
        trouble, missing = self._session.trouble, self._files.missing
        if analysis is None and not trouble:
            return
        more = f" and {len(missing) - 1:,} more are" if len(missing) > 1 else " is"
        absent = f"{missing[0].name}{more} missing." if missing else ""
        lines = [absent, "" if self._session.series and self._session.series.source in missing else trouble]
        self.locate.setVisible(bool(missing))
        if analysis:
            histogram = analysis.histogram
            lines += [padding(histogram), spike(histogram)]
            if ignored := histogram.excluded.get("ignored"):
                lines.append(f"{ignored:,} pixels are left out.")
            elif ignore:
                lines.append("No pixel has a value that is to be left out.")
            lines += [outside(histogram), *histogram.source.notes]
            lines += [analysis.phases.caveat] if analysis.phases else []
        self.text.say(printable("  ".join(filter(None, lines))))
        self.leave_out.setVisible(
            bool(analysis and harmless_to_ignore(analysis.histogram.unpadded, analysis.classes))
        )
        self.bring_back.setVisible(bool(ignore))
        self.setVisible(any(lines))

    def _leave_out(self) -> None:
        if (analysis := self._session.analysis) and (found := analysis.histogram.unpadded.spike):
            ignore = *self._session.settings.counting.ignore, found.value
            self._session.change("counting", ignore=ignore)

    def _bring_back(self) -> None:
        self._session.change("counting", ignore=())


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session = session
        self.facts, self.readout = label(), ElidedLabel(alignment=Qt.AlignmentFlag.AlignRight)
        self.facts.setMinimumWidth(1)
        self._task, self._bar = label(), described(QProgressBar(textVisible=False), "Progress", "")
        self._bar.setFixedWidth(140)
        self.cancel = tool("Cancel", "Stop this work (Esc)", session.cancel, "link")
        self.progress = framed(row(self._task, self._bar, self.cancel))
        self.progress.hide()
        content = framed(row(self.facts, self.readout, self.progress, margin=(8, 0, 8, 0), spacing=16))
        content.setFixedHeight(22)
        self.addPermanentWidget(content, 1)
        self._watch = QTimer(self, interval=int(1000 * TICK))
        self._busy = 0.0
        self._watch.timeout.connect(self._show_progress)
        self._watch.start()
        session.analysed.connect(self._show_facts)
        session.told.connect(self._tell)
        self._message = QTimer(self, interval=MESSAGE_SECONDS * 1000, singleShot=True)
        self._message.timeout.connect(lambda: self.readout.say(""))

    def show_readout(self, text: str) -> None:
        """An empty readout clears the last one, but not a message."""
        if text or not self._message.isActive():
            self._message.stop()
            self.readout.say(text)

    def _tell(self, message: str) -> None:
        self.readout.say(printable(message))
        self._message.start()

    def _show_facts(self) -> None:
        series, image, analysis = self._session.series, self._session.image, self._session.analysis
        if series is None:
            return
        name = printable(name_of(series.source))
        facts = [self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 240)]
        if image:
            facts.append(f"{image.width}×{image.height}" + (f"×{image.frames}" if image.frames > 1 else ""))
            facts.append(f"{image.bits}-bit" + {"f": " float", "i": " signed"}.get(image.dtype.kind, ""))
        if analysis:
            facts.append(
                f"{analysis.histogram.pixels:,} pixels ({exclusions(analysis.histogram) or '0 excluded'})"
            )
        self.facts.setText("    ".join(facts))
        opened, place = self._session.opened, series.source if isinstance(series.source, Path) else name
        self.facts.setToolTip(plain_tip(printable(f"{opened.format}: {place}" if opened else str(place))))

    def _show_progress(self) -> None:
        session = self._session
        names = [name for name in (OPENING, EXPORTING) if session.scheduler.busy(name)]
        self._busy = self._busy + TICK if names else 0.0
        names = names if self._busy > NOTICEABLE else []
        names += [
            f"{each.name}: " for each in (session.results, session.profile) if each.waiting > NOTICEABLE
        ]
        self.progress.setVisible(bool(names))
        if names and (activity := session.scheduler.activity(names[0])):
            title, share = activity
            self._task.setText(printable(title)[:48])
            self._bar.setRange(0, 100 if share else 0)
            self._bar.setValue(int(100 * share))
