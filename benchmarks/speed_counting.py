"""Counting arrays, from Python."""

import importlib.util
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import exposure

from benchmarks.timing import Row, medians, race, scene
from histofit import histogram


def opencv(pixels: np.ndarray) -> np.ndarray:
    levels = 256**pixels.itemsize
    return cv2.calcHist([pixels], [0], None, [levels], [0, levels])


def rows(folder: Path) -> Iterator[Row]:
    peers = {"scikit-image": exposure.histogram, "OpenCV": opencv}
    if importlib.util.find_spec("ihist"):  # It has no wheel for Linux on Arm.
        peers["ihist"] = importlib.import_module("ihist").histogram
    for dtype in np.uint8, np.uint16:
        pixels = scene(4000, 6000, dtype)
        counted = histogram(pixels)
        np.testing.assert_array_equal(counted.counts, np.histogram(pixels, counted.edges)[0])
        ours, *theirs = medians(partial(scene, 4000, 6000, dtype), histogram, *peers.values())
        for name, elapsed in zip(peers, theirs, strict=True):
            yield race(
                f"Counting 24 MP, {8 * pixels.itemsize}-bit",
                ours,
                name,
                elapsed,
                "4×" * (name == "scikit-image"),
            )
    for name, make in (
        ("24 MP, float", partial(scene, 4000, 6000, np.float32)),
        ("64×64, 8-bit", partial(scene, 64, 64)),
    ):
        ours, theirs = medians(make, histogram, exposure.histogram)
        yield race(f"Counting {name}", ours, "scikit-image", theirs)
