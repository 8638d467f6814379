"""Worker processes that may die one at a time, and that share a memory budget."""

import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

from histofit.errors import Cancelled, HistofitError
from histofit.export.atomic import exit_now
from histofit.machine import share_cores, single_threaded_blas

T = TypeVar("T")

#: The seconds between a worker's looks at the flag to cancel, and those that it then gets to stop by itself.
POLL, GRACE = 0.05, 0.3
#: In a worker process, the flag that its parent raises to cancel.
_stop: Any = None


class Workers:
    """One process for each thread, because a pool of several loses every running job when one dies."""

    def __init__(self, count: int, budget: int, need: Callable[[Any], int]) -> None:
        self._count, self._budget, self._free, self._need = count, budget, budget, need
        # A fork would copy the locks of this process's other threads.
        self._context = multiprocessing.get_context("spawn")
        self._stop = self._context.RawValue("b")
        self._threads = ThreadPoolExecutor(count, "batch")
        self._own = threading.local()
        self._processes: set[ProcessPoolExecutor] = set()
        self._turn, self._released = threading.Lock(), threading.Condition()

    def submit(self, work: Callable[..., T], source: Any, /, *arguments: Any) -> Future[T]:
        return self._threads.submit(self._run, work, source, *arguments)

    def close(self) -> None:
        self._stop.value = True
        self._threads.shutdown(cancel_futures=True)
        with ThreadPoolExecutor() as together:
            together.map(ProcessPoolExecutor.shutdown, self._processes)

    def _run(self, work: Callable[..., T], source: Any, *arguments: Any) -> T:
        if getattr(self._own, "process", None) is None:
            self._own.process = ProcessPoolExecutor(1, self._context, _start, (self._stop, self._count))
            self._processes.add(self._own.process)
        process: ProcessPoolExecutor = self._own.process
        try:
            # Even a header is read in the worker, as a decoder may die of it.
            with self._reserved(process.submit(self._need, source).result()):
                return process.submit(work, source, *arguments).result()
        except BrokenProcessPool:
            self._own.process = None
            self._processes.discard(process)
            process.shutdown()
            raise HistofitError("The decoder crashed, or ran out of memory.") from None

    @contextmanager
    def _reserved(self, need: int) -> Iterator[None]:
        share = min(need, self._budget)  # An image larger than the budget runs alone.
        with self._turn, self._released:
            self._released.wait_for(lambda: self._free >= share)
            self._free -= share
        try:
            yield
        finally:
            with self._released:
                self._free += share
                self._released.notify()


def stop_if_cancelled(share: float) -> None:
    """The progress callback of work that may be running in one of these processes."""
    if _stop is not None and _stop.value:
        raise Cancelled


def _start(stop: Any, count: int) -> None:
    global _stop
    _stop = stop
    single_threaded_blas()
    share_cores(count)
    # Ctrl+C and a closed terminal are for the parent, which stops us cleanly.
    for name in {"SIGINT", "SIGHUP"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        while parent.is_alive() and not _stop.value:
            parent.join(POLL)
        parent.join(GRACE)
        exit_now(1)
