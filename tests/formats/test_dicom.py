import numpy as np
import pydicom
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

from histofit.formats import RGB, open_image
from tests.formats.formats import write_dicom
from tests.formats.pixels import assemble, noise, pixels, refusal, stack


def item(**elements):
    dataset = pydicom.Dataset()
    dataset.update(elements)
    return dataset


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
@pytest.mark.parametrize("shape", [(3, 30, 31), (2, 30, 32, 3)])
def test_lossless_transfer_syntaxes(path, syntax, shape):
    frames = noise(*shape, dtype="u2", top=4000)
    assert_array_equal(stack(write_dicom(path, frames, syntax)), frames)


def test_ybr_becomes_rgb(path):
    orange = np.full((1, 16, 16, 3), (200, 90, 30), "u1")
    write_dicom(path, orange, uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422")
    assert_allclose(stack(path), orange, atol=2)
    write_dicom(path, np.full_like(orange, (116, 79, 188)), PhotometricInterpretation="YBR_FULL")
    assert_allclose(stack(path), orange, atol=2)


@pytest.mark.parametrize(
    ("bits", "slope", "intercept", "dtype"),
    [(12, 1, -1024, "i2"), (16, 1, -1024, "i4"), (12, 4, 0, "u2"), (12, -1, 0, "i2"), (12, 0.5, 1, "f8")],
)
def test_rescale_is_exact_in_the_narrowest_type(path, bits, slope, intercept, dtype):
    frames = np.array([[[0, 7, 2**bits - 1]]], "u2")
    image = open_image(
        write_dicom(path, frames, BitsStored=bits, RescaleSlope=slope, RescaleIntercept=intercept)
    )
    assert image.dtype == dtype
    assert_array_equal(stack(image), frames.astype(int) * slope + intercept)


def test_each_frame_has_its_own_rescale_and_padding_follows(path):
    groups = [item(PixelValueTransformationSequence=[item(RescaleSlope=slope)]) for slope in (1, 2.5)]
    frames = np.array([[[2, 4]], [[2, 4]]], "u2")
    write_dicom(path, frames, PerFrameFunctionalGroupsSequence=groups, PixelPaddingValue=2)
    assert stack(path).tolist() == [[[2, 4]], [[5, 10]]]
    assert assemble(path, frame=1)[1].tolist() == [[False, True]]


def test_padding_range_is_one_no_data_value_in_physical_units(path):
    frames = np.array([[[-2000, -1990, 24]]], "i2")
    write_dicom(path, frames, PixelPaddingValue=-2000, PixelPaddingRangeLimit=-1500, RescaleIntercept=-1024)
    assert open_image(path).nodata == (-3024,)
    assert pixels(path).tolist() == [[-3024, -3024, -1000]]


def test_palette(path):
    tables = {}
    for offset, colour in enumerate(("Red", "Green", "Blue")):
        tables[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tables[f"{colour}PaletteColorLookupTableData"] = (np.arange(256, dtype="<u2") * 9 + offset).tobytes()
    write_dicom(path, np.array([[[0, 100]]], "u1"), PhotometricInterpretation="PALETTE COLOR", **tables)
    assert open_image(path).channels == RGB
    assert pixels(path).tolist() == [[[0, 1, 2], [900, 901, 902]]]


def test_file_that_starts_like_a_tiff_or_has_no_preamble(path):
    frames = noise(1, 8, 10, dtype="u2")
    content = write_dicom(path, frames).read_bytes()
    dataset = pydicom.dcmread(path)
    tifffile.imwrite(path, np.zeros((2, 2), "u1"))
    path.write_bytes(path.read_bytes()[:128] + content[128:])
    assert_array_equal(stack(path), frames)
    bare = pydicom.Dataset(dataset)
    pydicom.dcmwrite(path, bare, implicit_vr=True, little_endian=True)
    assert b"DICM" not in path.read_bytes()
    assert_array_equal(stack(path), frames)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
def test_missing_frames_are_refused(path, syntax):
    assert "cut short" in refusal(write_dicom(path, noise(2, 8, 10), syntax, NumberOfFrames=3))
