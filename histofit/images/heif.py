"""HEIC and AVIF, which share a container: the primary picture, at 8, 10 or 12 bits."""

from pathlib import Path
from typing import Any

import numpy as np
import pi_heif

from histofit.arrays import Array
from histofit.images.pillow import orientation
from histofit.images.raster import Raster
from histofit.images.samples import picture


def describe_heic(path: Path) -> Raster:
    """libheif turns and crops the picture itself."""

    def decode() -> Array:
        container = _open(path)
        # A copy, because the decoder's buffer is freed with the container.
        return np.array(container[container.primary_index])

    header = _open(path)
    width, height = header.size
    return picture(
        decode,
        format="HEIC",
        height=height,
        width=width,
        samples=(3 if header.mode.startswith("RGB") else 1) + header.has_alpha,
        bits=header.info["bit_depth"],
    )


def describe_avif(path: Path) -> Raster:
    """Pillow knows the size and the turn, libheif the depth, and only imagecodecs keeps that depth."""
    import imagecodecs
    from PIL.AvifImagePlugin import AvifImageFile

    def decode() -> Array:
        return imagecodecs.avif_decode(path.read_bytes(), index=0)

    with path.open("rb") as file, AvifImageFile(file) as header:
        try:
            bits = _open(path).info["bit_depth"]
        except Exception:  # libheif is the stricter, and does not describe a bare sequence.
            deepest = decode()
            bits = 8 if deepest.itemsize == 1 else 10 if deepest.max() < 1024 else 12
        return picture(
            decode,
            format="AVIF",
            height=header.height,
            width=header.width,
            samples=len(header.getbands()),
            bits=bits,
            orientation=orientation(header),
        )


def _open(path: Path) -> Any:
    return pi_heif.open_heif(path.read_bytes(), convert_hdr_to_8bit=False, hdr_to_16bit=False)
