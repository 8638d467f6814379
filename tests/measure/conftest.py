import numpy as np
import pytest
from scipy.special import ndtr


@pytest.fixture
def mixture():
    """Poisson counts of Gaussians on an axis from 0 to 256, with the tails clipped into the end bins."""
    rng = np.random.default_rng(0)

    def draw(means=(80, 170), sigmas=(14, 16), fractions=(0.6, 0.4), pixels=1e6, bins=256):
        edges = np.r_[-np.inf, np.arange(bins - 1) + 0.5, np.inf] * 256 / bins
        shares = np.diff(ndtr((edges - np.c_[list(means)]) / np.c_[list(sigmas)]))
        return rng.poisson(pixels * np.array(fractions) @ shares)

    return draw


@pytest.fixture
def comb(mixture):
    """The default mixture, recorded in levels `gain` bins wide and rounded to 256 bins."""

    def draw(gain):
        counts = mixture(pixels=1e7, bins=int(256 / gain))
        return np.bincount((np.arange(len(counts)) * gain + 0.5).astype(int), counts, 256)

    return draw


@pytest.fixture
def picture():
    """An 8-bit image with these counts."""
    return lambda counts: np.repeat(np.arange(len(counts), dtype=np.uint8), counts)[None]
