"""The images in a folder, and a folder of slices as one stack."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from histofit.formats import file
from histofit.formats.guard import Refusal, reading
from histofit.formats.raster import Fetch, Pixels, Raster, Window
from histofit.formats.signatures import OTHER_SUFFIXES, SUFFIXES, identify
from histofit.version import SOFTWARE

_NOT_IMAGES = (".txt", ".csv", ".tsv", ".json", ".xml", ".md", ".log", ".ini", ".db", ".ovr", ".msk", ".thm")


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in a folder, with 2 before 10. One that is only named like an image is kept."""
    with reading(os.fspath(folder)):
        return sorted(filter(_is_image, Path(folder).iterdir()), key=_natural)


def _is_image(path: Path) -> bool:
    name = path.name.lower()
    if name.startswith(".") or name == "dicomdir" or name.endswith(_NOT_IMAGES) or path.is_dir():
        return False
    if name.endswith(SUFFIXES + OTHER_SUFFIXES):
        # A mask that was exported beside its slices is not another slice.
        return not (path.stem.endswith(("-mask", "-figure")) and starts_with_mark(path, SOFTWARE))
    try:
        return path.is_file() and bool(identify(path))
    except PermissionError:
        # It may be a DICOM slice, and a stack must not lose one in silence.
        return not path.suffix[1:].isalpha()
    except Exception:
        return False


def starts_with_mark(path: Path, *marks: str) -> bool:
    """Whether one of these texts is near the start of a file."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(1024)
            return any(mark.encode() in head for mark in marks)
    return False


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def describe(folder: Path) -> Raster:
    slices = _slices(folder)
    first = next(iter(slices.values()))
    frames = [(path, frame) for path, raster in slices.items() for frame in range(raster.frames)]
    dtype = np.result_type(*{raster.dtype for raster in slices.values()})
    same_nodata = len({raster.nodata for raster in slices.values()}) == 1
    notes = dict.fromkeys(note for raster in slices.values() for note in raster.notes)
    if len({raster.place[:1] for raster in slices.values()}) > 1:
        notes["The folder holds several DICOM series, which are counted together."] = None
    reopen = lru_cache(maxsize=2)(file.describe)

    def open_frame(index: int) -> Fetch:
        path, frame = frames[index]
        with reading(path.name):
            raster = reopen(path)
            _require_alike(raster, first)
            fetch_slice = raster.open_frame(frame)

        def fetch(window: Window, chosen: tuple[int, ...]) -> Pixels:
            with reading(path.name):
                values, opaque = fetch_slice(window, chosen)
            if same_nodata or not raster.nodata:
                return values, opaque
            # What marks no data in this slice may be a measurement in the next.
            known = ~np.isin(values, np.array(raster.nodata, values.dtype)).any(axis=-1)
            return values, np.asarray(known if opaque is None else known & opaque)

        return fetch

    return replace(
        first,
        open_frame=open_frame,
        frames=len(frames),
        dtype=dtype,
        bits=max(raster.bits for raster in slices.values()),
        nodata=first.nodata if same_nodata else (),
        held=max(raster.held for raster in slices.values()),
        files=tuple(part for path, raster in slices.items() for part in raster.files or (path,)),
        notes=tuple(notes),
    )


def _slices(folder: Path) -> dict[Path, Raster]:
    """Each slice's description, in the order of the stack."""
    slices: dict[Path, Raster] = {}
    covered: set[Path] = set()
    for path in image_files(folder):
        # The parts of a multi-file OME-TIFF all describe the same stack.
        if covered and path.resolve() in covered:
            continue
        with reading(path.name):
            raster = file.describe(path)
            first = next(iter(slices.values()), raster)
            _require_alike(raster, first)
        covered.update(part.resolve() for part in raster.files[1:])
        # Thousands of parsed headers would take too much memory, so each is read again when needed.
        slices[path] = replace(raster, open_frame=first.open_frame)
    if not slices:
        raise Refusal("has no images in it. Choose the folder that holds the slices themselves.")
    return dict(sorted(slices.items(), key=lambda item: item[1].place))


def _require_alike(raster: Raster, first: Raster) -> None:
    # Each DICOM or FITS slice has its own scale, and with it perhaps its own type.
    scaled = raster.format == first.format and raster.format in ("DICOM", "FITS")
    if _summary(raster, scaled) != _summary(first, scaled):
        raise Refusal(
            f"is {_summary(raster, scaled)}, but the first slice is {_summary(first, scaled)}. "
            "The slices of a stack must be alike: move it out of the folder."
        )


def _summary(raster: Raster, scaled: bool) -> str:
    kind = {"i": " signed", "f": " float"}.get(raster.dtype.kind, "")
    depth = "" if scaled else f" {raster.bits}-bit{kind}"
    turned = "" if raster.orientation == 1 else f" with orientation {raster.orientation}"
    return f"{raster.width}×{raster.height}{depth} ({', '.join(raster.channels)}){turned}"
