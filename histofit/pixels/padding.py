"""Padding that is certain: one exact value outside a reconstruction circle or a straight border."""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Array, Bools, Floats, Ints
from histofit.formats import Image
from histofit.pixels.channels import Channel, combine
from histofit.pixels.pieces import pieces, watched
from histofit.pixels.shapes import BoxShape, Ellipse, Rectangle
from histofit.progress import Progress

#: The share of an outline that the data must reach. Pixels clipped to the same value make up the rest.
TOUCHING = 0.7
#: How far a pixel of a circle's edge may lie from the circle, in pixels.
ROUNDNESS = 1.5
#: A reconstruction circle is about as wide as its image. A smaller one is an object on a plain background.
LEAST_DIAMETER = 0.85
#: The fewest rows that show an outline, and the rounds that fit a circle to the outermost ends of the rows.
FEWEST_ROWS, ROUNDS = 16, 4


@dataclass(frozen=True)
class Padding:
    """The pixels that hold `value` and lie outside `field`. Those inside it are clipped data."""

    value: float
    field: BoxShape

    def spares(self, values: Array, rows: slice, columns: slice) -> Bools:
        spared: Bools = (values != self.value) | self.field.inside(rows, columns)
        return spared


def find_padding(
    image: Image, channel: Channel, frame: int, value: float, progress: Progress
) -> Padding | None:
    """From where the other values start and end in each row of one frame."""
    starts, ends = np.full(image.height, image.width), np.zeros(image.height, np.int64)
    held = np.zeros(image.height, np.int64)
    for piece in watched(
        pieces(image, channel, range(frame, frame + 1)), image.height * image.width, progress
    ):
        data, rows = combine(piece.values) != value, piece.rows
        some = data.any(axis=1)
        starts[rows] = np.minimum(
            starts[rows], np.where(some, piece.columns.start + data.argmax(axis=1), image.width)
        )
        ends[rows] = np.maximum(ends[rows], some * (piece.columns.stop - data[:, ::-1].argmax(axis=1)))
        held[rows] += np.count_nonzero(data, axis=1)
    if np.count_nonzero(held) < FEWEST_ROWS:
        return None
    field = _border(starts, ends, held, image) or _circle(starts, ends, image)
    return Padding(value, field) if field else None


def _border(starts: Ints, ends: Ints, held: Ints, image: Image) -> Rectangle | None:
    top, last = np.flatnonzero(held)[[0, -1]].tolist()
    left, right, rows = int(starts.min()), int(ends.max()), slice(top, last + 1)
    # For each side that is padded: the share of it that the data reaches.
    sides = {
        "left": (left > 0, np.mean(starts[rows] == left)),
        "right": (right < image.width, np.mean(ends[rows] == right)),
        "top": (top > 0, held[top] / (right - left)),
        "bottom": (last < image.height - 1, held[last] / (right - left)),
    }
    reached = [share for padded, share in sides.values() if padded]
    return (
        Rectangle(left, top, right - left, last + 1 - top) if reached and min(reached) >= TOUCHING else None
    )


def _circle(starts: Ints, ends: Ints, image: Image) -> Ellipse | None:
    y = np.tile(np.arange(image.height) + 0.5, 2)
    x, filled = np.concatenate([starts, ends]), np.tile(ends > 0, 2)
    # Where the circle is cut off by the image's side, a row's end says nothing of it.
    points = np.c_[x, y][filled & (x > 0) & (x < image.width)]
    near = np.ones(len(points), bool)
    for _ in range(ROUNDS):
        if near.sum() < FEWEST_ROWS:
            return None
        centre, radius = _fitted(points[near])
        beyond = np.hypot(*(points - centre).T) - radius
        near = beyond > min(np.quantile(beyond, 1 - TOUCHING), -ROUNDNESS / 2)
    width = 2 * radius / min(image.width, image.height)
    wide = width >= LEAST_DIAMETER and 2 * radius < np.hypot(image.width, image.height)
    if not (wide and np.mean(abs(beyond) <= ROUNDNESS) >= TOUCHING and beyond.max() <= 2 * ROUNDNESS):
        return None
    radius -= ROUNDNESS
    return Ellipse(centre[0] - radius, centre[1] - radius, 2 * radius, 2 * radius)


def _fitted(points: Floats) -> tuple[Floats, float]:
    """The centre and radius of a circle, by least squares on x² + y² = 2ax + 2by + c."""
    *centre, rest = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], (points**2).sum(axis=1))[0]
    return np.array(centre), float(np.sqrt(max(rest + centre[0] ** 2 + centre[1] ** 2, 0)))
