"""PNG of any depth. An animation gives the picture that a still viewer shows."""

import struct
from pathlib import Path

import imagecodecs
from PIL.PngImagePlugin import PngImageFile

from histofit.arrays import Array
from histofit.formats.guard import damaged
from histofit.formats.pillow import orientation
from histofit.formats.raster import Raster
from histofit.formats.samples import picture

_GRAY, _PALETTE = 0, 3
_SAMPLES = {_GRAY: 1, 2: 3, _PALETTE: 3, 4: 2, 6: 4}
# Pillow does not tell the depth, and rejects files for the sake of their text chunks.
_HEADER = struct.Struct(">12x4sIIBB")


def describe(path: Path) -> Raster:
    with path.open("rb") as file:
        chunk, width, height, depth, kind = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
    if chunk != b"IHDR" or kind not in _SAMPLES or depth not in (1, 2, 4, 8, 16):
        raise damaged("its PNG header is not valid")

    def decode() -> Array:
        samples = imagecodecs.png_decode(path.read_bytes())
        if kind == _GRAY and depth < 8:
            samples >>= 8 - depth  # libpng stretches to 8 bits by repeating the stored ones.
        return samples

    return picture(
        decode,
        format="PNG",
        height=height,
        width=width,
        samples=_SAMPLES[kind],
        bits=8 if kind == _PALETTE else depth,
        orientation=_orientation(path),
    )


def _orientation(path: Path) -> int:
    try:
        with path.open("rb") as file, PngImageFile(file) as header:
            return orientation(header)
    except (OSError, SyntaxError, ValueError):  # Whether the pixels are sound is for libpng to say.
        return 1
