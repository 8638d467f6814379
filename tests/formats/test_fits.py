import gzip

import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_array_equal

from histofit.formats import open_image
from tests.formats.pixels import noise, pixels, refusal, stack


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "f4", "f8"])
def test_every_type_comes_back_as_itself(path, dtype):
    limits = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    array = np.array([[limits.min, 5, limits.max]], dtype)
    fits.writeto(path, array)
    assert open_image(path).dtype == dtype
    assert_array_equal(pixels(path), array)


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_scale_and_blank(path, kind):
    hdu = kind(np.array([[-7, 2, 10]], "i2"))
    hdu.header.update(BSCALE=0.1, BZERO=100, BLANK=-7)
    hdu.writeto(path)
    assert_array_equal(pixels(path), np.array([[-7, 2, 10]]) * 0.1 + 100)
    assert open_image(path).nodata == (pixels(path)[0, 0],)


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize("zipped", [False, True])
def test_cube_in_an_extension_behind_a_table(path, kind, zipped, small_blocks):
    cube = noise(2, 2, 30, 31, dtype="u2")
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1.0])])
    fits.HDUList([fits.PrimaryHDU(), table, kind(cube), fits.ImageHDU(cube[0])]).writeto(path)
    if zipped:
        path.write_bytes(gzip.compress(path.read_bytes()))
    image = open_image(path)
    assert_array_equal(stack(image), cube.reshape(4, 30, 31))
    assert_array_equal(pixels(image, frame=1), cube[0, 1])
    assert "2 images" in image.notes[0]


def test_spectrum_without_final_padding_is_one_row(path):
    fits.writeto(path, np.arange(5, dtype="i2"))
    path.write_bytes(path.read_bytes()[: 2880 + 10])
    assert pixels(path).tolist() == [[0, 1, 2, 3, 4]]


def test_header_alone_is_refused(path):
    fits.PrimaryHDU().writeto(path)
    assert "no image" in refusal(path)
