"""Undo and redo of the settings."""

from collections import deque
from time import monotonic

from histofit.gui.state.session import Session
from histofit.settings import Settings

#: Changes that follow each other within this many seconds, as in a drag, are one step.
PAUSE = 0.5
MOST_STEPS = 100


class History:
    def __init__(self, session: Session) -> None:
        self._session, self._now, self._counter = session, session.settings, session.counter
        self._past: deque[Settings] = deque(maxlen=MOST_STEPS)
        self._future: deque[Settings] = deque()
        self._changed = -PAUSE
        session.changed.connect(self._note)

    def undo(self) -> None:
        self._move(self._past, self._future)

    def redo(self) -> None:
        self._move(self._future, self._past)

    def _move(self, source: deque[Settings], target: deque[Settings]) -> None:
        if source:
            target.append(self._now)
            self._now, self._changed = source.pop(), -PAUSE
            self._session.use(self._now)

    def _note(self) -> None:
        session = self._session
        if session.counter is not self._counter:  # Earlier settings may not suit another image.
            self._past.clear()
            self._future.clear()
        elif session.settings != self._now:
            if monotonic() - self._changed > PAUSE or not self._past:
                self._past.append(self._now)
            self._future.clear()
            self._changed = monotonic()
        self._now, self._counter = session.settings, session.counter
