"""Files that change after they were opened."""

import os
import time

import numpy as np
import pytest
import tifffile

from histofit import errors
from histofit.formats import open_image
from histofit.version import SOFTWARE
from tests.formats.formats import write_one_of_each
from tests.formats.pixels import noise, pixels, stack
from tests.formats.test_folder import write_slice
from tests.formats.test_tiff_stack import write_ome_parts


def rewrite(path):
    """The same size, in the same place, one tick of the file system's clock later."""
    time.sleep(0.02)
    path.write_bytes(path.read_bytes())


def test_every_format_notices_that_it_was_rewritten(tmp_path):
    for file in write_one_of_each(tmp_path):
        image = open_image(file)
        stack(image)
        assert not image.changed()
        rewrite(file)
        assert image.changed()
        with pytest.raises(errors.FileChanged, match=file.name):
            pixels(image)


def test_replacement_with_the_same_size_and_date(tmp_path):
    old, new = tmp_path / "old.tif", tmp_path / "new.tif"
    for value, path in enumerate((old, new)):
        tifffile.imwrite(path, np.full((8, 9), value, "u1"))
        os.utime(path, (1e9, 1e9))
    image = open_image(old)
    new.replace(old)
    assert image.changed()
    with pytest.raises(errors.FileChanged):
        pixels(image)


@pytest.mark.parametrize("change", [rewrite, os.unlink, lambda path: os.truncate(path, 300)])
def test_change_in_the_middle_of_a_read(path, small_blocks, change):
    tifffile.imwrite(path, noise(60, 60))
    blocks = open_image(path).read(0, (0,))
    next(blocks)
    change(path)
    with pytest.raises(errors.FileChanged, match=path.name):
        next(blocks)


def test_change_while_a_block_is_decoded(path, monkeypatch):
    import imagecodecs

    decode = imagecodecs.png_decode
    write_slice(path, 1)
    monkeypatch.setattr(imagecodecs, "png_decode", lambda data: rewrite(path) or decode(data))
    with pytest.raises(errors.FileChanged):
        pixels(path)


@pytest.mark.parametrize("source", ["z0.ome.tif", ""])
def test_part_of_an_ome_tiff(tmp_path, source):
    write_ome_parts(tmp_path, noise(3, 8, 9))
    image = open_image(tmp_path / source)
    assert not image.changed()
    rewrite(tmp_path / "z2.ome.tif")
    assert image.changed()
    pixels(image, frame=1)
    with pytest.raises(errors.FileChanged, match="z2"):
        pixels(image, frame=2)


def test_folder_changes_with_its_slices_alone(tmp_path):
    for number in range(3):
        write_slice(tmp_path / f"{number}.png", number)
    image = open_image(tmp_path)
    (tmp_path / "summary.csv").write_text("a,b")
    tifffile.imwrite(tmp_path / "mask.tif", noise(2, 3), software=SOFTWARE)
    assert not image.changed()
    write_slice(tmp_path / "3.png", 3)
    assert image.changed()

    image = open_image(tmp_path)
    (tmp_path / "1.png").unlink()
    assert image.changed()
    with pytest.raises(errors.FileChanged, match=r"1\.png"):
        pixels(image, frame=1)


def test_slices_are_not_looked_at_more_than_needed(tmp_path, monkeypatch):
    for number in range(100):
        write_slice(tmp_path / f"{number}.png", number)
    image, seen, stat = open_image(tmp_path), [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **options: seen.append(str(path)) or stat(path, **options))
    pixels(image, frame=7)
    assert {name for name in seen if name.endswith(".png")} == {str(tmp_path / "7.png")}
    seen.clear()
    assert not image.changed()
    assert len(seen) == 100


def test_array_never_changes():
    assert not open_image([[1]]).changed()
