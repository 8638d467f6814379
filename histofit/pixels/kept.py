"""Results that are kept for as long as their image is open, and there is room."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import ReferenceType, WeakKeyDictionary, ref

from histofit.formats import Image
from histofit.memo import Memo

V = TypeVar("V")


class Kept(Generic[V]):
    """The latest results whose sizes add up to `room`. Keys and results must not refer to the image."""

    def __init__(self, room: int) -> None:
        self._room, self._used, self._lock = room, 0, threading.Lock()
        self._results: WeakKeyDictionary[Image, dict[Hashable, Memo[V]]] = WeakKeyDictionary()
        #: The longest unused first.
        self._sizes: dict[tuple[ReferenceType[Image], Hashable], int] = {}

    def get(self, image: Image, key: Hashable, make: Callable[[], V], size: int = 1) -> V:
        with self._lock:
            self._used += size - self._sizes.pop((ref(image), key), 0)
            while self._sizes and self._used > self._room:
                self._drop_oldest()
            self._sizes[ref(image), key] = size
            memo = self._results.setdefault(image, {}).setdefault(key, Memo(1))
        return memo.get(key, make)

    def _drop_oldest(self) -> None:
        owner, key = oldest = next(iter(self._sizes))
        self._used -= self._sizes.pop(oldest)
        if image := owner():
            del self._results[image][key]
