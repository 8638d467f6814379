"""How the steps of an analysis are run: at once here, and in the background by the window's scheduler."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from histofit.progress import Progress, unwatched

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Steps(Protocol):
    def __call__(self, name: str, work: Callable[..., T], calls: Mapping[K, tuple[Any, ...]]) -> dict[K, T]:
        """`work(*inputs, progress)` for each subject and its inputs in `calls`, the first one first.

        A result depends on its inputs alone. While it is under way, the subject is left out, or has the
        result of its earlier inputs.
        """


@dataclass(frozen=True)
class AtOnce:
    """Runs each step to its end. Only counting is slow enough to report, but any step can be cancelled."""

    progress: Progress = unwatched

    def __call__(self, name: str, work: Callable[..., T], calls: Mapping[K, tuple[Any, ...]]) -> dict[K, T]:
        def report(done: int, share: float) -> None:
            self.progress((done + share) / len(calls) if name == COUNTING else 1.0)

        results = {}
        for done, (subject, inputs) in enumerate(calls.items()):
            report(done, 0)
            results[subject] = work(*inputs, partial(report, done))
        return results


COUNTING = "Counting"
