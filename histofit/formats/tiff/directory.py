"""A page's directory of tags, unparsed: far quicker to read than a page, and with nothing mended."""

import struct
from typing import NamedTuple

from tifffile import TiffFile

#: tifffile takes a directory with more tags than this for damage.
_MOST_TAGS = 4096


class Directory(NamedTuple):
    offset: int
    table: bytes
    #: The offset of the next page's directory, or 0.
    following: int


def read_directory(tif: TiffFile, offset: int) -> Directory | None:
    """None if there is no room for one at this offset."""
    file, form = tif.filehandle, tif.tiff
    if offset + form.tagnosize > file.size:
        return None
    file.seek(offset)
    (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    if count > _MOST_TAGS or len(table := file.read(count * form.tagsize)) < count * form.tagsize:
        return None
    (following,) = struct.unpack(form.offsetformat, file.read(form.offsetsize).ljust(form.offsetsize, b"\0"))
    return Directory(offset, table, following)


def entries(tif: TiffFile, directory: Directory) -> list[tuple[int, int, bytes]]:
    """Each tag's code, its type, and the bytes of its count and of its value or offset."""
    return list(struct.iter_unpack(f"{tif.byteorder}HH{tif.tiff.tagsize - 4}s", directory.table))
