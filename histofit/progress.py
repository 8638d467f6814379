"""How long work tells its share that is done, and is stopped."""

from collections.abc import Callable

#: Told the share of the work that is done, from 0 to 1. It may raise `Cancelled`.
Progress = Callable[[float], None]


def unwatched(share: float) -> None:
    """The progress callback of a caller that has none."""
