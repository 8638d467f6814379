"""Undo and redo of the project, and whether it holds work that is not saved."""

from collections import deque
from dataclasses import replace
from time import monotonic

from histofit.gui.state.edits import hand_work
from histofit.gui.state.session import Session
from histofit.project import Project

#: Changes that follow each other within this many seconds, as in a drag, are one step.
PAUSE = 0.5
MOST_STEPS = 100


class History:
    def __init__(self, session: Session) -> None:
        self._session, self._now = session, session.project
        self._past: deque[Project] = deque(maxlen=MOST_STEPS)
        self._future: deque[Project] = deque()
        self._changed = -PAUSE
        self._saved: object = ()
        session.changed.connect(self._note)

    @property
    def unsaved(self) -> bool:
        return hand_work(self._now) not in ((), self._saved)

    def mark_saved(self, project: Project) -> None:
        self._saved = hand_work(project)

    def undo(self) -> None:
        self._move(self._past, self._future)

    def redo(self) -> None:
        self._move(self._future, self._past)

    def _move(self, source: deque[Project], target: deque[Project]) -> None:
        if source:
            target.append(self._now)
            self._now, self._changed = source.pop(), -PAUSE
            self._session.show(self._now)

    def _note(self) -> None:
        before, now = self._now, self._session.project
        self._now = now
        # Looking at another series, or at the profile, changes nothing.
        if not before.series or replace(before, profile=now.profile, active=0) == replace(now, active=0):
            return
        alike = [series.source for series in before.series] == [series.source for series in now.series]
        if monotonic() - self._changed > PAUSE or not self._past or not alike:
            self._past.append(before)
        self._future.clear()
        self._changed = monotonic() if alike else -PAUSE
