"""JPEG 2000, boxed (.jp2) or as a bare codestream (.j2k), at its own depth and sign."""

import mmap
import struct
from pathlib import Path

import imagecodecs
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from histofit.arrays import Array
from histofit.formats.guard import damaged
from histofit.formats.pillow import to_array
from histofit.formats.raster import Raster
from histofit.formats.samples import picture

_START = b"\xff\x4f\xff\x51"
# No decoder tells the depth and sign without decoding, but they are at a fixed place after the start.
# First come x and y of the far corner, the near corner, a tile's size and the first tile, then a count.
_SIZE = struct.Struct(">8s8IH")
_SIGNED = 0x80
# The colour box, with an ICC profile or naming CMYK.
_PROFILE, _CMYK = b"colr\x02", b"colr\x01\0\0\0\0\0\x0c"


def describe(path: Path) -> Raster:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(_START)
        if start < 0:
            raise damaged("it holds no JPEG 2000 codestream")
        marker, *grid, samples = _SIZE.unpack_from(content, start)
        # Each component has three bytes: its depth and sign, and its step across and down.
        components = content[start + _SIZE.size : start + _SIZE.size + 3 * samples]
        boxes = content[:start]
    depths = {(code & ~_SIGNED) + 1 for code in components[::3]}
    steps = set(zip(components[1::3], components[2::3], strict=True))
    # imagecodecs refuses most components that are not alike. Pillow takes them, but gives 8 bits.
    uneven = (len(steps) > 1 or len(depths) > 1) and max(depths) <= 8
    coarse = (1, 1) not in steps
    if coarse:
        grid = _in_samples(grid, steps)
    palette = b"pclr" in boxes
    bits = 8 if uneven or palette else max(depths)
    signed = components[0] & _SIGNED and not uneven

    def decode() -> Array:
        if uneven and not coarse:
            with path.open("rb") as file, Jpeg2KImageFile(file) as image:
                return to_array(image)
        stream = path.read_bytes()
        if coarse:
            unit_steps = b"".join(bytes([code, 1, 1]) for code in components[::3])
            size = _SIZE.pack(marker, *grid, samples) + unit_steps
            stream = size + stream[start + len(size) :]
        elif _PROFILE in boxes and not palette:
            stream = stream[start:]  # Without its boxes, there is no profile for the decoder to apply.
        return imagecodecs.jpeg2k_decode(stream, planar=False)

    return picture(
        decode,
        format="JPEG 2000",
        height=grid[1] - grid[3],
        width=grid[0] - grid[2],
        samples=3 if palette else samples,
        bits=bits,
        dtype=f"{'i' if signed else 'u'}{1 if bits <= 8 else 2 if bits <= 16 else 4}",
        ink=_CMYK in boxes and samples == 4 and not uneven,
    )


def _in_samples(grid: list[int], steps: set[tuple[int, int]]) -> list[int]:
    """The grid of a picture whose components all skip points alike, restated so that none is skipped.

    imagecodecs refuses such a picture as it is stored.
    """
    step = min(steps)
    split = any(
        grid[4 + axis] + grid[6 + axis] < grid[axis] and grid[4 + axis] % step[axis] for axis in (0, 1)
    )
    if len(steps) > 1 or split:
        raise NotImplementedError("JPEG 2000 with uneven subsampling")
    return [-(-length // step[index % 2]) for index, length in enumerate(grid)]
