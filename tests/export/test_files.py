import csv
import errno
import os

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

from histofit import Ellipse, HistofitError, Settings, Thresholds, analyze_image, save, save_mask
from histofit.export.table import delimited


def test_the_csv_reads_back_exactly(picture, tmp_path):
    analysis = analyze_image(picture("a.tif", dtype=np.float32)[0], Settings(fits=["kernel", "ols"]))
    save(analysis, tmp_path / "a.csv")
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    assert table.dtype.names == ("intensity", "bin_start", "bin_end", "count", "smoothed", "ols", "kernel")
    np.testing.assert_array_equal(table["bin_end"], analysis.histogram.edges[1:])
    np.testing.assert_array_equal(table["smoothed"], analysis.fits["adaptive"].values)
    np.testing.assert_array_equal(table["kernel"], analysis.fits["kernel"].values)


def test_text_stays_text_and_numbers_stay_numbers():
    (row,) = csv.reader(delimited([["=1+1.png", "@x", "-y", 'a,"b"', "c\r=d", -1.5]]).splitlines())
    assert row == ["'=1+1.png", "'@x", "'-y", 'a,"b"', "c\\r=d", "-1.5"]


def test_a_full_disk_leaves_the_old_file_whole(picture, tmp_path, monkeypatch):
    analysis, target = analyze_image(picture()[0]), tmp_path / "out" / "a.csv"
    target.parent.mkdir()
    target.write_text("old")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HistofitError, match=r"a\.csv: No space left on device.*unchanged"):
        save(analysis, target)
    assert list(target.parent.iterdir()) == [target]
    assert target.read_text() == "old"


def test_the_source_is_never_overwritten_under_any_name(picture, tmp_path):
    path, _ = picture()
    analysis, before = analyze_image(path), path.read_bytes()
    os.link(path, tmp_path / "link.csv")
    with pytest.raises(HistofitError, match="source image"):
        save(analysis, tmp_path / "link.csv")
    with pytest.raises(HistofitError, match="source image"):
        save_mask(analysis, path, tmp_path / "." / path.name)
    assert path.read_bytes() == before


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(
    "rule", [Thresholds(), Thresholds("multiotsu"), Thresholds("manual", values=(70.1, 150))]
)
def test_the_mask_holds_the_tables_pixels(picture, tmp_path, dtype, rule):
    path, pixels = picture("a.tif", shape=(700, 600), dtype=dtype)
    settings = Settings(thresholds=rule).changed("counting", region=Ellipse(0, 0, 600, 700), ignore=[60])
    analysis = analyze_image(path, settings)
    save_mask(analysis, path, tmp_path / "mask.png")
    mask = iio.imread(tmp_path / "mask.png")
    assert np.bincount(mask.ravel()).tolist() == [
        sum(analysis.histogram.excluded.values()),
        *analysis.classes.pixels,
    ]
    assert pixels[mask == 1].max().item() <= analysis.classes.thresholds[0] < pixels[mask == 2].min().item()
    if rule.values and dtype == np.float32:
        assert analysis.classes.thresholds == rule.values


def test_a_stacks_mask_is_a_tiff_stack(picture, tmp_path):
    stack = np.stack([picture()[1]] * 5)
    analysis = analyze_image(stack)
    with pytest.raises(HistofitError, match=r"\.tif"):
        save_mask(analysis, stack, tmp_path / "mask.png")
    save_mask(analysis, stack, tmp_path / "mask.tif")
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "mask.tif"), 1 + (stack > analysis.classes.thresholds[0])
    )


def test_a_mask_of_changed_pixels_is_refused(picture, tmp_path):
    path, _ = picture()
    analysis = analyze_image(path)
    picture(levels=(150, 240))
    with pytest.raises(HistofitError, match="not those that were counted"):
        save_mask(analysis, path, tmp_path / "mask.png")
    assert list(tmp_path.iterdir()) == [path]


def test_a_mask_beside_its_slices_is_not_another_slice(picture, tmp_path):
    path, _ = picture("stack/1.png")
    save_mask(analyze_image(path), path, tmp_path / "stack/1-mask.png")
    assert analyze_image(tmp_path / "stack").histogram.source.frames == 1
