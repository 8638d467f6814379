"""Shapes of histogram that real scans and drawings have."""

import numpy as np
import pytest

from histofit import Adaptive, Phases, histogram
from histofit.measure import find_peaks


def test_leaving_out_a_clipped_tail_leaves_it_out_of_the_fractions(rng):
    pixels = (
        np.r_[rng.normal(-5, 15, 300_000), rng.normal(150, 12, 100_000)].round().clip(0, 255).astype(np.uint8)
    )
    bright = (pixels[pixels > 0] > 80).mean()
    assert Phases(2).fit(histogram(pixels, ignore=[0])).fractions[1] == pytest.approx(bright, abs=0.01)


def test_flat_colours_far_apart_are_peaks_and_not_a_comb():
    counts, levels = np.full(256, 1500), np.cumsum([20, 14, 25, 18, 30, 12, 22, 19, 27, 16])
    counts[levels] = 21000
    assert [peak.position for peak in find_peaks(Adaptive().fit(counts)).peaks] == levels.tolist()


def test_a_single_pixel_is_its_own_peak():
    assert [peak.position for peak in find_peaks(Adaptive().fit(np.eye(256)[7])).peaks] == [7]
