"""PBM, PGM, PPM, PAM and PFM, with their values as stored whatever the declared maximum."""

from dataclasses import replace
from pathlib import Path

from netpbmfile import NetpbmFile

from histofit.arrays import Array
from histofit.formats.raster import Fetch, Pixels, Raster, Window
from histofit.formats.rows import read_rows, require_length
from histofit.formats.samples import WHITE_IS_ZERO, channel_names, ink_to_rgb, picture, split_alpha

_PLAIN_ROWS = ("P5", "P6", "P7", "Pf", "PF", "PF4")
#: As an EXIF orientation. PFM stores its last row first.
_BOTTOM_UP = 4


def describe(path: Path) -> Raster:
    with path.open("rb") as file:
        header = NetpbmFile(file)
    if header.magicnumber not in _PLAIN_ROWS:
        return _decoded_whole(path, header)
    row_shape = (header.width, header.depth)
    require_length(
        path, header.dataoffset + header.height * header.width * header.depth * header.dtype.itemsize
    )
    floating = header.dtype.kind == "f"
    bits = 32 if floating else header.maxval.bit_length()

    def fetch(window: Window, chosen: tuple[int, ...]) -> Pixels:
        with path.open("rb") as file:
            rows = read_rows(file, header.dataoffset, window[0], row_shape, header.dtype)
        samples = rows[:, window[1]]
        return split_alpha(ink_to_rgb(samples, bits) if header.tupltype == "CMYK" else samples, chosen)

    def open_frame(frame: int) -> Fetch:
        return fetch

    return Raster(
        format="Netpbm",
        height=header.height,
        width=header.width,
        dtype=header.dtype,
        bits=bits,
        open_frame=open_frame,
        channels=channel_names(header.depth),
        orientation=_BOTTOM_UP if floating else 1,
    )


def _decoded_whole(path: Path, header: NetpbmFile) -> Raster:
    def decode() -> Array:
        with path.open("rb") as file:
            return NetpbmFile(file).asarray().reshape(-1, header.height, header.width, header.depth)[0, ...]

    raster = picture(
        decode,
        format="Netpbm",
        height=header.height,
        width=header.width,
        samples=header.depth,
        bits=header.maxval.bit_length(),
    )
    return replace(raster, notes=(WHITE_IS_ZERO,)) if header.magicnumber in ("P1", "P4") else raster
