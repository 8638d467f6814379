"""Counts an image: once with `histogram`, or again and again with a `Recounter`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from histofit.counting.axis import Extent
from histofit.counting.binning import as_stored, bin_tally, with_cuts
from histofit.counting.continuous import HELD_BYTES, Unlisted, tally_sorted
from histofit.counting.histogram import Histogram
from histofit.counting.settings import Counting
from histofit.counting.tally import Tally, tally_table
from histofit.errors import NothingToCount
from histofit.formats import Block, Image, open_image
from histofit.memo import Memo
from histofit.pixels.pieces import Piece
from histofit.pixels.selection import Selection
from histofit.progress import Progress, unwatched

ImageSource = str | os.PathLike[str] | ArrayLike | Image


def histogram(
    source: ImageSource,
    *,
    channel: str | int | None = None,
    frame: int | None = None,
    bins: int = 256,
    value_range: tuple[float, float] | None = None,
    region: Any = None,
    ignore: Any = (),
    progress: Progress = unwatched,
) -> Histogram:
    """Count the pixels of an image file, a folder of slices or an array. See `Counting` for the settings."""
    counting = Counting(channel, frame, bins, value_range, region, ignore)
    return Recounter(open_image(source)).histogram(counting, progress=progress)


class Recounter:
    """Counts one image, and repeats only the steps that a change of settings makes stale.

    With `hold`, decoded pixels stay in memory where they fit, so that a region can be dragged.
    """

    def __init__(self, image: Image, *, hold: bool = False) -> None:
        self.image, self._hold = _held(image) if hold else image, hold
        self._planes: Memo[list[Piece]] = Memo(1)
        # Room for red, green and blue beside the counted channel, unless each keeps sorted pixels.
        room = 4 if image.dtype.itemsize <= 2 else 1
        self._listed: Memo[Tally | Unlisted] = Memo(room)
        self._kept: Memo[tuple[Tally, Extent]] = Memo(room)
        self._binned: Memo[Histogram] = Memo(4)
        self._cut: Memo[Histogram] = Memo(1)

    def histogram(
        self, counting: Counting, cuts: tuple[float, ...] = (), progress: Progress = unwatched
    ) -> Histogram:
        """`cuts` are thresholds at which the histogram must split exactly, even on continuous data."""
        selection = counting.select(self.image)

        # The tally is asked for only on a miss, as fewer tallies are kept than histograms.
        def binned() -> Histogram:
            return bin_tally(*self._tally(selection, counting, progress), selection, counting, progress)

        def cut() -> Histogram:
            return with_cuts(found, self._tally(selection, counting, progress)[0], np.array(cuts), progress)

        found = self._binned.get(counting, binned)
        return self._cut.get((found, cuts), cut) if cuts and not found.discrete else found

    def extent(self, counting: Counting, progress: Progress) -> Extent:
        return self._tally(counting.select(self.image), counting, progress)[1]

    def _tally(self, selection: Selection, counting: Counting, progress: Progress) -> tuple[Tally, Extent]:
        ignore = as_stored(counting.ignore, self.image.dtype)

        def keep() -> tuple[Tally, Extent]:
            tally = self._listed.get(selection, lambda: self._list(selection, progress)).without(
                ignore, progress
            )
            if not len(tally.levels):
                reasons = ", ".join(f"{count:,} {reason}" for reason, count in tally.excluded.items())
                raise NothingToCount(f"{self.image.name} has no pixel left to count ({reasons}).")
            return tally, Extent.of(tally, self.image)

        return self._kept.get((selection, ignore), keep)

    def _list(self, selection: Selection, progress: Progress) -> Tally | Unlisted:
        dtype = self.image.dtype
        if (
            self._hold
            and len(selection.channel.indices) > 1
            and selection.size * dtype.itemsize <= HELD_BYTES
        ):
            key = selection.channel, selection.frames
            selection = replace(selection, held=self._planes.get(key, lambda: selection.hold(progress)))
        listable = dtype.kind != "f" and dtype.itemsize <= 2
        return (tally_table if listable else tally_sorted)(selection, progress)


def _held(image: Image) -> Image:
    """`image`, decoded at most once if it is small or has to be in memory whole anyway."""
    size = image.frames * image.height * image.width * len(image.channels) * image.dtype.itemsize
    if size > max(HELD_BYTES, image.memory if image.frames == 1 else 0):
        return image

    @cache
    def decode(frame: int) -> list[Block]:
        return list(image.read(frame, tuple(range(len(image.channels)))))

    def read(frame: int, channels: tuple[int, ...]) -> Iterator[Block]:
        # The channels that are asked for are one, or red to blue: a slice, so no copy.
        for block in decode(frame):
            yield replace(block, values=block.values[..., channels[0] : channels[-1] + 1])

    return replace(image, read=read)
