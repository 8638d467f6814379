"""The histogram that every fit and measurement starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from histofit.arrays import Bools, Floats, Ints
from histofit.counting.settings import Counting


@dataclass(frozen=True)
class Source:
    """What was counted."""

    name: str
    format: str
    width: int
    height: int
    frames: int
    bits: int
    dtype: str
    channel: str
    #: None when every frame was counted.
    frame: int | None
    path: Path | None
    files: tuple[Path, ...]
    #: What the reader wants the user to know about the file.
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Spike:
    """One value that holds far more pixels than its neighbours, as padding and clipping do."""

    value: float
    share: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Histogram:
    """Exact counts in even bins. Bin i holds edges[i] ≤ value < edges[i + 1]; the last is closed."""

    counts: Ints
    edges: Floats
    #: The lowest and the highest value that the bins take.
    value_range: tuple[float, float]
    #: Bins that say nothing: their values were left out, or cannot occur.
    missing: Bools
    below: int
    above: int
    #: Why pixels were left out → how many.
    excluded: dict[str, int]
    minimum: float
    maximum: float
    mean: float
    std: float
    median: float
    mode: float
    #: The shares of the pixels that are clipped at either end.
    clipped_low: float
    clipped_high: float
    spike: Spike | None
    source: Source
    #: The settings that it was counted with.
    counting: Counting
    #: Rising values, and how many pixels are at or below each.
    levels: Floats
    ranks: Ints
    #: `levels` holds every value that occurs, so `ranks` answers for any threshold.
    discrete: bool

    @property
    def centers(self) -> Floats:
        return self.edges[:-1] / 2 + self.edges[1:] / 2

    @property
    def width(self) -> float:
        return float(self.edges[1] - self.edges[0])

    @property
    def whole(self) -> bool:
        """Whether the values are integers."""
        return not self.source.dtype.startswith("float")

    @property
    def pixels(self) -> int:
        return int(self.counts.sum()) + self.below + self.above

    def snap(self, threshold: float) -> float:
        """The nearest threshold at which `split` is exact; a whole number for integer data."""
        if not self.discrete:
            return float(self.levels[np.abs(self.levels - threshold).argmin()])
        return float(np.floor(threshold) if self.whole else threshold)

    def split(self, thresholds: Sequence[float]) -> Ints:
        """The pixels in each class between rising, snapped thresholds. A threshold is in the lower class."""
        ranks = pixels_at_most(self.levels, self.ranks, np.array(thresholds, float))
        return np.asarray(np.diff(ranks, prepend=0, append=self.pixels), np.int64)


def pixels_at_most(levels: Floats, ranks: Ints, values: Floats) -> Ints:
    """The pixels at or below each of `values`, given those at or below each of the rising `levels`."""
    places = np.searchsorted(levels, values, side="right")
    return np.where(places > 0, ranks[places - 1], 0)
