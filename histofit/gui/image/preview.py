"""One frame's pixels, reduced for display, and the picture drawn from them."""

import math
from dataclasses import dataclass

import numpy as np

from histofit.arrays import Array, Bools
from histofit.counting.settings import Counting
from histofit.formats import Image
from histofit.pixels.channels import Channel, as_stored, combine
from histofit.pixels.labels import label
from histofit.pixels.padding import Padding
from histofit.pixels.pieces import Piece, pieces, watched
from histofit.pixels.regions import Stencil, stencils
from histofit.pixels.selection import Selection
from histofit.pixels.shapes import Shape
from histofit.progress import Progress

LARGEST_BYTES = 80 << 20
TINT = 0.5
#: A click reads the pixels up to this many away.
PATCH = 2
#: This share of the pixels is shown black, and as many white.
DARKEST = 0.001


@dataclass(frozen=True, eq=False)
class Preview:
    image: Image
    channel: Channel
    frame: int
    #: Every `step`-th row and column × the channel's samples.
    values: Array
    opaque: Bools
    step: int
    #: The values that are shown as black and as white.
    window: tuple[float, float]
    #: Of a region that is not a shape.
    stencil: Stencil | None

    @classmethod
    def read(cls, selection: Selection, progress: Progress) -> "Preview":
        """Of one frame: in its own colours, or else as it is counted if it is denoised or flattened."""
        image, channel, (frame,), region = (
            selection.image,
            selection.channel,
            selection.frames,
            selection.region,
        )
        area, prepared = image.height * image.width, any(selection.sizes(progress))
        found = (
            selection.pieces(progress)
            if prepared
            else watched(pieces(image, channel, selection.frames), area, progress)
        )
        samples = 1 if prepared else len(channel.indices)
        step = math.ceil(math.sqrt(area * samples * image.dtype.itemsize / LARGEST_BYTES))
        shape = -(-image.height // step), -(-image.width // step)
        values, opaque = np.empty((*shape, samples), image.dtype), np.ones(shape, bool)
        for piece in found:
            taken = np.s_[-piece.rows.start % step :: step, -piece.columns.start % step :: step]
            place = tuple(slice(-(-s.start // step), -(-s.stop // step)) for s in (piece.rows, piece.columns))
            values[place] = piece.values[taken]
            for spared in piece.spared.values():
                opaque[place] &= spared[taken]
        stencil = None if region is None or isinstance(region, Shape) else stencils(region, image)(frame)
        return cls(image, channel, frame, values, opaque, step, _window(image, values, opaque), stencil)

    def value_near(self, x: float, y: float) -> float | None:
        """The median of a small patch, which noise hardly moves."""
        row, column = int(y // self.step), int(x // self.step)
        if not (0 <= row < self.values.shape[0] and 0 <= column < self.values.shape[1]):
            return None
        patch = self.values[
            max(row - PATCH, 0) : row + PATCH + 1, max(column - PATCH, 0) : column + PATCH + 1
        ]
        finite = (values := combine(patch))[np.isfinite(values)]
        return float(np.median(finite)) if finite.size else None

    def crop(self, rows: tuple[float, float], columns: tuple[float, float], spacing: float) -> "Crop":
        """The part that is in view, with about one sample for each `spacing` pixels of the image."""
        skip = max(int(spacing / self.step), 1)
        stride = skip * self.step
        down, across = (
            slice(min(max(int(low // stride), 0) * stride, size), min(max(math.ceil(high), 0), size), stride)
            for (low, high), size in ((rows, self.image.height), (columns, self.image.width))
        )
        taken = tuple(slice(-(-s.start // self.step), -(-s.stop // self.step), skip) for s in (down, across))
        values = np.ascontiguousarray(self.values[taken])
        piece = Piece(self.frame, down, across, values, {"transparent": self.opaque[taken]})
        return Crop(self, piece.combined(self.image.nodata) if values.size else piece, self._shades(values))

    def _shades(self, values: Array) -> Array:
        low, high = self.window
        with np.errstate(invalid="ignore", over="ignore"):
            shades: Array = ((values - np.float64(low)) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
        return shades


@dataclass(frozen=True, eq=False)
class Crop:
    preview: Preview
    piece: Piece
    #: Rows × columns × samples, from 0 to 255.
    shades: Array

    def paint(
        self,
        counting: Counting,
        thresholds: tuple[float, ...],
        colours: Array | None,
        padding: Padding | None = None,
    ) -> Array:
        """RGBA. Pixels that are not counted fade. With `colours`, each class is tinted by its row."""
        piece, region = self.piece, counting.region
        stencil = region.inside if isinstance(region, Shape) else self.preview.stencil
        spared = [*piece.spared.values(), *([stencil(piece.rows, piece.columns)] if stencil else [])]
        if padding:
            spared.append(padding.spares(piece.values[..., 0], piece.rows, piece.columns))
        ignore = as_stored(counting.ignore, self.preview.image.dtype)
        labels = label(piece.values[..., 0], spared, ignore, () if colours is None else thresholds)
        picture = np.empty((*labels.shape, 4), np.uint8)
        if colours is None:
            picture[..., :3] = self.shades
        else:
            grey = np.arange(256)[:, None]
            table = np.zeros((len(colours) + 1, 256, 4), np.uint8)
            table[0, :, :3], table[1:, :, :3] = grey, (1 - TINT) * grey + TINT * colours[:, None]
            index = labels.astype(np.uint16) << 8 | combine(self.shades)
            table.view(np.uint32).take(index, out=picture.view(np.uint32)[..., 0])
        picture[..., 3] = 95 + 160 * (labels > 0).view(np.uint8)
        return picture


def _window(image: Image, values: Array, opaque: Bools) -> tuple[float, float]:
    if image.dtype == np.uint8 and values.shape[2] == 3:
        return 0, 2**image.bits - 1
    skip = max(int(math.sqrt(opaque.size / 1e5)), 1)
    sample = values[::skip, ::skip][opaque[::skip, ::skip]].ravel()
    sample = sample[np.isfinite(sample) & ~np.isin(sample, as_stored(image.nodata, image.dtype))]
    for share in (DARKEST, 0) if len(sample) else ():
        low, high = np.quantile(sample, [share, 1 - share], method="nearest").tolist()
        if low < high:
            return low, high
    return 0, 1 if image.dtype.kind == "f" else 2**image.bits - 1
