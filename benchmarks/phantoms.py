"""Blurred, noisy phantoms with known area fractions, and how well each method recovers them.

usage: python benchmarks/phantoms.py [--cases N] [--seed N]
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter


def microstructure(rng: np.random.Generator, phases: int, size: int) -> NDArray[np.intp]:
    """Labels in one of three arrangements: grains that all touch, layers, or inclusions laid over each other."""
    grain = rng.uniform(4, 14)
    shares = 0.05 + (1 - 0.05 * phases) * rng.dirichlet(np.full(phases, 2.0))

    def field() -> NDArray[np.float64]:
        smooth = gaussian_filter(rng.standard_normal((size, size)), grain, mode="wrap")
        return smooth / smooth.std()

    kind = rng.integers(3)
    if kind == 0:
        return np.argmax([field() + 0.7 * np.log(share) for share in shares], axis=0)
    if kind == 1:
        depth = field()
        labels = np.digitize(depth, np.quantile(depth, np.cumsum(shares)[:-1]))
        return labels if rng.random() < 0.5 else rng.permutation(phases)[labels]
    labels = np.zeros((size, size), np.intp)
    for phase in range(1, phases):
        depth = field()
        labels[depth < np.quantile(depth, shares[phase] / shares[: phase + 1].sum())] = phase
    return rng.permutation(phases)[labels]


def phantom(
    rng: np.random.Generator, phases: int, size: int = 512
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """An 8-bit image, and the true fraction of each phase by rising level.

    The blur is 0.5 to 2.5 pixels. The closest two levels are 3 to 8 noise widths apart, and in two
    thirds of the images each phase has a noise of its own. Values beyond 0 and 255 are clipped.
    """
    labels = microstructure(rng, phases, size)
    steps = np.r_[0, np.cumsum(rng.uniform(1, 1.8, phases - 1))]
    low, high = rng.uniform(15, 60), rng.uniform(150, 230)
    levels = low + (high - low) * steps / steps[-1] if phases > 1 else np.array([(low + high) / 2])
    noise = np.diff(levels).min(initial=high - low) / np.exp(rng.uniform(np.log(3), np.log(8)))
    noises = noise * np.exp(rng.normal(0, 0.15, phases) * (rng.random() < 2 / 3))
    blur = rng.uniform(0.5, 2.5)
    image = rng.normal(gaussian_filter(levels[labels], blur), gaussian_filter(noises[labels], blur))
    fractions = np.bincount(labels.ravel(), minlength=phases) / labels.size
    return image.round().clip(0, 255).astype(np.uint8), fractions
