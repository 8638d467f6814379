"""Denoises and flattens one band of a frame, and brings it back to the image's own values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from histofit.arrays import Array
from histofit.formats import Image
from histofit.pixels.channels import STRIP, as_stored
from histofit.pixels.denoise import blur, reach
from histofit.pixels.flatten import Shading
from histofit.pixels.margin import margin
from histofit.pixels.pieces import Piece
from histofit.pixels.sampling import usable

#: A clipped pixel rejoins a class if it comes within this share of the classes' span of its level.
REJOINS = 0.15


@dataclass(frozen=True, eq=False)
class Filter:
    image: Image
    denoise: float
    shading: Shading | None
    ignore: tuple[float, ...]
    padding: float | None

    def apply(self, rows: slice, around: Piece) -> Piece:
        """The prepared `rows` of a combined piece that also holds the rows within reach of them."""
        own = around.within(rows, around.columns)
        assert own is not None
        values, kept = around.values[..., 0], usable(around, self.ignore)
        if self.padding is not None:
            kept &= ~margin(values, self.padding)
        radius = reach(self.denoise)
        if radius:
            # The frame is mirrored at its edges.
            above, below = rows.start - around.rows.start, around.rows.stop - rows.stop
            missing = (radius - above, radius - below), (radius, radius)
            values, kept = np.pad(values, missing, "symmetric"), np.pad(kept, missing, "symmetric")
        prepared, flatten = np.empty(own.values.shape[:2], values.dtype), self._flattener(rows)
        # Few enough rows to stay in the processor's cache, and enough to outweigh those around them.
        step = max(2 * STRIP // self.image.width, 2 * radius, 1)
        with np.errstate(over="ignore", invalid="ignore"):
            for top in range(0, len(prepared), step):
                out, near = prepared[top : top + step], slice(top, top + step + 2 * radius)
                levels = values[near].astype(self._precision)
                levels = blur(levels, kept[near], self.denoise) if radius else levels
                self._store(flatten(levels, rows.start + top + np.arange(len(out))), out)
        if not kept.all():
            inner = kept[radius : len(kept) - radius, radius : kept.shape[1] - radius]
            np.copyto(prepared, own.values[..., 0], where=~inner)
        return Piece(own.frame, own.rows, own.columns, prepared[..., None], own.spared)

    def _flattener(self, rows: slice) -> Callable[[Array, Array], Array]:
        """Flattens the levels of some of these rows."""
        if not self.shading:
            return lambda levels, _: levels
        place = np.arange(rows.start, rows.stop), np.arange(self.image.width), self._precision
        gain, offset = self.shading.gain.over(*place), self.shading.offset.over(*place)
        whole, (low, high) = self.image.dtype.kind != "f", self._limits
        # A clipped pixel stays clipped, unless the light clipped it from a class that it now rejoins.
        dark, bright = self.shading.levels
        slack = REJOINS * (bright - dark)
        floor = dark - slack if dark > low + slack else np.inf
        ceiling = bright + slack if bright < high - slack else -np.inf

        def flatten(levels: Array, some: Array) -> Array:
            found = gain(some)
            # Stretching whole numbers would leave levels empty, so each is first spread over its own width.
            found *= levels + _dither(some, self.image.width) if whole and not self.denoise else levels
            found += offset(some)
            if whole and (levels.min() < low + 0.5 or levels.max() > high - 0.5):
                stays = ((levels < low + 0.5) & (found < floor)) | ((levels > high - 0.5) & (found > ceiling))
                np.copyto(found, levels, where=stays)
            return found

        return flatten

    def _store(self, levels: Array, out: Array) -> None:
        """Rounds into `out`, and to the nearest value that is not one of those that mean "left out"."""
        whole = out.dtype.kind != "f"
        nearest = np.rint(levels) if whole else levels.copy()
        nearest.clip(*self._limits, out=nearest)
        for value, below, above in self._reserved:
            hit = nearest == value
            nearest[hit] = np.where(levels[hit] < value, below, above)
        np.copyto(out, nearest, casting="unsafe")

    @cached_property
    def _precision(self) -> Any:
        dtype = self.image.dtype
        return np.float32 if dtype.itemsize <= 2 or dtype == np.float32 else np.float64

    @cached_property
    def _limits(self) -> tuple[float, float]:
        dtype = self.image.dtype
        if dtype.kind == "f":
            return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
        high = 2**self.image.bits - 1 if dtype.kind == "u" else np.iinfo(dtype).max
        # The largest 64-bit integers round up as floats, and would then wrap around.
        return np.iinfo(dtype).min, min(high, np.floor(np.nextafter(float(high + 1), 0)).item())

    @cached_property
    def _reserved(self) -> list[tuple[float, float, float]]:
        """Each value that is ignored or no data, and the free ones below and above it."""
        taken, (low, high) = {*self.ignore, *as_stored(self.image.nodata, self.image.dtype)}, self._limits

        def free(value: float, way: int) -> float:
            while value in taken:
                following = float(np.nextafter(self._precision(value), self._precision(way * np.inf)))
                value = following if self.image.dtype.kind == "f" else way * float(np.ceil(way * following))
            return value

        with np.errstate(over="ignore"):
            sides = [(value, free(value, -1), free(value, 1)) for value in taken if low <= value <= high]
        return [
            (v, below if below >= low else above, above if above <= high else below)
            for v, below, above in sides
        ]


def _dither(rows: Array, width: int) -> Array:
    """Evenly spread between −½ and ½, and the same for a pixel in every run (Roberts's R2 sequence)."""
    down, across = (rows * 0.5698402910 % 1).astype(np.float32), np.arange(width) * 0.7548776662
    total = down[:, None] + (across - np.floor(across)).astype(np.float32)
    return np.asarray(total - np.rint(total))
