"""Pixels → classes. The tinted preview and the exported mask both come from here."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from histofit.arrays import Array, Bools
from histofit.pixels.channels import as_stored
from histofit.pixels.pieces import Piece, strips
from histofit.pixels.selection import Selection
from histofit.progress import Progress


def label(
    values: Array, spared: Iterable[Bools], ignore: Sequence[float], thresholds: Sequence[float]
) -> Array:
    """1 for the lowest class, 2 for the next, …; 0 for a pixel that is not counted."""
    labels = np.ones(values.shape, np.uint8)
    whole = values.dtype.kind != "f" and values.itemsize < 8
    for threshold in thresholds:
        # A bare float would be rounded to the pixels' own precision.
        labels += values > (int(threshold) if whole else np.float64(threshold))
    finite = [np.isfinite(values)] if values.dtype.kind == "f" else []
    for kept in *spared, *finite, *(values != np.float64(value) for value in ignore):
        labels *= kept
    return labels


def label_strips(
    selection: Selection, ignore: tuple[float, ...], thresholds: Sequence[float], progress: Progress
) -> Iterator[Array]:
    """The labels of the selected frames at full resolution, strip after strip."""
    image = selection.image
    left_out = as_stored(ignore, image.dtype)

    def work(piece: Piece, spared: dict[str, Bools]) -> tuple[Piece, Array]:
        return piece, label(piece.values[..., 0], spared.values(), left_out, thresholds)

    for _, labelled in itertools.groupby(
        selection.map(work, progress, crop=False), lambda part: part[0].frame
    ):
        parts = ((piece.rows.start, piece.columns.start, labels) for piece, labels in labelled)
        yield from strips(parts, image.height, image.width)
