"""Where a DICOM file keeps its frames, and how to decode one without touching the others."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pydicom
from pydicom import encaps, uid
from pydicom.pixels.utils import as_pixel_options, get_j2k_parameters

from histofit.arrays import Array
from histofit.formats.dicom.codecs import decoder_for
from histofit.formats.guard import Refusal, damaged
from histofit.formats.rows import require_length

_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


def pixel_keyword(dataset: pydicom.Dataset) -> str:
    if "Rows" not in dataset:
        raise Refusal("holds no image: it is a DICOM report, plan or index, or it is cut short.")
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
            if syntax in uid.JPEG2000TransferSyntaxes:
                file.seek(fragments[0])
                stream = next(encaps.generate_fragments(file))
                bits = max(bits, int(get_j2k_parameters(stream).get("precision", 0)))
    else:
        needed = _plain_length(options)
        if element.length < needed:
            raise damaged(f"its pixels need {needed:,} bytes, and it declares {element.length:,}")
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
