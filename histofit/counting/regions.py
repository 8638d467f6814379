"""Parts of an image. The pixel in column x and row y is in a shape if (x + ½, y + ½) is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from numbers import Real
from pathlib import Path

import numpy as np

from histofit.arrays import Array, Bools, Floats
from histofit.errors import HistofitError
from histofit.formats import Image, open_image

#: Takes rows and columns of a frame to whether each pixel there is inside.
Stencil = Callable[[slice, slice], Bools]
LARGEST_COORDINATE = 1e12


@dataclass(frozen=True)
class Shape(ABC):
    @abstractmethod
    def crossings(self, y: Floats) -> Floats:
        """For each y, the rising x at which a line there enters and leaves the shape."""

    @property
    @abstractmethod
    def corners(self) -> Floats:
        """Rows of (x, y) whose bounding box holds the shape."""

    @property
    def bounds(self) -> tuple[slice, slice]:
        """The rows and the columns that it touches."""
        (left, top), (right, bottom) = np.floor(self.corners.min(axis=0)), np.ceil(self.corners.max(axis=0))
        return slice(int(top), int(bottom)), slice(int(left), int(right))

    def inside(self, rows: slice, columns: slice) -> Bools:
        y, across = np.arange(rows.start, rows.stop, rows.step) + 0.5, range(columns.stop)[columns]
        height, width = len(y), len(across)
        x = (self.crossings(y) - 0.5 - across.start) / across.step
        flips = np.ceil(x).clip(0, width) + width * np.arange(height)[:, None]
        runs = np.diff(flips.ravel(), prepend=0, append=height * width).astype(np.intp)
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)


@dataclass(frozen=True)
class Box(Shape, ABC):
    """A shape given by its bounding box, in pixels from the top left of the upright image."""

    x: float
    y: float
    width: float
    height: float

    def __post_init__(self) -> None:
        for name, value in zip(("x", "y", "width", "height"), _coordinates(astuple(self)), strict=True):
            object.__setattr__(self, name, value)
        if self.width <= 0 or self.height <= 0:
            raise HistofitError("A region's width and height must be above 0.")

    @property
    def corners(self) -> Floats:
        return np.array([(self.x, self.y), (self.x + self.width, self.y + self.height)])


class Rectangle(Box):
    def crossings(self, y: Floats) -> Floats:
        return self.x + np.outer((y >= self.y) & (y < self.y + self.height), [0, self.width])


class Ellipse(Box):
    def crossings(self, y: Floats) -> Floats:
        v = 2 * (y - self.y).clip(0, self.height) / self.height - 1
        return np.asarray(self.x + self.width / 2 * (1 + np.outer(np.sqrt(1 - v * v), [-1, 1])))


@dataclass(frozen=True)
class Polygon(Shape):
    """Corners as (x, y). Where it crosses itself, the even–odd rule decides."""

    points: Sequence[Sequence[float]]

    def __post_init__(self) -> None:
        if len(self.points) < 3 or any(np.shape(point) != (2,) for point in self.points):
            raise HistofitError("A polygon needs at least three corners, each as (x, y).")
        object.__setattr__(self, "points", tuple(map(_coordinates, self.points)))

    @property
    def corners(self) -> Floats:
        return np.array(self.points)

    def crossings(self, y: Floats) -> Floats:
        x0, y0 = self.corners.T
        x1, y1 = np.roll(x0, 1), np.roll(y0, 1)
        crossed = (y0 <= y[:, None]) != (y1 <= y[:, None])
        x = x0 + (y[:, None] - y0) * (x1 - x0) / np.where(y0 == y1, 1, y1 - y0)
        # Each line crosses an even number of sides; the other sides pair up past the right edge.
        return np.sort(np.where(crossed, x, math.inf), axis=1)[:, : len(x0) // 2 * 2]


@dataclass(frozen=True, eq=False)
class Mask:
    """The pixels that are not 0 in an array or an image file, of one frame or of as many as the image."""

    source: Path | Array
    #: When the file was last written, so that an edited mask is another mask.
    _saved: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.source, str | Path):
            object.__setattr__(self, "source", path := Path(self.source).absolute())
            with suppress(OSError):  # Reading it reports that.
                object.__setattr__(self, "_saved", path.stat().st_mtime_ns)
        elif np.ndim(self.source) in (2, 3) and np.asarray(self.source).dtype.kind in "biuf":
            object.__setattr__(self, "source", np.asarray(self.source) != 0)
        else:
            raise HistofitError("A region must be a shape, a mask file, or a 2-D or 3-D boolean array.")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Mask)
            and self._saved == other._saved
            and np.array_equal(np.asarray(self.source), np.asarray(other.source))
        )

    def __hash__(self) -> int:
        return hash(self.source if isinstance(self.source, Path) else self.source.shape)

    def frames(self, image: Image) -> Callable[[int], Stencil]:
        """A stencil for each frame of `image`, read when it is asked for."""
        source = self.source
        mask = open_image(source if isinstance(source, Path) else source.reshape(-1, *source.shape[-2:], 1))
        if (mask.width, mask.height) != (image.width, image.height) or mask.frames not in (1, image.frames):
            raise HistofitError(f"The mask is {_size(mask)}, but {image.name} is {_size(image)}.")
        if mask.frames > 1:
            return lambda frame: _read_mask(mask, frame)
        only = _read_mask(mask, 0)
        return lambda _: only


Region = Shape | Mask
SHAPES: dict[str, Callable[..., Shape]] = {"rectangle": Rectangle, "ellipse": Ellipse, "polygon": Polygon}


def mask_files(region: Region | None) -> tuple[Path, ...]:
    return (region.source,) if isinstance(region, Mask) and isinstance(region.source, Path) else ()


def stencils(region: Region, image: Image) -> Callable[[int], Stencil]:
    return region.frames(image) if isinstance(region, Mask) else lambda _: region.inside


def _read_mask(mask: Image, frame: int) -> Stencil:
    inside = np.zeros((mask.height, mask.width), bool)
    for block in mask.read(frame, tuple(range(len(mask.channels)))):
        height, width, _ = block.values.shape
        found = ((block.values != 0) & (block.values == block.values)).any(axis=2)
        inside[block.top : block.top + height, block.left : block.left + width] = (
            found if block.opaque is None else found & block.opaque
        )
    return lambda rows, columns: inside[rows, columns]


def _size(image: Image) -> str:
    return f"{image.width}×{image.height}" + (f" with {image.frames} frames" if image.frames > 1 else "")


def _coordinates(numbers: Sequence[object]) -> tuple[float, ...]:
    found = tuple(float(n) for n in numbers if isinstance(n, Real))
    if len(found) < len(numbers) or not all(abs(n) < LARGEST_COORDINATE for n in found):
        raise HistofitError(f"A region's coordinates must be numbers of pixels, not {tuple(numbers)}.")
    return found
