"""Which pages of a TIFF are frames, which are channels, and which are neither."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from histofit.formats.guard import Refusal, damaged, unsupported
from histofit.formats.known import CAMERA_RAW
from histofit.formats.rows import require_length
from histofit.formats.tiff.checks import (
    has_unlinked_page,
    is_sensor_data,
    require_numbers,
    require_other_image,
    require_segments,
    require_size,
    require_tags,
    subpages,
)
from histofit.formats.tiff.coding import Coding
from histofit.formats.tiff.ome import require_parts, require_well_formed
from histofit.formats.tiff.pages import pages_with_keys
from histofit.formats.tiff.plane import Plane, locate
from histofit.progress import Progress

#: One plane for each channel that has pages of its own.
Frame = tuple[Plane, ...]

_DIALECTS_WITH_AXES = ("is_ome", "is_lsm", "is_stk", "is_fluoview", "is_sis", "is_qpi", "is_scanimage")
#: The main page is among this many at the start, behind at most a preview, a label and an overview.
_LEADING_PAGES = 4
#: An unflagged first page is a preview if it is a quarter as wide as the next or less, allowing for rounding.
_PREVIEW_FACTOR = 3.9


def find_frames(tif: TiffFile, path: Path, offsets: list[int], progress: Progress) -> tuple[list[Frame], int]:
    """The frames of the file's first image, and how many other full-size images it holds."""
    finder = _FrameFinder(tif, path, progress)
    frames = finder.from_metadata() or finder.from_pages(offsets)
    if not frames:
        raise Refusal("has no pixels.")
    stack = [frame for frame in frames if _kind(frame) == _kind(frames[0])]
    return stack, finder.others + len(frames) - len(stack)


def _kind(frame: Frame) -> tuple[object, ...]:
    return len(frame), *_page_kind(frame[0].coding.page)


def _page_kind(page: TiffPage) -> tuple[object, ...]:
    # YCbCr is decoded to RGB.
    colours = PHOTOMETRIC.RGB if page.photometric == PHOTOMETRIC.YCBCR else page.photometric
    return page.imagelength, page.imagewidth, page.samplesperpixel, page.dtype, page.bitspersample, colours


def _is_thumbnail(small: TiffPage, large: TiffPage, factor: float) -> bool:
    """Whether one page has the proportions of another, at less than 1 / factor of its size."""
    height, width = small.imagelength, small.imagewidth
    skew = abs(height * large.imagewidth - width * large.imagelength)
    return factor * width < large.imagewidth and skew <= large.imagewidth + large.imagelength


class _FrameFinder:
    def __init__(self, tif: TiffFile, path: Path, progress: Progress) -> None:
        self.tif = tif
        self.progress = progress
        self.path = path
        self.others = 0
        self._codings: dict[object, Coding] = {}

    def from_metadata(self) -> list[Frame]:
        """Frames by the axes that the writer declared. Nothing if it declared none."""
        tif = self.tif
        imagej = tif.imagej_metadata or {}
        promised = imagej.get("images", _declared_pages(tif.pages.first))
        if promised == imagej.get("channels", 1) == 1 and not any(
            getattr(tif, flag) for flag in _DIALECTS_WITH_AXES
        ):
            return []
        declared = [series for series in tif.series if series.kind not in ("generic", "uniform")]
        if tif.is_ome and not any(series.kind == "ome" for series in declared):
            require_well_formed(tif)
        for series in declared:
            require_numbers(series.keyframe)
        found = declared[0].size // declared[0].keyframe.size if declared else 0
        # A page that was split off from a stack may keep the stack's description.
        split_off = bool(declared) and len(tif.pages) == 1
        if promised > max(found, len(tif.pages)) and (not split_off or has_unlinked_page(tif)):
            raise damaged(f"it does not hold all of its {promised} slices")
        # An OME-TIFF also describes the other images of its experiment, which are in other files.
        own = [series for series in declared if self._is_here(series) and not series.keyframe.is_reduced]
        alike = [series for series in own if _page_kind(series.keyframe) == _page_kind(own[0].keyframe)]
        self.others = sum(not _is_thumbnail(other.keyframe, own[0].keyframe, 1) for other in own) - len(alike)
        return [frame for series in alike for frame in self._frames(series)]

    def from_pages(self, offsets: list[int]) -> list[Frame]:
        """Every page that is like the first full-size one. Parsed pages are not kept: they are large."""
        self.tif.pages.useframes = False
        self.tif.pages.cache = False
        main = self._main_page()
        pages = [(main, main)] if main.is_subifd else pages_with_keys(self.tif, offsets)
        frames: list[Frame] = []
        last_key, coding, other = None, None, False
        for number, (page, key) in enumerate(pages):
            self.progress(number / len(offsets))
            if key is not last_key:
                last_key, (coding, other) = key, self._classify(key, main)
            if coding:
                frames += [(plane,) for plane in _depth_slices(locate(page, coding, self.path))]
            self.others += other
        return frames

    def _classify(self, page: TiffPage, main: TiffPage) -> tuple[Coding | None, bool]:
        """A page's coding if it is a frame, and whether it is another full-size image."""
        if is_sensor_data(page):
            raise unsupported(CAMERA_RAW)
        require_size(page)
        if page.is_mask != main.is_mask or page.is_reduced > main.is_reduced or not page.size:
            return None, False
        require_tags(page)
        if _page_kind(page) == _page_kind(main):
            return self._coding(page), False
        require_other_image(page, main)
        return None, not _is_thumbnail(page, main, 1)

    def _main_page(self) -> TiffPage:
        first = self.tif.pages.first
        nearby = [first, *(require_numbers(page.aspage()) for page in self.tif.pages[1:_LEADING_PAGES])]
        if first.is_reduced:
            nearby += subpages(first)
        full = [page for page in nearby if page.size and not page.is_reduced and not page.is_mask] or [first]
        # Not every writer flags the preview that it puts first.
        return next((page for page in full if _is_thumbnail(full[0], page, _PREVIEW_FACTOR)), full[0])

    def _is_here(self, series: TiffPageSeries) -> bool:
        return any(page is not None and page.parent is self.tif for page in series.pages)

    def _frames(self, series: TiffPageSeries) -> list[Frame]:
        count = series.size // series.keyframe.size
        planes: list[list[Plane]] = []
        for plane in self._planes(series, count):
            self.progress(len(planes) / count)
            planes.append(_depth_slices(plane))
        # The leading axes are those that run over pages, not within one.
        leading = next((n for n in range(series.ndim) if math.prod(series.shape[:n]) == count), 0)
        order = np.arange(count).reshape(series.shape[:leading] or (count,))
        channel_axis = series.axes[:leading].find("C")
        order = np.moveaxis(order, channel_axis, -1) if channel_axis >= 0 else order[..., np.newaxis]
        return [
            frame
            for pages in order.reshape(-1, order.shape[-1]).tolist()
            for frame in zip(*(planes[page] for page in pages), strict=True)
        ]

    def _planes(self, series: TiffPageSeries, count: int) -> Iterator[Plane]:
        key = series.keyframe
        if count > 1 and series.kind in ("imagej", "shaped", "stk") and series.dataoffset is not None:
            # The planes follow one another, and past 4 GB only the first has a directory.
            require_segments(key)
            start, coding = series.dataoffset, self._coding(key)
            require_length(self.path, start + count * key.nbytes)
            return (Plane(self.path, coding, 0, start=start + n * key.nbytes) for n in range(count))
        pages = [page for page in series.pages if page is not None][:count]
        if len(pages) < count:
            require_parts(self.tif, self.path)
            raise damaged(f"it holds {len(pages)} of its {count} planes")
        return map(self._locate, pages)

    def _locate(self, page: TiffPage | TiffFrame) -> Plane:
        assert page.keyframe is not None
        path = self.path if page.parent is self.tif else Path(page.parent.filehandle.path)
        return locate(page, self._coding(page.keyframe), path)

    def _coding(self, page: TiffPage) -> Coding:
        indexed = page.photometric == PHOTOMETRIC.PALETTE
        palette = np.asarray(page.colormap).tobytes() if indexed else None
        key = (page.hash, page.parent.byteorder, palette)
        if key not in self._codings:
            self._codings[key] = Coding(page)
        return self._codings[key]


def _depth_slices(plane: Plane) -> list[Plane]:
    return [plane, *(replace(plane, level=level) for level in range(1, plane.coding.depth))]


def _declared_pages(page: TiffPage) -> int:
    """How many pages tifffile's own description says that the first array takes."""
    try:
        return int(math.prod(json.loads(page.shaped_description or "")["shape"]) // page.size)
    except (ValueError, KeyError, TypeError, ZeroDivisionError):
        return 1
