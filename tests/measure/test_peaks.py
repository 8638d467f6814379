import pickle

import numpy as np
import pytest
from scipy import signal

import histofit
from histofit.measure import find_peaks

SMOOTHERS = [
    histofit.Lowess(),
    histofit.Lowess(bandwidth=0.2),
    histofit.KernelRegression(),
    histofit.Adaptive(),
]
each_smoother = pytest.mark.parametrize("method", SMOOTHERS, ids=["lowess", "raw", "kernel", "adaptive"])


def positions(source, method=SMOOTHERS[0]):
    return [peak.position for peak in find_peaks(method.fit(source)).peaks]


def test_measures_equal_scipys(mixture):
    fit = histofit.Lowess().fit(mixture((50, 110, 190), (8, 14, 11), (0.2, 0.5, 0.3)))
    curve = np.pad(fit.smoothed, 1)
    tops, expected = signal.find_peaks(curve, prominence=1000, width=0)
    found = find_peaks(fit)
    assert [peak.position for peak in found.peaks] == list(tops - 1)
    assert [peak.height for peak in found.peaks] == list(curve[tops])
    assert [peak.prominence for peak in found.peaks] == pytest.approx(expected["prominences"])
    assert [peak.width for peak in found.peaks] == pytest.approx(expected["widths"])
    assert found.valleys[0].height == curve[tops[0] : tops[1]].min()
    assert pickle.loads(pickle.dumps(found)) == found


def test_positions_and_widths_are_intensities():
    image = np.random.default_rng(0).normal(-3, 0.02, (500, 500))
    (peak,) = find_peaks(histofit.Lowess().fit(histofit.histogram(image))).peaks
    assert peak.position == pytest.approx(-3, abs=0.003)
    assert peak.width == pytest.approx(2.355 * 0.02, rel=0.04)


@each_smoother
@pytest.mark.parametrize("pixels", [2e3, 1e5, 1e8])
def test_noise_makes_no_peak(mixture, method, pixels):
    assert positions(mixture(pixels=pixels), method) == pytest.approx([80, 170], abs=12)


@each_smoother
def test_a_flat_histogram_has_no_peak(method):
    assert positions(np.random.default_rng(0).poisson(4000, 256), method) == []


@each_smoother
@pytest.mark.parametrize("gain", [0.7, 0.9, 1.05, 1.5, 3.3, 8])
def test_comb_teeth_are_not_peaks(comb, method, gain):
    assert positions(comb(gain), method) == pytest.approx([80, 170], abs=8)


@pytest.mark.parametrize("bins", [256, 4096])
def test_a_phase_of_one_percent_is_a_peak(mixture, bins):
    found = positions(mixture((60, 190), (10, 12), (0.99, 0.01), 260_000, bins))
    assert np.multiply(found, 256 / bins) == pytest.approx([60, 190], abs=8)


@each_smoother
@pytest.mark.parametrize("value", [0, 125])
def test_padding_hides_no_peak(mixture, method, value):
    counts = mixture()
    counts[value] += 20 * counts.sum()
    assert positions(counts, method) == pytest.approx(sorted([value, 80, 170]), abs=4)


def test_padding_right_beside_the_saddle_of_a_comb(comb):
    counts = comb(3.3)
    counts[:20], counts[0] = 0, 5 * counts.sum()
    assert positions(counts, histofit.Adaptive()) == pytest.approx([0, 80, 170], abs=4)


def test_missing_bins_make_no_valley(mixture, picture):
    histogram = histofit.histogram(picture(mixture()), ignore=(78, 79, 80, 81, 82))
    assert positions(histogram) == pytest.approx([80, 170], abs=4)


def test_an_empty_valley_is_cut_in_its_middle():
    found = find_peaks(histofit.Lowess().fit(np.bincount([40, 200], [9000, 1000], 256)))
    assert [valley.position for valley in found.valleys] == pytest.approx([120], abs=1)


def test_end_bins_and_lone_pixels_are_peaks():
    assert positions(np.bincount([0, 255], [700, 300])) == [0, 255]
    assert positions(np.bincount([9], minlength=256)) == [9]
    assert positions(np.arange(256) * 100, histofit.Ols()) == [255]
