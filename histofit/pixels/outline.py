"""Finds the outline of a specimen in a frame, on a reduced copy of it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from histofit.arrays import Array, Bools, Floats, Ints
from histofit.formats import Image
from histofit.machine import importing
from histofit.pixels.channels import channels_of
from histofit.pixels.kept import Kept
from histofit.pixels.margin import margin, margin_value
from histofit.pixels.sampling import Grid, step_for, take
from histofit.pixels.split import split
from histofit.progress import Progress

#: The reduced copy has about this many cells, each the mean of a patch of `CELL_SIDE` pixels.
CELLS, CELL_SIDE = 120_000, 2
#: Bright minerals up to the first share of the frame do not draw the cut between specimen and air.
#: The second is tried for a specimen that is smaller than that itself.
STRAYS = (0.02, 0.002)
#: Mouths of pores are bridged by a disc whose radius is this share of the specimen's.
BRIDGE = 0.2
#: What is thinner than a disc with this share of the specimen's radius is no part of it.
SLIVER = 0.1
#: Solid patches of fewer cells than this are noise.
SPECK = 6
#: A specimen holds this share of all that is solid. Scattered cells or pores do not.
DOMINANT = 0.45
#: Its level changes by this share of its contrast within `EDGE` cells of its outline. Vignetting does not.
SHARP, EDGE = 0.25, 3
#: The most layers that are peeled: padding, air, a sleeve and a gap.
LAYERS = 4


class Demands(NamedTuple):
    """What makes a body a specimen within its surroundings. The shares are the least allowed."""

    #: Of their area, that it takes.
    area: float
    #: Of their rim, that it leaves free.
    free: float
    #: How many cells deep that rim is. In a frame, it is more than the mouth of a pore.
    depth: int
    #: Of its own rim, that is solid and not bridged.
    drawn: float


#: A bright body in the frame may be a foam, and may run off the frame's edges.
BRIGHT = Demands(area=0.005, free=0.25, depth=16, drawn=0.0)
#: A dark one must not be the pores of a specimen that fills the frame.
DARK = Demands(area=0.005, free=0.75, depth=4, drawn=0.6)
#: One inside another must not be its grain or its pore.
NESTED = Demands(area=0.3, free=0.75, depth=1, drawn=0.6)


@dataclass(frozen=True, eq=False)
class Outline:
    #: Whether each cell is inside, eight to a byte along the rows.
    cells: Array
    #: The row at which each row of cells gives way to the next, and the same for columns.
    row_ends: Floats
    column_ends: Floats

    @property
    def found(self) -> bool:
        return bool(self.cells.any())

    def inside(self, rows: slice, columns: slice) -> Bools:
        down, across = _cells(self.row_ends, rows), _cells(self.column_ends, columns)
        needed, repeats = np.unique(down, return_inverse=True)
        return np.unpackbits(self.cells[needed], axis=1).view(bool).take(across, axis=1)[repeats]


#: Room for a long stack, at 20 kB a frame.
_outlines: Kept[Outline] = Kept(2048)


def outline_of(image: Image, frame: int, progress: Progress) -> Outline:
    """It is that of the image's default channel, so that every channel is measured in the same region."""

    def make() -> Outline:
        step = step_for(image, CELLS)
        grid = Grid.over(image, step, CELL_SIDE if step >= CELL_SIDE else 1)
        (sample,) = take(image, channels_of(image)[0], frame, [grid], (), progress)
        rows, columns = grid.rows.mean(axis=1), grid.columns.mean(axis=1)
        return Outline(
            np.packbits(find_specimen(sample.means), axis=1),
            (rows[1:] + rows[:-1]) / 2,
            (columns[1:] + columns[:-1]) / 2,
        )

    return _outlines.get(image, frame, make)


def find_specimen(values: Floats) -> Bools:
    """The cells inside the outline: none if there is no specimen. Layers are peeled from the outside in."""
    known = np.isfinite(values)
    if not known.any():
        return known
    smooth = _ndimage().gaussian_filter(np.where(known, values, values[known].min()), 0.8)
    fields = [np.ones_like(known)]
    # A reconstruction circle is the true frame, however far its padding lies from the level of air.
    if (padding := margin_value(values)) is not None:
        circle = ~margin(values, padding)
        if min(circle.any(axis=0).mean(), circle.any(axis=1).mean()) > 0.95:
            fields.insert(0, _ndimage().binary_erosion(circle, iterations=EDGE, border_value=1))
    found = (_body_in(field, smooth, strays, BRIGHT, DARK) for field in fields for strays in STRAYS)
    if (body := next((body for body in found if body is not None), None)) is None:
        return np.zeros_like(known)
    for _ in range(LAYERS - 1):
        # The outermost cells are a mixture, and of neither class.
        area = _ndimage().binary_erosion(body, iterations=EDGE - 1)
        if (inner := _body_in(area, smooth, STRAYS[0], NESTED, NESTED)) is None:
            break
        body = inner
    return body


def _body_in(area: Bools, values: Floats, strays: float, bright: Demands, dark: Demands) -> Bools | None:
    """The body that is brighter than its surroundings in `area`, or else the one that is darker."""
    if not area.any() or not (parts := split(values[area], strays=strays)).cuts:
        return None
    ndimage, upper = _ndimage(), values > parts.cuts[0]
    for sign, solid, demands in (1, area & upper, bright), (-1, area & ~upper, dark):
        if 1 - solid[_rim(area)].mean() < demands.free:
            continue
        body = _enclosed(solid) & area
        within = solid & body & ndimage.binary_dilation(area & ~body, iterations=EDGE)
        beyond = area & ~body & ndimage.binary_dilation(within, iterations=EDGE)
        if (
            within.any()
            and body.sum() >= demands.area * area.sum()
            and 1 - body[_rim(area, demands.depth)].mean() >= demands.free
            and solid[_rim(body)].mean() >= demands.drawn
            and solid[body].sum() >= DOMINANT * solid.sum()
            and sign * (values[within].mean() - values[beyond].mean()) >= SHARP * parts.gap
        ):
            return body
    return None


def _enclosed(solid: Bools) -> Bools:
    """The largest body that the solid cells make, with its pores."""
    ndimage = _ndimage()
    patches, _ = ndimage.label(solid)
    solid = solid & (np.bincount(patches.ravel()) >= SPECK)[patches]
    if not solid.any():
        return np.zeros(solid.shape, bool)
    bridge = BRIDGE * _radius(ndimage.binary_fill_holes(solid))
    border = math.ceil(bridge) + 2
    filled = ndimage.binary_fill_holes(_grown(np.pad(solid, border), bridge))
    closed = ~_grown(~filled, bridge)
    sliver = SLIVER * _radius(closed)
    bodies, count = ndimage.label(~_grown(~closed, sliver))
    if not count:
        return np.zeros(solid.shape, bool)
    # Growing back by more than was taken off keeps square corners.
    body = closed & _grown(bodies == np.bincount(bodies.ravel())[1:].argmax() + 1, 1.5 * sliver)
    return np.asarray(body[border:-border, border:-border])


def _grown(cells: Bools, radius: float) -> Bools:
    return np.asarray(_ndimage().distance_transform_edt(~cells) <= radius)


def _rim(cells: Bools, depth: int = 1) -> Bools:
    return np.asarray(cells & ~_ndimage().binary_erosion(cells, iterations=depth))


def _radius(cells: Bools) -> float:
    """Of a disc of the same area."""
    return math.sqrt(np.count_nonzero(cells) / math.pi)


def _cells(ends: Floats, pixels: slice) -> Ints:
    return ends.searchsorted(np.arange(pixels.start, pixels.stop, pixels.step))


def _ndimage() -> Any:
    with importing:
        from scipy import ndimage
    return ndimage
