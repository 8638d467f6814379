"""Phases as real scans show them, and as a user steers them."""

import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import histofit
from benchmarks.phantoms import rough_phantom
from histofit import Phases, histogram

PIXELS = 400_000


def image(*parts):
    return np.concatenate(parts).round().clip(0, 255).astype(np.uint8)[None]


def saturated(rng, level):
    return image(rng.normal(90, 9, 40_000), rng.normal(160, 9, 40_000), rng.normal(level, 9, 20_000))


def test_a_phase_that_leans_is_one_phase(rng):
    bright = 110 + rng.gamma(3, 9, 3 * PIXELS // 4) + rng.normal(0, 4, 3 * PIXELS // 4)
    fit = Phases().fit(histogram(image(rng.normal(50, 8, PIXELS // 4), bright)))
    assert fit.fractions == pytest.approx([0.25, 0.75], abs=0.005)
    assert fit.means == pytest.approx([50, bright.mean()], abs=1)
    assert fit.sigmas == pytest.approx([8, bright.std()], rel=0.1)


def test_heavy_tails_are_no_phases(rng):
    fit = Phases().fit(histogram(image(rng.logistic(128, 9, PIXELS))))
    assert fit.method.count == 1
    assert not fit.caveat


def test_a_fringe_that_is_clipped_belongs_to_its_phase(rng):
    fringe = 60 - abs(rng.normal(0, 45, PIXELS // 4))
    air, solid = rng.normal(60, 4, PIXELS // 2), rng.normal(180, 25, PIXELS // 4)
    fit = Phases().fit(histogram(image(fringe, air, solid)))
    assert fit.fractions == pytest.approx([0.75, 0.25], abs=0.01)


def test_a_shoulder_is_a_phase(mixture):
    fit = Phases().fit(mixture((100, 133), (12, 12), (0.75, 0.25)))
    assert fit.fractions == pytest.approx([0.75, 0.25], abs=0.02)


def test_the_count_holds_when_the_region_changes():
    rng = np.random.default_rng(0)
    for phases in (1, 2, 2, 3):
        scan, _ = rough_phantom(rng, phases)
        fits = [Phases().fit(histogram(scan[cut:, cut:])) for cut in (0, 10, 20)]
        assert [fit.method.count for fit in fits] == [phases] * 3
        assert not any(fit.caveat for fit in fits)


def test_repeated_pixels_are_no_further_evidence(rng):
    enlarged = np.kron(rng.normal(120, 25, (48, 48)), np.ones((12, 12))).round().clip(0, 255)
    fit = Phases().fit(histogram(enlarged.astype(np.uint8)))
    assert fit.method.count == 1
    assert fit.standardized_residuals[80:160].std() == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(("level", "fractions"), [(400, [0.4, 0.4, 0.2]), (-100, [0.2, 0.4, 0.4])])
def test_a_saturated_phase_keeps_its_pixels(rng, level, fractions):
    fit = Phases().fit(histogram(saturated(rng, level)))
    assert fit.fractions == pytest.approx(fractions, abs=0.003)
    assert fit.padding == 0
    assert "saturated" in fit.caveat
    assert ((fit.thresholds > 0) & (fit.thresholds < 255)).all()


def test_a_small_saturated_phase_keeps_its_mixed_pixels(rng):
    field = gaussian_filter(rng.normal(size=(1000, 1000)), 5)
    levels = np.choose(np.digitize(field, np.quantile(field, [0.15, 0.98])), [40.0, 120.0, 290.0])
    fit = Phases().fit(histogram(image(rng.normal(gaussian_filter(levels, 1.2), 10).ravel())))
    assert fit.fractions == pytest.approx([0.15, 0.83, 0.02], abs=0.006)


def test_saturation_that_compression_has_spread_is_no_padding(rng):
    ringing = rng.choice(np.arange(251, 256), 20_000, p=[0.05, 0.1, 0.7, 0.1, 0.05])
    fit = Phases().fit(histogram(image(rng.normal(90, 9, 40_000), rng.normal(160, 9, 40_000), ringing)))
    assert fit.fractions == pytest.approx([0.4, 0.4, 0.2], abs=0.003)


def test_bare_counts_are_saturated_at_the_top_and_padded_at_the_bottom(rng):
    top, bottom = (np.bincount(saturated(rng, level)[0], minlength=256) for level in (400, -100))
    assert Phases().fit(top).fractions == pytest.approx([0.4, 0.4, 0.2], abs=0.003)
    fit = Phases().fit(bottom)
    assert (fit.method.count, fit.padding) == (2, pytest.approx(0.2))
    assert "taken as padding" in fit.caveat
    assert Phases(seeds=[0]).fit(bottom).fractions == pytest.approx([0.2, 0.4, 0.4], abs=0.003)


def test_a_seed_starts_a_phase_that_the_counts_alone_do_not_show(mixture):
    counts = mixture((60, 150, 174), (12, 12, 12), (0.3, 0.6, 0.1), pixels=1e5)
    assert Phases().fit(counts).method.count == 2
    fit = Phases(seeds=[185]).fit(counts)
    assert fit.means == pytest.approx([60, 150, 174], abs=4)
    assert fit.method == Phases(3, seeds=[185])


@pytest.mark.parametrize("seeds", [[68], [95, 160], [80, 80]])
def test_a_seed_on_a_peak_adds_no_phase(mixture, seeds):
    assert Phases(seeds=seeds).fit(mixture()).means == pytest.approx([80, 170], abs=0.3)


@pytest.mark.parametrize("seed", [250, 1e300])
def test_a_seed_stays_where_there_are_no_pixels(mixture, seed):
    fit = Phases(seeds=[seed]).fit(mixture(sigmas=(8, 8)))
    assert fit.fractions == pytest.approx([0.6, 0.4, 0], abs=0.003)
    assert "distinct" in fit.caveat


def test_a_locked_mean_is_held(mixture):
    fit = Phases(locked=[83.3]).fit(histofit.Histogram.from_counts(mixture(bins=64), np.arange(65) * 4 - 2))
    assert list(fit.means) == [83.3, pytest.approx(170, abs=2)]
    assert abs(fit.standardized_residuals).max() > 5


def test_placed_phases_raise_the_count(mixture):
    assert list(Phases(1, locked=[170, 80]).fit(mixture()).means) == [80, 170]


def test_seeded_levels_are_not_merged():
    counts = np.bincount([10, 20, 200], [100, 100, 200])
    assert Phases(2, seeds=[9], locked=[20]).fit(counts).fractions == pytest.approx([0.25, 0.75])


def test_residuals_are_zero_where_missing_or_padding(mixture, picture):
    counts = mixture()
    counts[125] += 100_000
    residuals = Phases().fit(histogram(picture(counts), ignore=[80])).standardized_residuals
    assert list(residuals[[80, 125]]) == [0, 0]
    assert residuals[40:210].std() == pytest.approx(1, abs=0.2)


def test_seeds_and_locks_are_stored_as_lists(tmp_path):
    settings = histofit.Settings().using(Phases(seeds=np.array([190, 50]), locked=[118]))
    histofit.save(histofit.analyze_image(histofit.sample_path(), settings), path := tmp_path / "report.json")
    assert json.loads(path.read_text())["settings"]["phases"]["seeds"] == [50, 190]
    assert histofit.load_settings(path).phases == settings.phases


@pytest.mark.parametrize(
    "given",
    [{"seeds": 3}, {"seeds": ["a"]}, {"locked": [np.nan]}, {"seeds": range(5), "locked": range(5, 9)}],
)
def test_bad_seeds_and_locks_are_named(given):
    with pytest.raises(histofit.HistofitError, match=r"Phases (seeds|locked)"):
        Phases(**given)
