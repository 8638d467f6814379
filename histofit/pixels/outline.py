"""Finds the outline of a specimen in a frame, on a reduced copy of it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from histofit.arrays import Bools, Floats, Ints
from histofit.formats import Image
from histofit.machine import importing
from histofit.pixels.channels import channels_of
from histofit.pixels.kept import Kept
from histofit.pixels.sampling import Grid, step_for, take
from histofit.pixels.split import split
from histofit.progress import Progress

#: The reduced copy has about this many cells, each the mean of a patch of `CELL_SIDE` pixels.
CELLS, CELL_SIDE = 120_000, 2
#: Bright minerals up to this share of the frame do not draw the cut between specimen and air.
STRAYS = 0.02
#: The surroundings hold at least this share of the rim.
SURROUNDED = 0.6
#: Mouths of pores are bridged by a disc whose radius is this share of the specimen's.
BRIDGE = 0.2
#: What is thinner than a disc with this share of the specimen's radius is no part of it.
SLIVER = 0.08
#: A body is at least this share of the frame.
LEAST_AREA = 0.005


@dataclass(frozen=True, eq=False)
class Outline:
    #: Whether each cell is inside.
    cells: Bools
    #: The row at which each row of cells gives way to the next, and the same for columns.
    row_ends: Floats
    column_ends: Floats

    @property
    def found(self) -> bool:
        return bool(self.cells.any())

    def inside(self, rows: slice, columns: slice) -> Bools:
        down, across = _cells(self.row_ends, rows), _cells(self.column_ends, columns)
        needed, repeats = np.unique(down, return_inverse=True)
        return self.cells[needed].take(across, axis=1)[repeats]


_outlines: Kept[Outline] = Kept(256)


def outline_of(image: Image, frame: int, progress: Progress) -> Outline:
    """It is that of the image's default channel, so that every channel is measured in the same region."""

    def make() -> Outline:
        step = step_for(image, CELLS)
        grid = Grid.over(image, step, CELL_SIDE if step >= CELL_SIDE else 1)
        (sample,) = take(image, channels_of(image)[0], frame, [grid], (), progress)
        rows, columns = grid.rows.mean(axis=1), grid.columns.mean(axis=1)
        return Outline(
            find_specimen(sample.means), (rows[1:] + rows[:-1]) / 2, (columns[1:] + columns[:-1]) / 2
        )

    return _outlines.get(image, frame, make)


def find_specimen(values: Floats) -> Bools:
    """The cells inside the outline: none if there is no specimen. NaN is outside."""
    known = np.isfinite(values)
    if not known.any():
        return known
    solid = values > split(values[known], STRAYS).cut
    return _body(solid) if solid.any() else solid


def _body(solid: Bools) -> Bools:
    ndimage = _ndimage()
    radius = math.sqrt(solid.sum() / math.pi)
    border = math.ceil(BRIDGE * radius) + 1
    grown = ndimage.distance_transform_edt(~np.pad(solid, border)) <= BRIDGE * radius
    closed = ndimage.distance_transform_edt(ndimage.binary_fill_holes(grown)) > BRIDGE * radius
    return np.asarray(closed[border:-border, border:-border])


def _cells(ends: Floats, pixels: slice) -> Ints:
    return ends.searchsorted(np.arange(pixels.start, pixels.stop, pixels.step))


def _ndimage() -> Any:
    with importing:
        from scipy import ndimage
    return ndimage
