"""The one way in: any source → Image."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from histofit.arrays import Array
from histofit.errors import HistofitError
from histofit.images.image import GRAY, RGB, Block, Image


def open_image(source: str | os.PathLike[str] | Array | Image) -> Image:
    if isinstance(source, Image):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    import imagecodecs

    path = Path(source)
    try:
        return replace(_from_array(imagecodecs.imread(path)), name=path.name, path=path, files=(path,))  # type: ignore
    except Exception as error:
        raise HistofitError(f"{path.name} cannot be read: {error}") from error


def _from_array(array: Array) -> Image:
    bits = 1 if array.dtype == bool else array.itemsize * 8
    array = np.atleast_2d(array.astype(np.uint8 if bits == 1 else array.dtype.newbyteorder("="), copy=False))
    if array.ndim == 2 or (array.ndim == 3 and array.shape[-1] > 4):
        array = array[..., None]
    stack = array if array.ndim == 4 else array[None]
    frames, height, width, samples = stack.shape

    def read(frame: int, channels: tuple[int, ...]) -> Iterator[Block]:
        pixels = stack[frame]
        yield Block(0, 0, pixels[..., list(channels)], None if samples % 2 else pixels[..., -1] != 0)

    return Image(
        name="array", format="array", height=height, width=width, dtype=stack.dtype, bits=bits, read=read,
        frames=frames, channels=RGB if samples > 2 else GRAY,
    )  # fmt: skip
