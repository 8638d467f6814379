"""The outline of a specimen, and some classes of a mask."""

import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage

from histofit import HistofitError, Mask, histogram
from histofit.formats import open_image
from histofit.pixels.regions import Specimen

Y, X = np.indices((400, 480))
RADIUS = np.hypot(X - 270, Y - 180)
DISC = RADIUS < 120


def scan(rng, core, around=20, porosity=0.2, grain=140, pore=20, noise=8):
    field = ndimage.gaussian_filter(rng.normal(size=X.shape), 3)
    inside = np.where(field < np.quantile(field, porosity), pore, grain)
    return rng.normal(ndimage.gaussian_filter(np.where(core, inside, around) * 1.0, 1), noise)


def overlap(values, core):
    found = Specimen().stencils(open_image(values))(0)(slice(0, 400), slice(0, 480))
    return (found & core).sum() / (found | core).sum()


@pytest.mark.parametrize(
    "core",
    [
        DISC,
        (abs(X - 150) < 110) & (abs(Y - 260) < 80),
        (abs(X - 220) < 160) & (abs(Y - 200) < 150) & ((X < 220) | (Y < 200)),
        abs(X - 220) < 130,
    ],
    ids=["disc", "block", "concave", "lengthwise"],
)
def test_any_shape_is_found_with_its_pores(rng, core):
    assert overlap(scan(rng, core), core) > 0.97


@pytest.mark.parametrize(
    "options",
    [
        {"around": np.where(RADIUS < 150, 55, 20)},
        {"around": np.where(RADIUS < 140, 400, 20)},
        {"around": np.where(abs(RADIUS - 142) < 8, 150, 20)},
        {"around": 220, "pore": 220, "grain": 80},
        {"porosity": 0.5},
        {"noise": 45},
        {"pore": 255, "porosity": 0.08},
        {"porosity": 0, "grain": 120 + RADIUS**2 / 240},
    ],
    ids=["plastic sleeve", "steel sleeve", "tube and gap", "dark", "porous", "noisy", "minerals", "cupped"],
)
def test_a_core_is_found_within_its_surroundings(rng, options):
    assert overlap(scan(rng, DISC, **options), DISC) > 0.96


@pytest.mark.parametrize("padding", [-2000, np.nan])
def test_a_reconstruction_circle_is_not_the_specimen(rng, padding):
    values = np.where(np.hypot((X - 240) / 240, (Y - 200) / 200) < 1, scan(rng, DISC), padding)
    assert overlap(values, DISC) > 0.96


def test_each_frame_has_its_own_outline_or_none(rng):
    cores = [RADIUS < 0, DISC, np.hypot(X - 120, Y - 250) < 90]
    stack = np.array([scan(rng, core) for core in cores])
    assert histogram(stack, region=Specimen()).pixels == pytest.approx(np.sum(cores), rel=0.03)
    with pytest.raises(HistofitError, match=r"No specimen .* frame 0"):
        histogram(stack, region=Specimen(), frame=0)


def test_no_specimen_is_an_error(rng):
    nothing, everything = RADIUS < 0, RADIUS >= 0
    for values in (
        np.ones((1, 1)),
        X * 0,
        X * np.nan,
        scan(rng, everything),
        scan(rng, nothing, 200 - RADIUS / 2),
    ):
        with pytest.raises(HistofitError, match="No specimen"):
            histogram(values, region=Specimen())


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("labels", [[2], [3, 1, 3], [0], None])
def test_a_mask_selects_its_labels(rng, tmp_path, saved, labels):
    values, classes = rng.integers(0, 256, (30, 41), np.uint8), rng.integers(0, 4, (30, 41), np.uint8)
    iio.imwrite(tmp_path / "mask.png", classes)
    mask = Mask(tmp_path / "mask.png" if saved else classes, labels=labels)
    assert mask.labels == (labels and tuple(sorted(set(labels))))
    wanted = values[np.isin(classes, labels or [1, 2, 3])]
    assert np.array_equal(histogram(values, region=mask).counts, np.bincount(wanted, minlength=256))


@pytest.mark.parametrize("labels", [[], [1.5], "2", [np.nan]])
def test_labels_are_whole_numbers(labels):
    with pytest.raises(HistofitError, match="labels"):
        Mask(np.eye(3), labels=labels)


def test_a_coloured_mask_has_no_labels(rng, tmp_path):
    iio.imwrite(tmp_path / "mask.png", rng.integers(0, 4, (9, 9, 3), np.uint8))
    with pytest.raises(HistofitError, match="colours"):
        histogram(np.eye(9), region=Mask(tmp_path / "mask.png", labels=[1]))
