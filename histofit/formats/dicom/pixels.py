"""Where a DICOM file keeps its frames, and how to decode one without touching the others."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import pydicom
from pydicom import encaps, uid
from pydicom.pixels.utils import as_pixel_options, get_j2k_parameters

from histofit.arrays import Array
from histofit.formats.dicom.codecs import decoder_for
from histofit.formats.guard import Refusal, damaged, unsupported
from histofit.formats.rows import require_length

_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
#: A fragment starts with its tag and length.
_ITEM_HEADER_SIZE = 8
#: The first bytes of JPEG or JPEG-LS, and of JPEG 2000.
_FRAME_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff")


def pixel_keyword(dataset: pydicom.Dataset) -> str:
    if "Rows" not in dataset:
        raise Refusal("holds no image: it is a DICOM report, plan or index, or it is cut short.")
    for name in ("Rows", "Columns", "BitsAllocated"):
        if not isinstance(dataset.get(name), int):
            raise damaged(f"its element {name} is missing or is not a number")
    for name in ("SamplesPerPixel", "BitsStored"):
        if not isinstance(dataset.get(name) or 0, int):
            raise damaged(f"its element {name} is not a number")
    if dataset.BitsAllocated not in (1, 8, 16, 32, 64):
        raise unsupported(f"DICOM with {dataset.BitsAllocated} bits to a sample")
    if keyword := next((keyword for keyword in _KEYWORDS if keyword in dataset), None):
        return keyword
    raise damaged("its pixel data is missing or incomplete")


def frame_reader(path: Path, dataset: pydicom.Dataset, frames: int) -> tuple[Callable[[int], Array], int]:
    """A function that decodes one frame (YBR as RGB), and the depth of the values that it gives."""
    syntax = _transfer_syntax(dataset)
    decoder, plugin = decoder_for(syntax)
    keyword = pixel_keyword(dataset)
    element: Any = dataset.get_item(keyword, keep_deferred=True)
    bits = dataset.get("BitsStored") or dataset.BitsAllocated
    options: dict[str, Any] = _options(dataset) | {"number_of_frames": frames, "bits_stored": bits}
    options |= {"pixel_keyword": keyword, "pixel_vr": element.VR, "decoding_plugin": plugin}
    one_frame: dict[str, Any] = options | {"number_of_frames": 1}
    offset = element.value_tell
    fragments: list[int] = []
    if syntax.is_encapsulated:
        with path.open("rb") as file:
            file.seek(offset)
            encaps.parse_basic_offsets(file)
            fragments = encaps.parse_fragments(file)[1]
            if len(fragments) < frames:
                raise damaged(f"it holds {len(fragments)} of its {frames} frames")
            if len(fragments) > frames:
                _require_declared(_count_frames(file, fragments, syntax), frames)
            if syntax in uid.JPEG2000TransferSyntaxes:
                file.seek(fragments[0])
                stream = next(encaps.generate_fragments(file))
                bits = max(bits, int(get_j2k_parameters(stream).get("precision", 0)))
    else:
        needed = _plain_length(options)
        if element.length < needed:
            raise damaged(f"its pixels need {needed:,} bytes, and it declares {element.length:,}")
        # Padding is common, but beyond the byte that makes a length even, it is no whole number of frames.
        held, rest = divmod(element.length, max(1, _plain_length(one_frame)))
        if element.length > needed + 1 and rest <= 1:
            _require_declared(held, frames)
        if not syntax.is_deflated:
            require_length(path, offset + needed)

    def read(frame: int) -> Array:
        with path.open("rb") as file:
            if syntax.is_deflated:
                return decoder.as_array(pydicom.dcmread(file)[keyword].value, index=frame, **options)[0]
            if len(fragments) != frames:
                file.seek(offset)
                return decoder.as_array(file, index=frame, **options)[0]
            # Without an offset table, pydicom would walk through every fragment for each frame.
            file.seek(fragments[frame])
            single = encaps.encapsulate([next(encaps.generate_fragments(file))])
            return decoder.as_array(single, index=0, **one_frame)[0]

    return read, min(bits, dataset.BitsAllocated)


def _count_frames(file: BinaryIO, fragments: list[int], syntax: uid.UID) -> int:
    """A frame may take several fragments, except in RLE."""
    count = 0
    for fragment in fragments:
        file.seek(fragment + _ITEM_HEADER_SIZE)
        count += syntax == uid.RLELossless or file.read(3) in _FRAME_STARTS
    return count


def _require_declared(held: int, frames: int) -> None:
    if held > frames:
        raise damaged(f"it holds {held} frames, and declares {frames}")


def _options(dataset: pydicom.Dataset) -> dict[str, Any]:
    """pydicom's decoding options, with what old files leave out."""
    samples = dataset.get("SamplesPerPixel") or 1
    defaults = {
        "samples_per_pixel": samples,
        "photometric_interpretation": "MONOCHROME2" if samples == 1 else "RGB",
        "planar_configuration": 0,
        "pixel_representation": 0,
    }
    given = {key: value for key, value in as_pixel_options(dataset).items() if value not in (None, "")}
    given.pop("extended_offsets", None)
    return defaults | given


def _plain_length(options: dict[str, Any]) -> int:
    samples = 2 if options["photometric_interpretation"] == "YBR_FULL_422" else options["samples_per_pixel"]
    factors = (options[key] for key in ("rows", "columns", "number_of_frames", "bits_allocated"))
    return int(-(-math.prod(factors) * samples // 8))


def _transfer_syntax(dataset: pydicom.Dataset) -> uid.UID:
    if declared := dataset.file_meta.get("TransferSyntaxUID"):
        return uid.UID(declared)
    little_endian = dataset.original_encoding[1]
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
