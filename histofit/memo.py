"""Ways not to do the same work twice."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import numpy as np

V = TypeVar("V")


class Memo(Generic[V]):
    """The last few results of some work, by key. A thread that wants one under way waits for it."""

    def __init__(self, room: int) -> None:
        self._room, self._lock = room, threading.Lock()
        self._known: dict[Hashable, tuple[threading.Lock, list[V]]] = {}

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        with self._lock:
            making, made = self._known[key] = self._known.pop(key, (threading.Lock(), []))
            # Room is made first, as a result may be large.
            if len(self._known) > self._room:
                del self._known[next(iter(self._known))]
        with making:
            if not made:
                made.append(make())
            return made[0]


class Latest:
    """Remembers what something was last given, so that it can skip an update that changes nothing."""

    _last: tuple[Any, ...] = ()

    def is_new(self, *content: Any) -> bool:
        last, self._last = self._last, content
        return len(last) != len(content) or not all(map(_same, last, content))


def _same(a: Any, b: Any) -> bool:
    return a is b or bool(np.array_equal(a, b) if np.ndarray in (type(a), type(b)) else a == b)
