"""TIFF files that must be refused, though tifffile would give some pixels for them."""

import struct
from pathlib import Path

from tifffile import PHOTOMETRIC, TiffFile, TiffFileError, TiffPage, TiffTag

from histofit.formats.guard import damaged, unsupported
from histofit.formats.known import CAMERA_RAW, RAW_SUFFIXES

_MAKE, _DNG_VERSION = 271, 50706
_RAW_COMPRESSIONS = {32767, 32769, 32770, 34713, 65535}  # Sony, Epson, Samsung, Nikon, Pentax
#: Tags without which pixels are misread: depth, description, strips, palette, tiles, tables, no data.
_ESSENTIAL = {258, 270, 273, 279, 320, 324, 325, 330, 338, 339, 347, 532, 42113}


def refuse_camera_raw(tif: TiffFile, path: Path) -> None:
    """Many raw formats are a TIFF whose first page is a preview."""
    first = tif.pages.first
    named_raw = path.suffix.lower() in RAW_SUFFIXES and (_MAKE in first.tags or first.is_reduced)
    if named_raw or _DNG_VERSION in first.tags or any(map(is_sensor_data, [first, *subpages(first)])):
        raise unsupported(CAMERA_RAW)


def is_sensor_data(page: TiffPage) -> bool:
    return (
        page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW) or page.compression in _RAW_COMPRESSIONS
    )


def subpages(page: TiffPage) -> list[TiffPage]:
    return [child.aspage() for child in page.pages or ()]


def require_all_pages(tif: TiffFile) -> None:
    """tifffile stops at a page that is out of reach, and skips a tag that is, with only a log line."""
    first, last = tif.pages.first, tif.pages[-1].aspage()
    for page in (first, last):
        following = _require_tags(tif, page)
    # A chain that loops has lost nothing, and ScanImage does not close its own.
    if following and following != first.offset and following != last.offset and not tif.is_scanimage:
        raise damaged(f"it ends after page {len(tif.pages)}, and there should be more")


def _require_tags(tif: TiffFile, page: TiffPage) -> int:
    """Check that a page's essential tags are in the file, and give the offset of the next page."""
    file, form = tif.filehandle, tif.tiff
    file.seek(page.offset)
    (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    first = page.offset + form.tagnosize
    end = first + count * form.tagsize
    for offset in range(first, end, form.tagsize) if len(page.tags) < count else ():
        try:
            tag = TiffTag.fromfile(tif, offset=offset, validate=False)
            lost = tag.code in _ESSENTIAL and tag.valueoffset + tag.valuebytecount > file.size
        except (TiffFileError, KeyError):  # An unknown type: the standard says to skip the tag.
            continue
        if lost:
            raise damaged(f"its {tag.name} lies past the end of the file")
    file.seek(end)
    return int(struct.unpack(form.offsetformat, file.read(form.offsetsize).ljust(form.offsetsize, b"\0"))[0])
