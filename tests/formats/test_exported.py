"""Telling histofit's own pictures from the user's, and pictures from other files."""

import gzip

import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL.PngImagePlugin import PngInfo

from histofit import formats
from histofit.formats import image_files, open_image
from histofit.version import SOFTWARE
from tests.formats.formats import write_one_of_each
from tests.formats.pixels import noise, refusal


def write_png(path, shape=(8, 9), **texts):
    info = PngInfo()
    for key, text in texts.items():
        info.add_text(key, text)
    PIL.Image.fromarray(noise(*shape)).save(path, "PNG", pnginfo=info)


@pytest.mark.parametrize("options", [{}, {"bigtiff": True}, {"byteorder": ">"}])
def test_mask_beside_its_slices_is_skipped_whatever_its_name_and_size(tmp_path, options):
    write_png(tmp_path / "1.png")
    write_png(tmp_path / "2.png", Comment="x" * 5000, Software=SOFTWARE)
    tifffile.imwrite(tmp_path / "labels", noise(4000, 9), rowsperstrip=1, software=SOFTWARE, **options)
    assert image_files(tmp_path) == [tmp_path / "1.png"]
    assert open_image(tmp_path).frames == 1


def test_tag_is_found_behind_the_pixels(path):
    PIL.Image.fromarray(noise(99, 99)).save(path, "TIFF", compression="tiff_lzw", software=SOFTWARE)
    assert formats.written_by_histofit(path)


def test_only_the_software_tag_counts(tmp_path):
    write_png(tmp_path / "a-mask.png", Comment=SOFTWARE)
    write_png(tmp_path / "b.png", Software=f"{SOFTWARE} and GIMP")
    tifffile.imwrite(tmp_path / "c-mask.tif", noise(8, 9), description=SOFTWARE)
    (tmp_path / "d.tif").write_bytes(b"II+\0\x08\0\0\0" + b"\xff" * 8)
    assert len(image_files(tmp_path)) == 4
    assert not any(map(formats.written_by_histofit, [tmp_path, tmp_path / "gone", *tmp_path.iterdir()]))


def test_folder_of_masks_alone_is_a_stack_but_no_input_to_a_batch(tmp_path):
    write_png(tmp_path / "figure.png", (20, 30, 3), Software=SOFTWARE)
    assert "no images" in refusal(tmp_path)
    for name in ("1.png", "2.png"):
        write_png(tmp_path / name, Software=SOFTWARE)
    assert open_image(tmp_path).frames == 2
    assert image_files(tmp_path) == []


def test_every_readable_format_is_a_picture(tmp_path):
    assert all(map(formats.is_picture, write_one_of_each(tmp_path)))
    assert not formats.is_picture(tmp_path)
    assert not formats.is_picture(tmp_path / "gone.png")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"8BPS\0\1", True),
        (b"%PDF-1.7", True),
        (b"\x89PNG\r\n\x1a\n", True),
        (b"<svg/>", True),
        (b"\xef\xbb\xbf<!--" + b" licence" * 200 + b"-->\n<svg/>", True),
        (gzip.compress(b"<svg/>"), True),
        (b"", False),
        (b"intensity,count\n0,1\n", False),
        (b"<!DOCTYPE html><svg/>", False),
        (gzip.compress(np.arange(9).tobytes()), False),
        (b"\x1f\x8b\x08 broken", False),
    ],
    ids=range(11),
)
def test_picture_is_told_by_its_content(tmp_path, content, expected):
    (tmp_path / "file.png").write_bytes(content)
    assert formats.is_picture(tmp_path / "file.png") is expected
