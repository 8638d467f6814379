"""Regions: a shape, or a mask."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from histofit.arrays import Bools
from histofit.errors import HistofitError
from histofit.formats import Image, open_image
from histofit.paths import absolute
from histofit.pixels.pieces import strips
from histofit.pixels.shapes import Shape

#: Takes rows and columns of a frame to whether each pixel there is inside.
Stencil = Callable[[slice, slice], Bools]


@dataclass(frozen=True)
class Bits:
    """A boolean array of one frame or several, eight pixels to a byte."""

    shape: tuple[int, ...]
    packed: bytes = field(repr=False)

    def __post_init__(self) -> None:
        sound = len(self.shape) in (2, 3) and all(isinstance(n, int) and n > 0 for n in self.shape)
        if not sound or 8 * len(self.packed) < math.prod(self.shape):
            raise HistofitError("A mask must have pixels, in 2 or 3 dimensions.")

    def stencil(self, frame: int) -> Stencil:
        height, width = self.shape[-2:]

        def unpack(top: int, count: int) -> Bools:
            byte, bit = divmod((frame * height + top) * width, 8)
            bits = np.unpackbits(np.frombuffer(self.packed, np.uint8, offset=byte), count=bit + count * width)
            return bits[bit:].reshape(count, width).view(bool)

        def inside(rows: slice, columns: slice) -> Bools:
            down = range(height)[rows]
            if down.step == 1 or not down:
                return unpack(down.start, len(down))[:, columns]
            return np.array([unpack(row, 1)[0, columns].copy() for row in down])

        return inside


@dataclass(frozen=True, init=False)
class Mask:
    """The region where another image is not 0.

    Args:
        source: An image file or an array, of the image's size, with one frame or as many as the image.

    >>> histogram(sample_path(), region=Mask(np.eye(640))).pixels
    640
    """

    source: Path | Bits
    #: When the file was last written, so that an edited mask is another mask.
    saved: int = field(default=0, repr=False)

    def __init__(self, source: str | os.PathLike[str] | ArrayLike | Bits) -> None:
        if isinstance(source, str | os.PathLike):
            source = absolute(source)
            with suppress(OSError):  # Reading it reports that.
                object.__setattr__(self, "saved", source.stat().st_mtime_ns)
        elif not isinstance(source, Bits):
            array = np.asarray(source)
            if array.ndim not in (2, 3) or array.dtype.kind not in "biuf":
                raise HistofitError("A region must be a shape, a mask file, or a 2-D or 3-D boolean array.")
            source = Bits(array.shape, np.packbits(array.astype(bool, copy=False)).tobytes())
        object.__setattr__(self, "source", source)

    def stencils(self, image: Image) -> Callable[[int], Stencil]:
        """A stencil for each frame of `image`, read when it is asked for."""
        source = self.source
        if isinstance(source, Bits):
            shape = (1, *source.shape)[-3:]
        else:
            shape = _opened(self).frames, _opened(self).height, _opened(self).width
        own = image.frames, image.height, image.width
        if shape[1:] != own[1:] or shape[0] not in (1, image.frames):
            raise HistofitError(f"The mask is {_size(*shape)}, but {image.name} is {_size(*own)}.")
        if isinstance(source, Bits):
            return lambda frame: source.stencil(frame % shape[0])
        return lambda frame: _read(self, frame % shape[0]).stencil(0)


Region = Shape | Mask


def mask_files(region: Region | None) -> tuple[Path, ...]:
    return (region.source,) if isinstance(region, Mask) and isinstance(region.source, Path) else ()


def stencils(region: Region, image: Image) -> Callable[[int], Stencil]:
    return region.stencils(image) if isinstance(region, Mask) else lambda _: region.inside


# A profile asks for the same mask once for each frame.
@lru_cache(maxsize=1)
def _opened(mask: Mask) -> Image:
    return open_image(mask_files(mask)[0])


@lru_cache(maxsize=1)
def _read(mask: Mask, frame: int) -> Bits:
    image = _opened(mask)

    def parts() -> Iterator[tuple[int, int, Bools]]:
        for block in image.read(frame, tuple(range(len(image.channels)))):
            found = ((block.values != 0) & (block.values == block.values)).any(axis=2)
            yield block.top, block.left, found if block.opaque is None else found & block.opaque

    shape = image.height, image.width
    return Bits(shape, b"".join(np.packbits(strip).tobytes() for strip in strips(parts(), *shape)))


def _size(frames: int, height: int, width: int) -> str:
    return f"{width}×{height}" + (f" with {frames} frames" if frames > 1 else "")
