import pickle
from itertools import pairwise

import numpy as np
import pytest
from skimage import data, filters

import histofit
from histofit.measure import Phases, Thresholds, find_peaks

AUTOMATIC = ["valleys", "otsu", "multiotsu", "triangle", "phases"]
PICTURES = [data.camera(), 255 - data.camera(), data.coins(), data.text(), data.moon()]


def cut(image, bins=256, **settings):
    histogram = histofit.histogram(image, bins=bins)
    return Thresholds(**settings).find(
        histogram, lambda: find_peaks(histofit.Lowess().fit(histogram)), lambda: Phases().fit(histogram)
    )


def counted(image, thresholds):
    return tuple(int(((image > a) & (image <= b)).sum()) for a, b in pairwise([-np.inf, *thresholds, np.inf]))


@pytest.mark.parametrize("image", PICTURES)
def test_equal_scikit_image_on_8_bit_images(image):
    assert cut(image, method="otsu").thresholds == (filters.threshold_otsu(image),)
    assert cut(image, method="triangle").thresholds == (filters.threshold_triangle(image),)
    for classes in (3, 4):
        expected = tuple(filters.threshold_multiotsu(image, classes))
        assert cut(image, method="multiotsu", classes=classes).thresholds == expected


@pytest.mark.parametrize("classes", [2, 3, 4, 5, 6])
def test_multi_otsu_on_many_bins_cuts_midway_between_equal_phases(classes):
    rng = np.random.default_rng(0)
    image = rng.normal(rng.integers(classes, size=(500, 500)), 0.2)
    found = cut(image, bins=4096, method="multiotsu", classes=classes)
    assert found.thresholds == pytest.approx(np.arange(classes - 1) + 0.5, abs=0.02)


@pytest.mark.parametrize("method", AUTOMATIC)
@pytest.mark.parametrize(
    ("dtype", "scale"), [("uint8", 1), ("uint16", 211), ("int16", -37), ("float64", 0.01)]
)
def test_classes_hold_the_pixels_that_a_mask_would(method, dtype, scale):
    rng = np.random.default_rng(0)
    image = (scale * rng.normal(rng.choice([70, 170], (400, 400)), 12)).astype(dtype)
    found = cut(image, method=method)
    assert found.thresholds
    assert found.pixels == counted(image, found.thresholds)
    assert found.fractions == pytest.approx(np.divide(found.pixels, image.size))
    if method in ("valleys", "otsu", "phases"):
        assert found.fractions == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("method", AUTOMATIC)
@pytest.mark.parametrize(
    ("low", "high", "middle"), [(0, 255, 127), (0, 1, 0), (40, 60, 50), (0.25, 0.75, 0.5)]
)
def test_two_levels_are_cut_midway(method, low, high, middle):
    found = cut(np.array([[low, low, high]]), method=method)
    assert (found.thresholds, found.pixels, found.reason) == ((middle,), (2, 1), "")


@pytest.mark.parametrize("method", AUTOMATIC)
def test_one_level_has_no_threshold(method):
    found = cut(np.full((4, 4), 9, np.uint8), method=method)
    assert (found.thresholds, found.pixels, found.suggestion) == ((), (16,), "")
    assert "one level" in found.reason


@pytest.mark.parametrize(("method", "words"), [("valleys", "one peak"), ("phases", "one phase")])
def test_a_method_without_an_answer_offers_one_that_has(mixture, picture, method, words):
    image = picture(mixture([120], [15], [1], 1e5))
    found = cut(image, method=method)
    assert not found.thresholds
    assert words in found.reason
    assert cut(image, method=found.suggestion).thresholds


def test_multi_otsu_needs_a_level_for_each_class():
    image = np.array([[0, 100, 100, 250]], np.uint8)
    assert cut(image, method="multiotsu", classes=3).pixels == (1, 2, 1)
    assert "4 classes" in cut(image, method="multiotsu", classes=4).reason


def test_manual_thresholds_are_sorted_snapped_and_in_the_lower_class():
    method = Thresholds("manual", values=[200, 10.7, 10.2])
    assert pickle.loads(pickle.dumps(method)).values == (10.2, 10.7, 200)
    histogram = histofit.histogram(np.arange(256, dtype=np.uint8)[None])
    found = method.find(histogram, pytest.fail, pytest.fail)
    assert (found.thresholds, found.pixels) == ((10, 200), (11, 190, 55))


@pytest.mark.parametrize("values", [[np.nan], [np.inf], ["1"], "12", 5, None, [True], [10**400], range(16)])
def test_bad_manual_thresholds_are_refused(values):
    with pytest.raises(histofit.HistofitError, match="Thresholds values must be"):
        Thresholds("manual", values=values)
