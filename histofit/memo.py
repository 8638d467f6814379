"""Remembers the last few results of one step."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class Memo(Generic[V]):
    """Unlike `lru_cache`, it is keyed by less than the step's arguments. For one thread at a time."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._known: dict[Hashable, V] = {}

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        if key in self._known:
            self._known[key] = self._known.pop(key)
        else:
            # Room is made first, as a result may be large.
            if len(self._known) == self._room:
                del self._known[next(iter(self._known))]
            self._known[key] = make()
        return self._known[key]
