import imagecodecs
import numpy as np
import pytest

from histofit.formats import image_files, open_image
from tests.formats.formats import write_dicom
from tests.formats.pixels import assemble, refusal, stack


def write_slice(path, value, shape=(2, 3), dtype="u1"):
    path.write_bytes(imagecodecs.png_encode(np.full(shape, value, dtype)))


def test_listing_keeps_images_and_what_claims_to_be_one(tmp_path):
    for name in ("b10.png", "B2.PNG", ".hidden.png", "._b2.png", "misnamed.bin"):
        write_slice(tmp_path / name, 0)
    for name in ("notes.txt", "table.csv", "Thumbs.db", "README", "cut.jpg", "shot.nef"):
        (tmp_path / name).write_text("text")
    (tmp_path / "inner.png").mkdir()
    write_dicom(tmp_path / "IM1", np.ones((1, 2, 2), "u1"))
    names = [path.name for path in image_files(tmp_path)]
    assert names == ["B2.PNG", "b10.png", "cut.jpg", "IM1", "misnamed.bin", "shot.nef"]


def test_slices_are_in_natural_order(tmp_path):
    for number in (10, 1, 2):
        write_slice(tmp_path / f"slice{number}.png", number)
    image = open_image(tmp_path)
    assert stack(image)[:, 0, 0].tolist() == [1, 2, 10]
    assert (image.path, len(image.files)) == (tmp_path, 3)


def test_dicom_series_is_ordered_by_position_with_each_slice_on_its_own_scale(tmp_path):
    for name, depth, slope in [("a", 5, 1), ("b", -5, 0.5), ("c", 0, 2)]:
        elements = {"ImagePositionPatient": [0, 0, depth], "RescaleSlope": slope, "PixelPaddingValue": 2}
        write_dicom(tmp_path / name, np.array([[[3, 2]]], "u2"), **elements)
    assert stack(tmp_path)[:, 0, 0].tolist() == [1.5, 6, 3]
    assert assemble(tmp_path, frame=1)[1].tolist() == [[True, False]]


def test_dicom_without_positions_is_ordered_by_instance(tmp_path):
    for name, number in [("a", 2), ("b", 1)]:
        write_dicom(tmp_path / name, np.full((1, 2, 2), number, "u1"), InstanceNumber=number)
    assert stack(tmp_path)[:, 0, 0].tolist() == [1, 2]


@pytest.mark.parametrize(("odd", "cause"), [({"shape": (4, 5)}, "5×4"), ({"dtype": "u2"}, "16-bit")])
def test_odd_slice_is_named(tmp_path, odd, cause):
    write_slice(tmp_path / "1.png", 0)
    write_slice(tmp_path / "2.png", 0, **odd)
    assert refusal(tmp_path).startswith("2.png is")
    assert cause in refusal(tmp_path)


def test_damaged_slice_is_named(tmp_path):
    write_slice(tmp_path / "1.png", 0)
    (tmp_path / "2.png").write_bytes((tmp_path / "1.png").read_bytes()[:45])
    assert refusal(tmp_path).startswith("2.png is damaged")


def test_empty_folder_says_so(tmp_path):
    assert "no images" in refusal(tmp_path)
