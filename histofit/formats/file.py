"""One file → the reader of its format, which is imported only now."""

import stat
from dataclasses import replace
from pathlib import Path

from histofit.formats.guard import Refusal
from histofit.formats.raster import Raster
from histofit.formats.signatures import identify
from histofit.formats.stamps import stamp, unchanged
from histofit.progress import Progress, unwatched


def describe(path: Path, progress: Progress = unwatched) -> Raster:
    # Checked before opening, which would block for ever on a pipe.
    if not stat.S_ISREG(path.stat().st_mode):
        raise Refusal("is a device, pipe or socket, not a regular file. Save the image to a file first.")
    stamps = {path: stamp(path)}
    with unchanged(stamps):
        raster = _read_header(path, progress)
    return replace(raster, stamps={**stamps, **raster.stamps})


def _read_header(path: Path, progress: Progress) -> Raster:
    match name := identify(path):
        case "JPEG":
            from histofit.formats import jpeg

            return jpeg.describe(path)
        case "PNG":
            from histofit.formats import png

            return png.describe(path)
        case "TIFF":
            from histofit.formats.tiff import reader as tiff

            return tiff.describe(path, progress)
        case "Netpbm":
            from histofit.formats import netpbm

            return netpbm.describe(path)
        case "JPEG 2000":
            from histofit.formats import jpeg2000

            return jpeg2000.describe(path)
        case "AVIF" | "HEIC":
            from histofit.formats import heif

            return heif.describe_avif(path) if name == "AVIF" else heif.describe_heic(path)
        case "DICOM":
            from histofit.formats.dicom import reader as dicom

            return dicom.describe(path)
        case "FITS":
            from histofit.formats import fits

            return fits.describe(path)
        case _:
            from histofit.formats import pillow

            return pillow.describe(path, name)
