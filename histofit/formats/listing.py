"""Which files of a folder are images."""

import errno
import os
import re
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from histofit.formats.guard import Refusal, reading
from histofit.formats.known import OTHER_SUFFIXES, SUFFIXES
from histofit.formats.signatures import identify
from histofit.formats.software import written_by_histofit
from histofit.progress import Progress, unwatched

#: Notes, tables, and the overviews, masks and thumbnails that other programs keep beside an image.
_SIDECARS = (".txt", ".csv", ".tsv", ".json", ".xml", ".md", ".log", ".ini", ".db", ".ovr", ".msk", ".thm")


class Kind(Enum):
    IMAGE = auto()
    #: A mask or figure that histofit wrote.
    EXPORT = auto()
    #: Neither its name nor its content tells.
    UNKNOWN = auto()
    OTHER = auto()


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in a folder, with 2 before 10, but for those that histofit wrote.

    A file that is only named like an image is kept, so that it is reported.
    """
    with reading(os.fspath(folder)):
        return _of_kind(_classify(Path(folder), {}, unwatched), Kind.IMAGE)


def slice_files(folder: Path, known: Mapping[Path, Kind], progress: Progress = unwatched) -> dict[Path, Kind]:
    """A folder's images in order or, if it has none, the pictures that histofit wrote.

    Files whose kind is `known` are not looked at again.
    """
    kinds = _classify(folder, known, progress)
    paths = _of_kind(kinds, Kind.IMAGE) or _of_kind(kinds, Kind.EXPORT)
    return {path: kinds[path] for path in paths}


def _classify(folder: Path, known: Mapping[Path, Kind], progress: Progress) -> dict[Path, Kind]:
    paths, kinds = list(folder.iterdir()), {}
    if not os.access(folder, os.X_OK):  # Newer Pythons would take its entries for neither files nor folders.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
    for number, path in enumerate(paths):
        progress(number / len(paths))
        kinds[path] = known.get(path) or _kind(path)
    # A slice with no suffix, once it is emptied or cut short, is known only by the names of the others.
    patterns = {_name_pattern(path) for path in paths if kinds[path] is Kind.IMAGE}
    for path in paths:
        if kinds[path] is Kind.UNKNOWN and _name_pattern(path) in patterns:
            kinds[path] = Kind.IMAGE
    return kinds


def _name_pattern(path: Path) -> tuple[str, ...]:
    """What is left of a name without its numbers, which may be hexadecimal or a DICOM UID."""
    return tuple(re.split(r"[a-f]*\d[\da-f]*(?:\.\d+)*", path.name.lower()))


def _kind(path: Path) -> Kind:
    name = path.name.lower()
    if name.startswith(".") or name == "dicomdir" or name.endswith(_SIDECARS) or path.is_dir():
        return Kind.OTHER
    if written_by_histofit(path):
        return Kind.EXPORT
    return Kind.IMAGE if name.endswith(SUFFIXES + OTHER_SUFFIXES) or _holds_image(path) else Kind.UNKNOWN


def _holds_image(path: Path) -> bool:
    try:
        return path.is_file() and bool(identify(path))
    except PermissionError:
        # It may be a DICOM slice, and a stack must not lose one in silence.
        return not path.suffix[1:].isalpha()
    except (Refusal, OSError):
        return False


def _of_kind(kinds: dict[Path, Kind], kind: Kind) -> list[Path]:
    return sorted((path for path in kinds if kinds[path] is kind), key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
