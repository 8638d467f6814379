"""Keeps an analysis up with the settings, in the background."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from histofit.analysis import Analysis, analyze_image
from histofit.counting.count import Recounter
from histofit.errors import Cancelled, HistofitError, describe
from histofit.gui.state.steps import ParallelSteps
from histofit.gui.state.worker import Lane, courier
from histofit.progress import Progress
from histofit.settings import Settings

#: Seconds after which a count that is no longer wanted is dropped. A quicker one is drawn, for a live drag.
STALE_AFTER = 0.5
OVERTAKEN = "{} was not exported, as another image was opened first."


class LiveAnalysis:
    def __init__(self, arrived: Callable[[], Any], failed: Callable[[str], Any]) -> None:
        self.analysis: Analysis | None = None
        #: Why there is no analysis of the open image, such as a region with no pixel in it.
        self.trouble = ""
        #: Whether all of the newest request has arrived.
        self.settled = True
        #: What `when_settled` still has to call.
        self.awaiting: list[Callable[[Analysis], Any]] = []
        self.lane = Lane(failed)
        self._arrived, self._failed, self._asked = arrived, failed, 0.0
        self._wanted: tuple[Recounter, Settings] | None = None
        self._late = partial(courier().sent.emit, self._run)
        self._steps = ParallelSteps(self._late)

    @property
    def waiting(self) -> float:
        """For how many seconds the newest request has been incomplete."""
        return 0.0 if self.settled else monotonic() - self._asked

    def ask(self, counter: Recounter, settings: Settings) -> None:
        before, self._wanted, job = self._wanted, (counter, settings), self.lane.running
        if before and before[0] is not counter:
            if self.awaiting:
                self.awaiting.clear()
                self._failed(OVERTAKEN.format(before[0].image.name))
            self.analysis, self.trouble = None, ""
            self.lane.cancel()
            # A slow fit cannot be stopped, so the new image gets new threads.
            self._steps.forget()
            self._steps = ParallelSteps(self._late)
        elif before and job and job.seconds > STALE_AFTER and before[1].counting != settings.counting:
            self.lane.cancel()
        self._run()

    def when_settled(self, use: Callable[[Analysis], Any]) -> None:
        """Calls `use` with the analysis of the newest request, as soon as all of it is shown."""
        if not self.settled:
            self.awaiting.append(use)
        elif self.analysis:
            use(self.analysis)
        else:
            self._failed(f"There is nothing to export. {self.trouble}")

    def close(self) -> None:
        self._wanted, self.settled = None, True
        self.lane.close()
        self._steps.forget()

    def _run(self) -> None:
        if self._wanted is None:
            return
        (counter, settings), steps = self._wanted, self._steps

        def work(progress: Progress) -> tuple[Analysis | Exception, bool]:
            try:
                analysis = analyze_image(counter, settings, progress=progress, steps_for=steps.begin)
            except Cancelled:
                raise
            except Exception as error:
                return error, True
            return analysis, steps.complete

        self.settled, self._asked = False, monotonic()
        self.lane.submit("Counting", work, lambda outcome: self._take(*outcome))

    def _take(self, outcome: Analysis | Exception, complete: bool) -> None:
        self.settled = complete and not self.lane.running
        self.analysis = outcome if isinstance(outcome, Analysis) else None
        self.trouble = describe(outcome) if isinstance(outcome, Exception) else ""
        self._arrived()
        if self.settled:
            awaiting, self.awaiting = self.awaiting, []
            for use in awaiting:
                self.when_settled(use)
        if not isinstance(outcome, Analysis | HistofitError | MemoryError):
            raise outcome
