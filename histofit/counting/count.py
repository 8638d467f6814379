"""Counts one image."""

from typing import Any

from histofit.counting.binning import bin_counted, choose_bins
from histofit.counting.histogram import Histogram
from histofit.counting.reader import Reader
from histofit.counting.settings import Counting
from histofit.counting.sources import SourceLike, as_origin
from histofit.options import Auto
from histofit.progress import Progress, unwatched


def histogram(
    source: SourceLike,
    *,
    channel: str | int | None = None,
    frame: int | None = None,
    bins: int = 256,
    value_range: tuple[float, float] | None = None,
    region: Any = None,
    ignore: Any = (),
    denoise: float | Auto = 0,
    flatten: float | Auto = 0,
    progress: Progress = unwatched,
) -> Histogram:
    """Count the pixels of an image, exactly.

    Args:
        source: An image file, a folder of slices, a table of counts, or an array.
        channel: "luma", or the name or index of a channel or of a table's column. By default the first.
        frame: One frame of a stack, from 0. By default all of them.
        bins: From 2 to 4,096. A table keeps its own bins unless this or `value_range` is changed.
        value_range: The lowest and the highest value to bin. By default it suits the data.
        region: A `Rectangle`, `Ellipse`, `Polygon`, `Mask` or `Specimen`, a boolean array, or a mask's path.
        ignore: Values to leave out, such as padding.
        denoise: Blur first, by a Gaussian with this standard deviation in pixels. 0 is off, and "auto"
            blurs only an image whose noise mixes its classes.
        flatten: First take away shading that is smooth over this many pixels. 0 is off, and "auto"
            flattens only an image that is unevenly lit.
        progress: Is told the share that is done, and may raise `Cancelled`.

    >>> hist = histogram(sample_path(), bins=64)
    >>> hist.pixels, hist.mode, hist.counts.shape
    (409600, 117, (64,))
    """
    counting = Counting(channel, frame, bins, value_range, region, ignore, denoise=denoise, flatten=flatten)
    counted = Reader().count(as_origin(source), counting, False, progress)
    return bin_counted(counted, choose_bins([counted], counting), False, progress)
