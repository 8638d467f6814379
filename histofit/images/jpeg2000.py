"""JPEG 2000, boxed (.jp2) or as a bare codestream (.j2k), at its own depth and sign."""

import mmap
import struct
from pathlib import Path

import imagecodecs
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from histofit.arrays import Array
from histofit.images.guard import damaged
from histofit.images.pillow import to_array
from histofit.images.raster import Raster
from histofit.images.samples import picture

_START = b"\xff\x4f\xff\x51"
# No decoder tells the depth and sign without decoding. They are at a fixed place after the start.
_SIZE = struct.Struct(">8x4I16xH")
_SIGNED = 0x80
# The colour box, with an ICC profile or naming CMYK.
_PROFILE, _CMYK = b"colr\x02", b"colr\x01\0\0\0\0\0\x0c"


def describe(path: Path) -> Raster:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(_START)
        if start < 0:
            raise damaged("it holds no JPEG 2000 codestream")
        right, bottom, left, top, samples = _SIZE.unpack_from(content, start)
        # Each component has three bytes: its depth and sign, and its step across and down.
        components = content[start + _SIZE.size : start + _SIZE.size + 3 * samples]
        boxes = content[:start]
    depths = {(code & ~_SIGNED) + 1 for code in components[::3]}
    subsampled = set(components[1::3] + components[2::3]) != {1}
    # imagecodecs refuses most components that are not alike. Pillow takes them, but gives 8 bits.
    uneven = samples > 1 and (subsampled or len(depths) > 1) and max(depths) <= 8
    palette = b"pclr" in boxes
    bits = 8 if uneven or palette else max(depths)
    signed = components[0] & _SIGNED and not uneven

    def decode() -> Array:
        if uneven:
            with path.open("rb") as file, Jpeg2KImageFile(file) as image:
                return to_array(image)
        # Without its boxes, a stream has no profile for the decoder to apply.
        skip = start if _PROFILE in boxes and not palette else 0
        return imagecodecs.jpeg2k_decode(path.read_bytes()[skip:], planar=False)

    return picture(
        decode,
        format="JPEG 2000",
        height=bottom - top,
        width=right - left,
        samples=3 if palette else samples,
        bits=bits,
        dtype=f"{'i' if signed else 'u'}{1 if bits <= 8 else 2 if bits <= 16 else 4}",
        ink=_CMYK in boxes and samples == 4 and not uneven,
    )
