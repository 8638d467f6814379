"""Counts one image."""

from typing import Any

from histofit.counting.binning import bin_counted, choose_bins
from histofit.counting.histogram import Histogram
from histofit.counting.reader import Reader
from histofit.counting.settings import Counting
from histofit.counting.sources import SourceLike, as_origin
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
    progress: Progress = unwatched,
) -> Histogram:
    """Count the pixels of an image, exactly.

    Args:
        source: An image file, a folder of slices, a table of counts, or an array.
        channel: "luma", or the name or index of a channel or of a table's column. By default the first.
        frame: One frame of a stack, from 0. By default all of them.
        bins: From 2 to 4,096. A table keeps its own bins unless this or `value_range` is changed.
        value_range: The lowest and the highest value to bin. By default it suits the data.
        region: A `Rectangle`, `Ellipse`, `Polygon` or `Mask`, a boolean array, or the path of a mask.
        ignore: Values to leave out, such as padding.
        progress: Is told the share that is done, and may raise `Cancelled`.

    >>> hist = histogram(sample_path(), bins=64)
    >>> hist.pixels, hist.mode, hist.counts.shape
    (409600, 117, (64,))
    """
    counting = Counting(channel, frame, bins, value_range, region, ignore)
    counted = Reader().count(as_origin(source), counting, False, progress)
    return bin_counted(counted, choose_bins([counted], counting), False, progress)
