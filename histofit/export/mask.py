"""The label mask, as PNG or TIFF."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from histofit.analysis import Analysis
from histofit.arrays import Array
from histofit.counting.count import ImageSource
from histofit.counting.labels import label_frames
from histofit.counting.selection import Selection
from histofit.errors import HistofitError
from histofit.export.atomic import replacing
from histofit.formats import open_image
from histofit.progress import Progress, unwatched
from histofit.version import SOFTWARE

#: Past this many pixels, a TIFF may outgrow 32-bit offsets.
BIG_TIFF = 2**31
TIFF_SUFFIXES = (".tif", ".tiff")


def mask_suffix(analysis: Analysis) -> str:
    source = analysis.histogram.source
    return ".tif" if source.frames > 1 and source.frame is None else ".png"


def save_mask(
    analysis: Analysis,
    source: ImageSource,
    path: str | Path,
    *,
    progress: Progress = unwatched,
    keep: Iterable[Path] = (),
) -> None:
    """Write 1 for the lowest class, 2 for the next, …, and 0 for pixels that are not counted."""
    path, counting, classes = Path(path), analysis.settings.counting, analysis.classes
    allowed = dict.fromkeys((mask_suffix(analysis), *TIFF_SUFFIXES))
    if path.suffix.lower() not in allowed:
        raise HistofitError(f"Could not write {path}: this mask's name must end in {' or '.join(allowed)}.")
    if reason := why_no_mask(analysis):
        raise HistofitError(reason)
    selection = Selection.of(open_image(source), counting)
    frames = _checked(label_frames(selection, counting.ignore, classes.thresholds, progress), analysis)
    with replacing(path, (*analysis.histogram.source.files, *selection.image.files, *keep)) as stream:
        if path.suffix.lower() == ".png":
            from PIL import Image, PngImagePlugin

            (frame,), tags = frames, PngImagePlugin.PngInfo()
            tags.add_text("Software", SOFTWARE)
            Image.fromarray(frame).save(stream, "PNG", compress_level=1, pnginfo=tags)
        else:
            import tifffile

            with tifffile.TiffWriter(stream, bigtiff=selection.size > BIG_TIFF) as tiff:
                for frame in frames:
                    tiff.write(
                        frame,
                        compression="zlib",
                        compressionargs={"level": 1},
                        metadata=None,
                        software=SOFTWARE,
                    )


def why_no_mask(analysis: Analysis) -> str:
    reason = analysis.classes.reason
    return reason and f"There is no mask without a threshold. {reason}{advice(analysis)}"


def advice(analysis: Analysis) -> str:
    method = analysis.classes.suggestion
    return f" Try the threshold method {method}." if method else ""


def _checked(frames: Iterator[Array], analysis: Analysis) -> Iterator[Array]:
    """Passes the frames on, and fails at their end unless they hold the table's pixels."""
    expected = analysis.classes.pixels
    found = np.zeros(len(expected), np.int64)
    for frame in frames:
        found += [np.count_nonzero(frame == label) for label in range(1, len(expected) + 1)]
        yield frame
    if tuple(found) != expected:
        raise HistofitError(
            f"The pixels of {analysis.histogram.source.name} are not those that were counted. Open it again."
        )
