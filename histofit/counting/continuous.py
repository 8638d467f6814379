"""Tallies floats and wide integers, which may hold too many values to list.

Each piece is sorted. That gives its distinct values, its ends and its count below any point.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from histofit.arrays import Array, Floats, Ints
from histofit.counting.axis import STRAY_SHARE
from histofit.counting.tally import Moments, Tally, exact_scale, merge
from histofit.pixels.channels import STRIP
from histofit.pixels.pieces import in_parallel
from histofit.pixels.selection import Selection
from histofit.progress import Progress

R = TypeVar("R")

MOST_LEVELS = 1 << 18
#: Pixels are held in memory up to this many bytes, and streamed past it.
HELD_BYTES = 256 << 20


class Runs:
    """The selected values as sorted, finite runs."""

    def __init__(self, selection: Selection, progress: Progress) -> None:
        self.selection, self.excluded = selection, Counter[str]()
        self.dtype: np.dtype[Any] = np.dtype(np.float32 if selection.image.dtype == np.float32 else float)
        self.held: list[Array] | None = None
        if selection.size * self.dtype.itemsize <= HELD_BYTES:
            self.held = list(self.map(lambda run: run, progress))

    def map(self, work: Callable[[Array], R], progress: Progress) -> Iterator[R]:
        """Calls `work` with each run. `excluded` is whole once this has run to its end."""
        if self.held is not None:
            yield from in_parallel(work, self.held, self.selection.size)
            return

        def run(values: Array) -> tuple[R, dict[str, int]]:
            ordered = values.astype(self.dtype)
            ordered.sort()
            start, end, nan = (
                *ordered.searchsorted(self._finite),
                ordered.searchsorted(self.dtype.type("nan")),
            )
            lost = {"NaN": int(len(ordered) - nan), "infinite": int(start + nan - end)}
            return work(ordered[start:end]), lost

        excluded = Counter[str]()
        for result, lost in self.selection.sweep(run, excluded, progress):
            excluded.update(lost)
            yield result
        self.excluded = +excluded

    @property
    def _finite(self) -> Array:
        return np.array([np.finfo(self.dtype).min, np.inf], self.dtype)


@dataclass(frozen=True, eq=False)
class Unlisted:
    """Too many values to list; what can be said of them depends on those that are left out."""

    runs: Runs

    def without(self, ignore: tuple[float, ...], progress: Progress) -> "Sketch":
        tail = int(self.runs.selection.size * STRAY_SHARE) + 2

        def describe(whole: Array) -> tuple[Array, int, float, float]:
            run = _drop(whole, ignore)
            return run, len(whole) - len(run), *_mean_and_std(run)

        lows = highs = sample = np.empty(0, self.runs.dtype)
        rows, stride, seen, ignored = [], 1, 0, 0
        for run, dropped, mean, std in self.runs.map(describe, progress):
            lows = np.sort(np.concatenate((lows, run[:tail])), kind="stable")[:tail]
            highs = np.sort(np.concatenate((highs, run[-tail:])), kind="stable")[-tail:]
            while seen + len(run) > 2 * MOST_LEVELS * stride:
                sample, stride = np.sort(sample)[::2], 2 * stride
            sample = np.concatenate((sample, run[(stride // 2 - seen) % stride :: stride]))
            rows += [(mean, len(run), std)] * bool(len(run))
            seen, ignored = seen + len(run), ignored + dropped
        ends = np.concatenate((lows, highs[max(2 * len(lows) - seen, 0) :]))
        sample = np.sort(sample)
        inner, repeats = _distinct(sample[(sample >= lows[-1]) & (sample <= highs[0])])
        merged = merge([_distinct(ends), (inner, repeats * stride)])
        assert merged is not None
        means, pixels, stds = np.array(rows).T
        exact = Moments.of(means, pixels.astype(np.int64), stds)
        return Sketch(*merged, self.runs.excluded + Counter(ignored=ignored), self.runs, ignore, exact)


@dataclass(frozen=True, eq=False)
class Sketch(Tally):
    """Exact tails and an even sample of the rest. Moments are exact, and so are ranks, by another pass."""

    runs: Runs
    ignore: tuple[float, ...]
    exact: Moments

    @property
    def moments(self) -> Moments:
        return self.exact

    def ranks(self, wanted: Floats, progress: Progress) -> tuple[Floats, Ints]:
        points = np.unique(wanted if self.runs.selection.image.dtype.kind == "f" else np.floor(wanted))
        with np.errstate(over="ignore"):
            # Searching in the runs' own precision saves converting them.
            narrow = points.astype(self.runs.dtype)
            narrow = np.where(narrow > points, np.nextafter(narrow, -np.inf), narrow)
        found = self.runs.map(lambda run: _drop(run, self.ignore).searchsorted(narrow, "right"), progress)
        return points, sum(found, np.zeros(len(points), np.int64))


def tally_sorted(selection: Selection, progress: Progress) -> Tally | Unlisted:
    runs = Runs(selection, progress)
    merged = merge(runs.map(partial(_distinct, most=MOST_LEVELS + 1), progress), MOST_LEVELS)
    return Unlisted(runs) if merged is None else Tally(*merged, runs.excluded)


def _distinct(run: Array, most: int | None = None) -> tuple[Floats, Ints]:
    starts = np.flatnonzero(np.concatenate(([True], run[1:] != run[:-1]))[: len(run)])[:most]
    return run[starts].astype(float), np.diff(starts, append=len(run))


def _drop(run: Array, ignore: tuple[float, ...]) -> Array:
    for value in np.array(ignore, run.dtype):
        run = np.delete(run, slice(run.searchsorted(value), run.searchsorted(value, "right")))
    return run


def _mean_and_std(run: Array) -> tuple[float, float]:
    if not len(run):
        return 0.0, 0.0
    scale = exact_scale(max(-run[0], run[-1]))
    # The median is within one deviation of the mean, so sums about it do not cancel.
    median, total, squares = float(run[len(run) // 2]) / scale, 0.0, 0.0
    for start in range(0, len(run), STRIP):
        offsets = np.divide(run[start : start + STRIP], scale, dtype=float)
        offsets -= median
        total, squares = total + offsets.sum(), squares + np.square(offsets, out=offsets).sum()
    shift = total / len(run)
    return (median + shift) * scale, math.sqrt(squares / len(run) - shift**2) * scale
