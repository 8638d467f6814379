"""Runs each step of an analysis on a thread of its own, and only when its inputs have changed."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from histofit.counting.histogram import Histogram

T = TypeVar("T")

#: Seconds that a redraw waits for a step. A slower one is drawn when it is done.
PATIENCE = 0.04


@dataclass
class Step:
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    inputs: Hashable = None
    #: The last that finished on the current counts, if any, and then those under way.
    futures: list[Future[Any]] = field(default_factory=list)
    slow: bool = False


class ParallelSteps:
    """The window's `Steps`. `late` is called, on any thread, when a step that was left behind ends."""

    def __init__(self, late: Callable[[], Any]) -> None:
        #: Whether every step since `begin` gave the result for its current inputs.
        self.complete = True
        self._late = late
        self._steps: dict[str, Step] = {}
        self._counts: object = None

    def begin(self, histogram: Histogram) -> "ParallelSteps":
        self.complete = True
        if histogram.counts is not self._counts:
            self._counts = histogram.counts
            self.forget()
        return self

    def forget(self) -> None:
        for step in list(self._steps.values()):
            for future in step.futures:
                future.cancel()
            step.futures = []

    def __call__(self, name: str, inputs: Hashable, work: Callable[[], T]) -> T | None:
        step = self._steps.get(name) or self._steps.setdefault(name, Step())
        if not step.futures or inputs != step.inputs:
            self._start(step, inputs, work)
        futures = step.futures
        newest = max((index for index, future in enumerate(futures) if future.done()), default=None)
        self.complete &= newest == len(futures) - 1
        if newest is None:
            return None
        step.futures = futures[newest:]
        result: T = futures[newest].result()
        return result

    def _start(self, step: Step, inputs: Hashable, work: Callable[[], T]) -> None:
        def timed() -> T:
            started = monotonic()
            try:
                return work()
            finally:
                step.slow = monotonic() - started > PATIENCE

        kept = [future for future in step.futures if not future.cancel()]
        future = step.thread.submit(timed)
        step.inputs, step.futures = inputs, [*kept, future]
        if wait([future], 0 if step.slow else PATIENCE).not_done:
            step.slow = step.slow or not future.done()
            future.add_done_callback(lambda ended: ended.cancelled() or self._late())
