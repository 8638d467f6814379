"""BMP, GIF and WebP, and EXIF for the other formats.

Pillow's format classes are called directly: `PIL.Image.open` would try formats that run other programs.
"""

import threading
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image

from histofit.arrays import Array
from histofit.formats.raster import Raster
from histofit.formats.samples import picture

_ORIENTATION = 274
_GRAY_MODES = ("1", "L")
_changing_limit = threading.Lock()


def describe(path: Path, name: str) -> Raster:
    def decode() -> Array:
        with path.open("rb") as file, _open(file, name) as image:
            return to_array(image)

    with path.open("rb") as file, _open(file, name) as header:
        return picture(
            decode,
            format=name,
            height=header.height,
            width=header.width,
            samples=(1 if header.mode in _GRAY_MODES else 3) + header.has_transparency_data,
            orientation=orientation(header),
        )


def to_array(image: PIL.Image.Image) -> Array:
    """Gray or RGB, with alpha if the picture has any transparency."""
    image.load()  # Only now is a GIF's mode final.
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in _GRAY_MODES else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def orientation(header: PIL.Image.Image) -> int:
    try:
        # The base method, because PNG's own decodes the picture to look for EXIF behind it.
        value = int(PIL.Image.Image.getexif(header).get(_ORIENTATION, 1))
    except Exception:  # Broken metadata does not harm the pixels.
        return 1
    return value if 1 <= value <= 8 else 1


def _open(file: BinaryIO, name: str) -> PIL.Image.Image:
    if name == "BMP":
        from PIL.BmpImagePlugin import BmpImageFile

        return BmpImageFile(file)
    if name == "GIF":
        from PIL.GifImagePlugin import GifImageFile

        return GifImageFile(file)
    from PIL.WebPImagePlugin import WebPImageFile

    # Pillow's limit would refuse 200 megapixels, and the format itself allows only 268.
    with _changing_limit:
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            return WebPImageFile(file)
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit
