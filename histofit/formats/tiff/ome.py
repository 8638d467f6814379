"""The files that an OME-TIFF says it is made of."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

from tifffile import TiffFile

from histofit.formats.guard import Refusal, damaged
from histofit.formats.stamps import Stamps, stamp

_REFERENCE = re.compile(r"<(?:\w+:)?UUID\b([^>]*)>([^<]*)</(?:\w+:)?UUID>")
_FILE_NAME = re.compile(r"""FileName=(["'])(.*?)\1""")


def renamed_description(tif: TiffFile, path: Path) -> str | None:
    """For a single file that was renamed, its description without the references to the old name."""
    parts = _parts(tif, path)
    # tifffile opens the parts, and would wait for ever on a pipe.
    if any(part.exists() and not part.is_file() for part in parts.values()):
        raise Refusal("names a part that is not a regular file.")
    if len(parts) != 1 or path in parts.values():
        return None
    return _REFERENCE.sub("", tif.ome_metadata or "")


def require_parts(tif: TiffFile, path: Path) -> None:
    for part in _parts(tif, path).values():
        if not part.is_file():
            raise Refusal(f"is incomplete: its part {part.name} is missing. Put all parts in one folder.")


def require_well_formed(tif: TiffFile) -> None:
    """Without its description, the other parts would be lost, and channels taken for frames."""
    try:
        ElementTree.fromstring(tif.ome_metadata or "")
    except ElementTree.ParseError as error:
        raise damaged(f"its OME description is not valid XML ({error})") from error


def stamp_parts(tif: TiffFile, path: Path) -> Stamps:
    """By their resolved paths, as tifffile names them."""
    return {part.resolve(): stamp(part) for part in _parts(tif, path).values()}


def _parts(tif: TiffFile, path: Path) -> dict[str, Path]:
    """UUID → file."""
    references = dict.fromkeys(_REFERENCE.findall(tif.ome_metadata or ""))
    names = {uuid: _FILE_NAME.search(attributes) for attributes, uuid in references}
    return {uuid: path.parent / html.unescape(name[2]) if name else path for uuid, name in names.items()}
