"""Small samples of a frame of any size: square patches on a grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from histofit.arrays import Bools, Floats, Ints
from histofit.formats import Image
from histofit.pixels.channels import Channel
from histofit.pixels.pieces import Piece, pieces
from histofit.progress import Progress

#: No grid has more patches along a side, however narrow the frame is.
LONGEST = 1000


@dataclass(frozen=True, eq=False)
class Grid:
    """Patches × the rows that each takes, and the same for columns."""

    rows: Ints
    columns: Ints

    @classmethod
    def over(cls, image: Image, step: float, side: int) -> "Grid":
        """Patches of `side` pixels, about `step` apart, from edge to edge."""

        def along(length: int) -> Ints:
            own = min(side, length)
            starts = np.linspace(0, length - own, min(math.ceil(length / step), length - own + 1))
            return starts.round().astype(np.int64)[:, None] + np.arange(own)

        return cls(along(image.height), along(image.width))


@dataclass(frozen=True, eq=False)
class Sample:
    grid: Grid
    #: The patches side by side. NaN where a pixel is left out.
    values: Floats

    @property
    def patches(self) -> Floats:
        """Down × across × a patch's rows × its columns."""
        return self.values.reshape(*self.grid.rows.shape, *self.grid.columns.shape).swapaxes(1, 2)

    @property
    def means(self) -> Floats:
        """Of each patch. NaN where most of it is left out."""
        patches = self.patches
        known = np.isfinite(patches)
        counts = known.sum(axis=(2, 3))
        shares = np.where(known, patches, 0) / counts.clip(1)[..., None, None]
        return np.where(2 * counts >= known[0, 0].size, shares.sum(axis=(2, 3)), np.nan)

    def without(self, left_out: Bools) -> "Sample":
        return Sample(self.grid, np.where(left_out, np.nan, self.values))


def step_for(image: Image, patches: int) -> float:
    """The step that gives a frame about this many patches."""
    return max(math.sqrt(image.height * image.width / patches), max(image.height, image.width) / LONGEST, 1)


def usable(piece: Piece, ignore: Sequence[float]) -> Bools:
    """The pixels of a combined piece that are opaque, data, finite and not ignored."""
    values = piece.values[..., 0]
    kept = np.isfinite(values) if values.dtype.kind == "f" else np.ones(values.shape, bool)
    for spared in *piece.spared.values(), *(values != np.float64(value) for value in ignore):
        kept &= spared
    return kept


def take(
    image: Image,
    channel: Channel,
    frame: int,
    grids: Sequence[Grid],
    ignore: Sequence[float],
    progress: Progress,
) -> list[Sample]:
    """A sample for each grid, in one pass. `progress` is always told 0, and is there to cancel."""
    samples = [Sample(grid, np.empty((grid.rows.size, grid.columns.size))) for grid in grids]
    for piece in pieces(image, channel, range(frame, frame + 1)):
        progress(0)
        for sample in samples:
            down, rows = _within(sample.grid.rows, piece.rows)
            across, columns = _within(sample.grid.columns, piece.columns)
            if len(down) and len(across):
                spared = {reason: mask[rows][:, columns] for reason, mask in piece.spared.items()}
                part = Piece(frame, piece.rows, piece.columns, piece.values[rows][:, columns], spared)
                part = part.combined(image.nodata)
                found = np.where(usable(part, ignore), part.values[..., 0], np.nan)
                sample.values[np.ix_(down, across)] = found
    return samples


def _within(wanted: Ints, span: slice) -> tuple[Ints, Ints]:
    """The places in the sample of those in the span, and their places in the span."""
    flat = wanted.ravel()
    places = np.flatnonzero((flat >= span.start) & (flat < span.stop))
    return places, flat[places] - span.start
