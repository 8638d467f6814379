"""How many pixels hold each value. Bins and statistics come from this, not from the file again."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from histofit.arrays import Floats, Ints
from histofit.counting.tables import count_levels
from histofit.pixels.selection import Selection
from histofit.progress import Progress


def exact_scale(largest: float) -> float:
    """A power of two near `largest`. Dividing by it is exact, and keeps the squares of huge values finite."""
    return math.ldexp(0.5, math.frexp(largest)[1])


@dataclass(frozen=True)
class Moments:
    pixels: int
    mean: float
    std: float

    @classmethod
    def of(cls, values: Floats, counts: Ints, spreads: Floats | float = 0.0) -> "Moments":
        """Of groups of `counts` pixels, each group with its mean in `values` and its own spread."""
        scale = exact_scale(max(np.abs(values).max(), np.max(spreads)))
        pixels, scaled = int(counts.sum()), values / scale
        mean = scaled[0] + float((counts * (scaled - scaled[0])).sum()) / pixels
        variance = float((counts * ((scaled - mean) ** 2 + (spreads / scale) ** 2)).sum()) / pixels
        return cls(pixels, float(mean * scale), math.sqrt(variance) * scale)


@dataclass(frozen=True, eq=False)
class Tally:
    """Every value that occurs, rising, with its exact count."""

    levels: Floats
    counts: Ints
    excluded: Counter[str]

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.levels, self.counts)

    @cached_property
    def cumulative(self) -> Ints:
        return self.counts.cumsum()

    def without(self, ignore: tuple[float, ...], progress: Progress) -> "Tally":
        if not ignore:
            return self
        kept = ~np.isin(self.levels, ignore)
        lost = Counter(ignored=int(self.counts[~kept].sum()))
        return replace(
            self, levels=self.levels[kept], counts=self.counts[kept], excluded=self.excluded + lost
        )

    def ranks(self, wanted: Floats, progress: Progress) -> tuple[Floats, Ints]:
        """Rising values and the pixels at or below each, enough to answer exactly at those `wanted`."""
        return self.levels, self.cumulative

    def ranked(self, rank: int, *, from_top: bool = False) -> float:
        """The value that has `rank` pixels before it."""
        rank = self.cumulative[-1] - 1 - rank if from_top else rank
        return float(self.levels[self.cumulative.searchsorted(rank, "right")])


def tally_table(selection: Selection, progress: Progress) -> Tally:
    """For 8- and 16-bit integers, in one pass."""
    dtype, excluded = selection.image.dtype, Counter[str]()
    table = np.zeros(256**dtype.itemsize, np.int64)
    for found in selection.sweep(count_levels, excluded, progress):
        table += found
    if dtype.kind == "i":
        table = np.roll(table, len(table) // 2)
    used = np.flatnonzero(table > 0)
    return Tally(used.astype(float) + np.iinfo(dtype).min, table[used], +excluded)


def merge(parts: Iterable[tuple[Floats, Ints]], most: float = math.inf) -> tuple[Floats, Ints] | None:
    """Adds up tallies of distinct, rising levels. None as soon as there are more than `most` levels."""
    levels, counts = np.empty(0), np.empty(0, np.int64)
    for new, added in parts:
        if len(new) > most:
            return None
        at = np.searchsorted(levels, new)
        known = np.append(levels, np.nan)[at] == new
        counts[at[known]] += added[known]
        levels, counts = (
            np.insert(levels, at[~known], new[~known]),
            np.insert(counts, at[~known], added[~known]),
        )
        if len(levels) > most:
            return None
    return levels, counts
