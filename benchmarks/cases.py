"""Histograms whose truth is known: analytic densities, samples of real images, and combs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image
from scipy.special import ndtr

from histofit.arrays import Floats

LEVELS = np.arange(256.0)
#: Marron and Wand's normal mixtures, as (weight, mean, standard deviation).
MIXTURES = {
    "gaussian": [(1, 0, 1)],
    "skewed": [(0.2, 0, 1), (0.2, 0.5, 2 / 3), (0.6, 13 / 12, 5 / 9)],
    "strongly skewed": [(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)],
    "kurtotic": [(2 / 3, 0, 1), (1 / 3, 0, 0.1)],
    "outlier": [(0.1, 0, 1), (0.9, 0, 0.1)],
    "bimodal": [(0.5, -1, 2 / 3), (0.5, 1, 2 / 3)],
    "separated": [(0.5, -1.5, 0.5), (0.5, 1.5, 0.5)],
    "skewed bimodal": [(0.75, 0, 1), (0.25, 1.5, 1 / 3)],
    "trimodal": [(0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)],
    "claw": [(0.5, 0, 1)] + [(0.1, k / 2 - 1, 0.1) for k in range(5)],
    "asymmetric claw": [(0.5, 0, 1)] + [(2 ** (1 - k) / 31, k + 0.5, 2**-k / 10) for k in range(-2, 3)],
    "smooth comb": [(2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],
}
#: Photographs that come with scikit-image and have no comb of their own.
IMAGES = (
    "astronaut.png",
    "brick.png",
    "camera.png",
    "cell.png",
    "chelsea.png",
    "clock_motion.png",
    "coffee.png",
    "coins.png",
    "gravel.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "motorcycle_right.png",
    "page.png",
    "retina.jpg",
    "rocket.jpg",
    "text.png",
)


@dataclass(frozen=True, eq=False)
class Case:
    counts: Floats
    #: The probability of each bin.
    truth: Floats


def mixture(name: str, bins: int = 256) -> Floats:
    """The probabilities of equal bins from −4 to 4."""
    edges = np.linspace(-4, 4, bins + 1)
    mass = np.sum([weight * np.diff(ndtr((edges - mean) / sd)) for weight, mean, sd in MIXTURES[name]], 0)
    return mass / mass.sum()


def photograph(name: str, rng: np.random.Generator | None = None) -> Floats:
    """The probabilities of an image's grey levels; with `rng`, of a random crop to 80% of each side."""
    with Image.open(Path(skimage.data.data_dir, name)) as image:
        pixels = np.asarray(image.convert("L"))
    if rng:
        rows, columns = (slice(at := rng.integers(side // 5), at + side * 4 // 5) for side in pixels.shape)
        pixels = pixels[rows, columns]
    return np.bincount(pixels.ravel(), minlength=256) / pixels.size


def sampled(truth: Floats, pixels: int, rng: np.random.Generator) -> Case:
    return Case(rng.multinomial(pixels, truth).astype(float), truth)


def combed(scene: Floats, tone: Callable[[Floats], Floats], pixels: int, rng: np.random.Generator) -> Case:
    """A scene with one level of sensor noise, rounded, sent through a rising tone curve and rounded again.

    The truth is the same without the first rounding.
    """

    def between(edges: Floats) -> Floats:
        return np.diff(ndtr(edges[:, None] - LEVELS) @ scene, prepend=0, append=1).clip(0)

    edges, fine = LEVELS[1:] - 0.5, np.linspace(0, 255, 10_000)
    source = rng.multinomial(pixels, between(edges))
    counts = np.bincount(np.rint(tone(LEVELS)).clip(0, 255).astype(int), source, 256)
    return Case(counts, between(np.interp(edges, tone(fine), fine)))


def tone_curves(scene: Floats, rng: np.random.Generator) -> Iterator[Callable[[Floats], Floats]]:
    """A stretch about the mean, a gamma and an S-curve, each of random strength."""
    gain, gamma, bend = rng.uniform(1.2, 3), rng.uniform(1.2, 1.9) ** rng.choice([-1, 1]), rng.uniform(10, 25)
    middle = np.clip(scene @ LEVELS, 128 / gain, 255 - 128 / gain)
    yield lambda x: (x - middle) * gain + 127.5
    yield lambda x: 255 * (x / 255) ** gamma
    yield lambda x: x - bend * np.sin(2 * np.pi * x / 255)


def families(seed: int) -> dict[str, list[Case]]:
    rng = np.random.default_rng(seed)
    scenes = [photograph(name, rng) for name in IMAGES]
    sizes = (500, 5_000, 50_000)
    return {
        "Analytic": [sampled(mixture(name), pixels, rng) for name in MIXTURES for pixels in sizes],
        "Sampled": [sampled(scene, pixels, rng) for scene in scenes for pixels in sizes],
        "Combed": [combed(scene, tone, 300_000, rng) for scene in scenes for tone in tone_curves(scene, rng)],
    }
