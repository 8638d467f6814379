"""Background work whose results arrive on the window's thread."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from time import monotonic
from typing import Any, TypeVar

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication

from histofit.errors import Cancelled, HistofitError, describe
from histofit.progress import Progress

T = TypeVar("T")


class Courier(QObject):
    """Runs callables on the window's thread. It outlives every window, so workers can always call it."""

    sent = Signal(object)

    def __init__(self) -> None:
        super().__init__(QApplication.instance())
        self.sent.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        # Python's collector would otherwise run on a worker too, and free Qt objects there.
        self._collector = GarbageCollector(interval=0.25)

    def _deliver(self, call: Callable[[], Any]) -> None:
        call()


@cache
def courier() -> Courier:
    return Courier()


class Job:
    def __init__(self, title: str) -> None:
        self.title, self.share, self.cancelled, self.started = title, 0.0, False, monotonic()

    @property
    def seconds(self) -> float:
        return monotonic() - self.started

    def progress(self, share: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.share = share


class Lane:
    """One thread with one running job. A new job replaces the waiting one, unless the lane queues."""

    def __init__(self, failed: Callable[[str], Any], *, queues: bool = False) -> None:
        self.running: Job | None = None
        self._failed, self._send = failed, courier().sent.emit
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[Callable[[], None]] = deque(maxlen=None if queues else 1)
        self._closed = False

    def submit(self, title: str, work: Callable[[Progress], T], done: Callable[[T], Any]) -> None:
        def start() -> None:
            job = self.running = Job(title)
            future = self._thread.submit(work, job.progress)
            future.add_done_callback(lambda ended: self._send(lambda: self._finish(job, ended, done)))

        if self.running:
            self._waiting.append(start)
        elif not self._closed:
            start()

    def cancel(self) -> None:
        """Drops the waiting jobs, and stops the running one at its next report of progress."""
        self._waiting.clear()
        if self.running:
            self.running.cancelled = True

    def close(self) -> None:
        self.cancel()
        self._closed = True
        self._thread.shutdown(wait=False)

    def _finish(self, job: Job, future: Future[T], done: Callable[[T], Any]) -> None:
        self.running = None
        if self._waiting:
            self._waiting.popleft()()
        try:
            result = future.result()
        except Cancelled:
            return
        except (HistofitError, MemoryError) as error:
            if not job.cancelled:
                self._failed(describe(error))
            return
        if not job.cancelled:
            done(result)
