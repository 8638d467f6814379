import numpy as np
import pytest
from numpy.testing import assert_array_equal

from histofit.formats import GRAY, RGB, open_image
from tests.formats.pixels import assemble, noise, pixels, refusal, stack


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "<i2", ">i4", "u8", "f2", ">f4", "f8", "g"])
def test_any_real_type_and_stride(dtype, small_blocks):
    array = noise(90, 70, top=100).astype(dtype)[::-2, ::3].T
    assert open_image(array).dtype.isnative
    assert_array_equal(pixels(array), array)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((7,), (1, 1, 7, GRAY)),
        ((5, 3), (1, 5, 3, GRAY)),
        ((5, 6, 1), (1, 5, 6, GRAY)),
        ((5, 6, 2), (1, 5, 6, GRAY)),
        ((5, 6, 3), (1, 5, 6, RGB)),
        ((5, 6, 4), (1, 5, 6, RGB)),
        ((3, 5, 6), (3, 5, 6, GRAY)),
        ((2, 5, 6, 3), (2, 5, 6, RGB)),
    ],
)
def test_shape_gives_frames_and_channels(shape, expected):
    image = open_image(np.ones(shape))
    assert (image.frames, image.height, image.width, image.channels) == expected


def test_colour_stack_with_channels_in_any_order():
    array = noise(2, 5, 6, 3)
    assert_array_equal(stack(array, (2, 0)), array[..., [2, 0]])


def test_alpha_and_mask_both_hide_pixels():
    array = np.ma.masked_array(np.ones((2, 2, 4)), mask=False)
    array[0, 0, 3], array[1, 1, 1] = 0, np.ma.masked
    assert assemble(array)[1].tolist() == [[False, True], [True, False]]
    assert assemble(array, channels=(0,))[1].tolist() == [[False, True], [True, True]]


def test_native_array_is_not_copied_and_a_long_row_is_split(small_blocks):
    array = noise(2000)
    blocks = list(open_image(array).read(0, (0,)))
    assert [block.left for block in blocks] == [0, 600, 1200, 1800]
    assert all(np.shares_memory(block.values, array) for block in blocks)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.ones((2, 2), complex), "real numbers"),
        (np.ones((2, 2), object), "real numbers"),
        (np.ones((0, 5)), "no pixels"),
        (np.ones((5, 5, 0)), "no pixels"),
        (np.ones((1,) * 5), "5 dimensions"),
        (None, "0 dimensions"),
        ([[1], [1, 2]], "rectangular"),
    ],
)
def test_what_is_not_an_image_is_refused(source, cause):
    assert cause in refusal(source)


def test_an_image_is_its_own_source():
    image = open_image([[1, 2]])
    assert open_image(image) is image
