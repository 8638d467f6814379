"""Keeps a comparison up with a project."""

from collections.abc import Callable
from time import monotonic
from typing import Any

from histofit.api import run_project
from histofit.comparison import Comparison
from histofit.counting.reader import Reader
from histofit.errors import HistofitError, describe
from histofit.gui.state.scheduler import Failure, Scheduler
from histofit.progress import Progress
from histofit.project import Project

#: Passes that are fewer seconds apart than this are of one drag.
DRAG = 0.1
#: The comparison, whether it is complete, and the result of each step that it was made from.
Pass = tuple[Comparison, bool, list[Any]]


class Results:
    """Each change makes one pass over the chain, which starts stale steps and takes what is ready."""

    def __init__(self, name: str, scheduler: Scheduler, reader: Reader, arrived: Callable[[], Any]) -> None:
        self.comparison: Comparison | None = None
        #: Why there is no comparison at all.
        self.trouble = ""
        #: The project that is followed, and the last one whose results were all shown.
        self.project: Project | None = None
        self.complete: Project | None = None
        #: Whether nothing more is to come.
        self.settled = True
        #: What `when_complete` still has to call.
        self.awaiting: list[Callable[[], Any]] = []
        self.name, self._scheduler, self._reader, self._arrived = name, scheduler, reader, arrived
        self._asked = self._taken = 0.0
        self._parts: list[Any] = []

    @property
    def waiting(self) -> float:
        """For how many seconds the newest project has been incomplete."""
        return 0.0 if self.settled else monotonic() - self._asked

    def follow(self, project: Project) -> None:
        self.project, self.settled, self._asked = project, False, monotonic()
        self._pass()

    def when_complete(self, use: Callable[[], Any]) -> None:
        if self.settled and self.complete is self.project:
            use()
        elif self.project:
            self.awaiting.append(use)
            self.follow(self.project)

    def stop(self, *, forget: bool = False) -> None:
        self.settled, self.awaiting = True, []
        self._scheduler.cancel(lambda name: name.startswith(self.name), forget=forget)
        if forget:
            self.comparison = self.project = self.complete = None
            self.trouble, self._parts = "", []

    def _pass(self) -> None:
        if self.settled or (project := self.project) is None:
            return

        def run(progress: Progress) -> Pass:
            ran: dict[str, bool] = {}
            parts: list[Any] = []

            def steps(name: str, work: Any, calls: Any) -> Any:
                progress(0)
                name = f"{self.name}: {name}"
                results, ran[name] = self._scheduler.step(name, work, calls, self._pass)
                parts.extend(results.values())
                return results

            comparison = run_project(project, self._reader, steps, progress, tabulate=len(project.series) > 1)
            progress(1)
            self._scheduler.cancel(
                lambda name: name.startswith(f"{self.name}: ") and name not in ran, forget=True
            )
            return comparison, all(ran.values()), parts

        self._scheduler.submit(self.name, run, lambda outcome: self._take(project, outcome))

    def _take(self, project: Project, outcome: Pass | Failure) -> None:
        error = outcome.error if isinstance(outcome, Failure) else None
        comparison, complete, parts = (None, True, []) if isinstance(outcome, Failure) else outcome
        # Drawing the same again in a drag would take the interpreter from the count that is awaited.
        same = list(map(id, parts)) == list(map(id, self._parts)) and monotonic() - self._taken < DRAG
        self._parts, self._taken = parts, monotonic()
        if same and not complete:
            return
        # What is shown stays until there is something to put in its place.
        if complete or (comparison and comparison.results[comparison.active] is not None):
            self.comparison, self.trouble = comparison, describe(error) if error else ""
        self.complete = project if complete else self.complete
        self.settled = complete and project is self.project and not self._scheduler.busy(self.name)
        self._arrived()
        while self.settled and self.awaiting:
            self.awaiting.pop(0)()
        if error and not isinstance(error, HistofitError | MemoryError):
            raise error
