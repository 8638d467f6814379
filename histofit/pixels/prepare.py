"""The picture before the count: one channel, denoised and flattened."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from histofit.formats import Image
from histofit.options import Auto
from histofit.pixels.bands import bands
from histofit.pixels.channels import Channel
from histofit.pixels.denoise import needed_blur, reach
from histofit.pixels.filtering import Filter
from histofit.pixels.flatten import Shading, fit_shading, needed_shading
from histofit.pixels.kept import Kept
from histofit.pixels.margin import margin, margin_value
from histofit.pixels.pieces import Piece, in_parallel
from histofit.pixels.sampling import Grid, Sample, step_for, take
from histofit.progress import Progress

#: Prepared pixels stay in memory up to this many bytes, and are filtered anew each time past it.
HELD_BYTES = 256 << 20
#: "auto" looks at this many frames, spread through a stack.
SURVEYED_FRAMES = 3
#: Shading is fitted to about this many points: the means of patches of `POINT_SIDE`, which tames noise.
POINTS, POINT_SIDE = 12_000, 3
#: A small `flatten` takes more of them, up to this many.
MOST_POINTS = 60_000
#: Noise is measured on about this many tiles of `TILE_SIDE` pixels, at full resolution.
TILES, TILE_SIDE = 64, 48


class Sizes(NamedTuple):
    """The standard deviations in use, in pixels. 0 is off."""

    denoise: float = 0.0
    flatten: float = 0.0


class Survey(NamedTuple):
    """What a sample of a frame shows."""

    padding: float | None
    #: None if "auto" finds the light even.
    shading: Shading | None
    #: The `denoise` that it needs, if that was asked.
    blur: float


_sizes: Kept[Sizes] = Kept(4096)
_surveys: Kept[Survey] = Kept(256)
_frames: Kept[list[Piece]] = Kept(HELD_BYTES)


@dataclass(frozen=True)
class Preparation:
    """How one channel of an image is prepared. It reads nothing until asked, and no region alters it."""

    image: Image
    channel: Channel
    denoise: float | Auto
    flatten: float | Auto
    #: Values to leave out, in the image's own precision.
    ignore: tuple[float, ...]

    def sizes(self, progress: Progress) -> Sizes:
        """One pair for the whole stack, so that its frames can be compared."""
        key = self.channel, self.ignore, self.denoise, self.flatten
        return _sizes.get(self.image, key, partial(self._choose_sizes, progress))

    def pieces(self, frames: range, progress: Progress) -> Iterator[Piece]:
        """Combined pieces of the prepared pixels."""
        image, sizes = self.image, self.sizes(progress)
        size = image.height * image.width * image.dtype.itemsize
        for done, frame in enumerate(frames):
            share = partial(_report, progress, done, len(frames))
            found = self._filtered(frame, sizes, share)
            if size * len(frames) > HELD_BYTES:
                yield from found
                continue
            for piece in _frames.get(
                image, (self.channel, self.ignore, sizes, frame), partial(list, found), size
            ):
                share(1)
                yield piece

    def _choose_sizes(self, progress: Progress) -> Sizes:
        denoise, flatten = self.denoise, self.flatten
        middles = (np.arange(SURVEYED_FRAMES) + 0.5) * self.image.frames / SURVEYED_FRAMES
        frames = sorted({int(middle) for middle in middles}) if "auto" in (denoise, flatten) else []
        surveys = [self._survey(frame, progress) for frame in frames]
        if denoise == "auto":
            denoise = statistics.median_high(survey.blur for survey in surveys)
        if flatten == "auto":
            flatten = statistics.median_high(s.shading.size if s.shading else 0.0 for s in surveys)
        return Sizes(denoise, flatten and max(flatten, self._finest))

    def _filtered(self, frame: int, sizes: Sizes, progress: Progress) -> Iterator[Piece]:
        image = self.image
        # Every frame of a stack is treated alike, whatever "auto" would say of that one.
        settled = self if image.frames == 1 else replace(self, **sizes._asdict())
        survey = settled._survey(frame, progress)
        run = Filter(image, sizes.denoise, survey.shading, self.ignore, survey.padding)
        found = bands(image, self.channel, frame, reach(sizes.denoise))
        for piece in in_parallel(lambda band: run.apply(*band), found, image.height * image.width):
            progress(piece.rows.start / image.height)
            yield piece

    @property
    def _finest(self) -> float:
        """The least `flatten` that the points can carry."""
        return float(math.ceil(2 * max(step_for(self.image, MOST_POINTS), POINT_SIDE - 1)))

    def _survey(self, frame: int, progress: Progress) -> Survey:
        def make() -> Survey:
            points, tiles, padding = self._samples(frame, progress)
            if self.flatten == "auto":
                shading = needed_shading(points, self._finest)
            else:
                shading = fit_shading(points, max(self.flatten, self._finest)) if self.flatten else None
            if self.denoise != "auto":
                return Survey(padding, shading, 0.0)
            return Survey(padding, shading, needed_blur(shading.remove_from(tiles) if shading else tiles))

        key = self.channel, self.ignore, self.denoise == "auto", self.flatten, frame
        return _surveys.get(self.image, key, make)

    def _samples(self, frame: int, progress: Progress) -> tuple[Sample, Sample, float | None]:
        """Points and tiles with no padding in them, and its value."""
        image, step = self.image, step_for(self.image, POINTS)
        if self.flatten != "auto" and self.flatten:
            step = min(step, max(self.flatten, self._finest) / 2)
        grids = (
            Grid.over(image, max(step, POINT_SIDE - 1), POINT_SIDE),
            Grid.over(image, max(step_for(image, TILES), TILE_SIDE), TILE_SIDE),
        )
        points, tiles = take(image, self.channel, frame, grids, self.ignore, progress)
        if (padding := margin_value(points.values)) is not None:
            points, tiles = (sample.without(margin(sample.values, padding)) for sample in (points, tiles))
        return points, tiles, padding


def _report(progress: Progress, done: int, total: int, share: float) -> None:
    progress((done + share) / total)
