"""Comparisons, profiles and prepared pixels, beside the scripts that a user would write."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import tifffile
from skimage import exposure, filters
from statsmodels.nonparametric.smoothers_lowess import lowess

import histofit
from benchmarks.timing import Row, medians, race, scene


def by_script(pixels: np.ndarray) -> tuple[np.ndarray, float, float]:
    """One smoothed curve, one fraction and the mean: much less than a row of histofit's."""
    counts, edges = np.histogram(pixels, 256)
    cut = filters.threshold_otsu(hist=(counts, edges[1:]))
    return lowess(counts, edges[1:], 0.05, 0), np.mean(pixels > cut), pixels.mean()


def prepared_by_script(pixels: np.ndarray) -> np.ndarray:
    smooth = filters.gaussian(pixels, 1.5)
    return exposure.histogram(smooth - filters.gaussian(smooth, 50))[0]


def rows(folder: Path) -> Iterator[Row]:
    def images(count: int, side: int) -> list[Path]:
        paths = [folder / f"{side}-{index}.tif" for index in range(count)]
        for path in paths:
            tifffile.imwrite(path, scene(side, side, np.uint16))
        return paths

    def stack(frames: int, side: int) -> Path:
        with tifffile.TiffWriter(folder / "stack.tif") as file:
            for _ in range(frames):
                file.write(scene(side, side, np.uint16), contiguous=True)
        return folder / "stack.tif"

    for count, side in (8, 2048), (200, 256):
        ours, theirs = medians(
            partial(images, count, side),
            histofit.compare,
            lambda paths: [by_script(iio.imread(path)) for path in paths],
            rounds=2,
        )
        yield race(f"Comparing {count} images of {side}×{side}, 16-bit", ours, "a loop", theirs, "2×")
    for frames, side in (50, 2048), (500, 256):
        ours, theirs = medians(
            partial(stack, frames, side),
            histofit.profile,
            lambda path: [by_script(frame) for frame in tifffile.memmap(path)],
            rounds=1,
        )
        yield race(f"A profile of {frames} frames of {side}×{side}, 16-bit", ours, "a loop", theirs, "2×")
    ours, theirs = medians(
        partial(scene, 4000, 6000),
        partial(histofit.histogram, denoise=1.5, flatten=50),
        prepared_by_script,
        rounds=1,
    )
    yield race("Denoising, flattening and counting 24 MP", ours, "scikit-image", theirs, "2×")
