"""Walks over an image in pieces of bounded size, on several threads."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from histofit.arrays import Array, Bools
from histofit.counting.channels import Channel, combine
from histofit.formats import Image
from histofit.machine import cores
from histofit.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

PIECE = 1 << 21
#: Counting is bound by memory past this.
MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class Piece:
    frame: int
    rows: slice
    columns: slice
    #: Rows × columns × channels.
    values: Array
    #: Why pixels are left out → the pixels that this reason spares.
    spared: dict[str, Bools]

    def within(self, rows: slice, columns: slice) -> "Piece | None":
        """The part of this piece in some rows and columns of the frame, if there is any."""
        own = self.rows, self.columns
        kept = [
            slice(max(a.start, b.start), min(a.stop, b.stop))
            for a, b in zip(own, (rows, columns), strict=True)
        ]
        if any(part.start >= part.stop for part in kept):
            return None
        cut = tuple(slice(b.start - a.start, b.stop - a.start) for a, b in zip(own, kept, strict=True))
        spared = {reason: mask[cut] for reason, mask in self.spared.items()}
        return Piece(self.frame, kept[0], kept[1], self.values[cut], spared)

    def combined(self, nodata: tuple[float, ...]) -> "Piece":
        """This piece with one value for each pixel, and with no-data marked."""
        spared = dict(self.spared)
        for value in nodata:
            with np.errstate(over="ignore"):
                valid = (self.values != value).any(axis=2)
            spared["no data"] = valid & spared.get("no data", True)
        return Piece(self.frame, self.rows, self.columns, combine(self.values)[..., None], spared)


def pieces(image: Image, channel: Channel, frames: range) -> Iterator[Piece]:
    for frame in frames:
        for block in image.read(frame, channel.indices):
            height, width, _ = block.values.shape
            step = max(PIECE // width, 1)
            for top, left in itertools.product(range(0, height, step), range(0, width, PIECE)):
                cut = np.s_[top : top + step, left : left + PIECE]
                values = block.values[cut]
                rows = slice(block.top + top, block.top + top + values.shape[0])
                columns = slice(block.left + left, block.left + left + values.shape[1])
                spared = {} if block.opaque is None else {"transparent": block.opaque[cut]}
                yield Piece(frame, rows, columns, values, spared)


def watched(found: Iterable[Piece], total: int, progress: Progress) -> Iterator[Piece]:
    done = 0
    for piece in found:
        progress(done / total)
        done += piece.values.shape[0] * piece.values.shape[1]
        yield piece


def in_parallel(work: Callable[[T], R], items: Iterable[T], pixels: int) -> Iterator[R]:
    """`map`, in order, with few items under way at once. A small image is not worth the threads."""
    threads = min(cores(), MOST_THREADS)
    if pixels <= PIECE or threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
