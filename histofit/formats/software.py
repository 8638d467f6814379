"""Whether histofit wrote a picture, by its Software tag.

The tag is found without a decoder, which would make listing thousands of slices take seconds.
"""

import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

from histofit.version import SOFTWARE

_PNG = b"\x89PNG\r\n\x1a\n"
_PNG_CHECKSUM_SIZE = 4
_TIFF_SOFTWARE = 305
#: A TIFF's first bytes → the layouts of its header, of a page's number of tags, and of one tag.
_TIFF_LAYOUTS = {
    b"II*\0": ("<4xI", "<H", "<HHII"),
    b"MM\0*": (">4xI", ">H", ">HHII"),
    b"II+\0": ("<8xQ", "<Q", "<HHQQ"),
    b"MM\0+": (">8xQ", ">Q", ">HHQQ"),
}


def written_by_histofit(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a PNG or TIFF that histofit exported. False if it cannot be read."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            start = file.read(len(_PNG))
            if start == _PNG:
                return _png_is_marked(file)
            return start[:4] in _TIFF_LAYOUTS and _tiff_is_marked(file, *_TIFF_LAYOUTS[start[:4]])
    except (OSError, ValueError, struct.error):
        return False


def _png_is_marked(file: BinaryIO) -> bool:
    mark = b"Software\0" + SOFTWARE.encode()
    while True:
        length, kind = _unpack(file, ">I4s")
        following = file.tell() + length + _PNG_CHECKSUM_SIZE
        if kind == b"tEXt" and length == len(mark) and file.read(length) == mark:
            return True
        if kind == b"IDAT" or not kind.isalpha():  # histofit writes the tag ahead of the pixels.
            return False
        file.seek(following)


def _tiff_is_marked(file: BinaryIO, header: str, count: str, tag: str) -> bool:
    mark = SOFTWARE.encode() + b"\0"
    file.seek(0)
    file.seek(*_unpack(file, header))
    for _ in range(*_unpack(file, count)):
        code, _, length, offset = _unpack(file, tag)
        if code == _TIFF_SOFTWARE:
            file.seek(offset)
            return length == len(mark) and file.read(len(mark)) == mark
    return False


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
