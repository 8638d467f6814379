"""Large masks, outlines and reports take memory in proportion to the work."""

import json
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
import tifffile
from skimage.measure import points_in_poly

import histofit
from histofit import HistofitError, Polygon, Settings, Thresholds


@contextmanager
def at_most(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


def test_the_mask_of_a_large_tiled_image_is_streamed_both_ways(tmp_path):
    tile, side = np.uint8(200) * np.tri(512, dtype=np.uint8), 30
    path, mask = tmp_path / "large.tif", tmp_path / "mask.tif"
    tiles = (tile for _ in range(side**2))
    tifffile.imwrite(path, tiles, shape=(512 * side,) * 2, dtype="u1", tile=tile.shape, compression="zstd")
    settings = Settings(fits=(), thresholds=Thresholds("manual", values=[9])).changed("counting", ignore=[0])
    analysis = histofit.analyze_image(path, settings)
    with at_most(150):  # A frame of labels is 236 MB.
        histofit.save_mask(analysis, path, mask)
        assert histofit.histogram(path, region=mask).pixels == analysis.classes.pixels[1]


def test_a_polygon_of_many_corners(rng):
    angles = np.linspace(0, 2 * np.pi, 50_000, endpoint=False)
    corners = 1000 + rng.uniform(700, 900, (len(angles), 1)) * np.c_[np.cos(angles), np.sin(angles)]
    polygon = Polygon(corners.tolist())
    with at_most(80):
        inside = polygon.inside(slice(0, 2000), slice(0, 2000))
    x, y = rng.integers(0, 2000, (2, 300))
    np.testing.assert_array_equal(inside[y, x], points_in_poly(np.c_[x, y] + 0.5, corners))


def test_a_report_with_a_large_mask_or_with_endless_values(tmp_path):
    region = {"kind": "mask", "shape": [12_000, 10_000], "bits": "AAAA" * 5_000_000}
    report = {"format": "histofit report", "format_version": 1, "settings": {"counting": {"region": region}}}
    (path := tmp_path / "report.json").write_text(json.dumps(report))
    with at_most(100):
        histofit.load_settings(path)
    path.write_text(json.dumps(report | {"settings": {}})[:-1] + ', "results": [' + "{}," * 7_000_000 + "0]}")
    with at_most(30), pytest.raises(HistofitError, match="more than 4,000,000 values"):
        histofit.load_settings(path)
