"""What a TIFF's samples mean: gray, RGB, palette, ink, Lab, further bands and alpha."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from histofit.arrays import Array
from histofit.formats.guard import damaged
from histofit.formats.image import GRAY, RGB
from histofit.formats.samples import ink_to_rgb, numbered
from histofit.formats.tiff.coding import Coding
from histofit.formats.units import Scale, to_physical

_INK_SET, _CMYK = 332, 1
_IMAGEJ_SHIFT = -(2**15)
_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB)


@dataclass(frozen=True)
class Colours:
    channels: tuple[str, ...]
    dtype: np.dtype[Any]
    bits: int
    #: The samples that the channels are, or that `convert` makes them from.
    samples: tuple[int, ...]
    alpha: int | None
    convert: Callable[[Array], Array] | None = None


def interpret(coding: Coding, imagej: dict[str, Any] | None) -> Colours:
    page, alpha = coding.page, _alpha(coding)
    samples = tuple(sample for sample in range(coding.samples) if sample != alpha)
    count = len(samples)
    bands = Colours(
        GRAY if count == 1 else numbered("band", count), coding.dtype, coding.bits, samples, alpha
    )
    if coding.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and count >= 3:
        return replace(bands, channels=RGB + numbered("band", count - 3, first=4))
    if coding.photometric == PHOTOMETRIC.PALETTE and imagej is None:
        table = _palette(page.colormap)
        return Colours(RGB, table.dtype, 8, (0,), alpha, lambda index: table.take(index[..., 0], axis=0))
    if (
        coding.photometric == PHOTOMETRIC.SEPARATED
        and count >= 4
        and page.tags.valueof(_INK_SET, _CMYK) == _CMYK
    ):
        return replace(
            bands, channels=RGB, samples=samples[:4], convert=lambda ink: ink_to_rgb(ink, coding.bits)
        )
    if coding.photometric in _LAB and count == 3:
        lab = replace(bands, channels=("L*", "a*", "b*"))
        if coding.photometric == PHOTOMETRIC.CIELAB and coding.dtype.kind == "u" and coding.bits in (8, 16):
            return replace(lab, dtype=np.dtype(f"i{2 * coding.dtype.itemsize}"), convert=_signed_lab)
        return lab
    if (
        imagej
        and coding.dtype == np.uint16
        and [imagej.get(key) for key in ("cf", "c0", "c1")] == [0, _IMAGEJ_SHIFT, 1]
    ):
        # ImageJ has no signed type: it stores such values shifted, and notes the shift as a calibration.
        signed = np.dtype(np.int16)
        return replace(
            bands, dtype=signed, convert=lambda stored: to_physical(stored, Scale(1, _IMAGEJ_SHIFT), signed)
        )
    return bands


def _alpha(coding: Coding) -> int | None:
    extras = coding.page.extrasamples
    if not extras:
        # Some writers leave the tag out of RGBA.
        return 3 if coding.photometric == PHOTOMETRIC.RGB and coding.samples == 4 else None
    for sample, meaning in enumerate(extras, coding.samples - len(extras)):
        if sample > 0 and meaning in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            return sample
    return None


def _palette(colormap: Array | None) -> Array:
    """Index → 8-bit RGB. The standard widens each colour to 16 bits, but some writers do not."""
    if not isinstance(colormap, np.ndarray):
        raise damaged("its palette is missing")
    table = np.reshape(colormap, (3, -1)).T
    return np.ascontiguousarray(table >> 8 if table.max() > 255 else table, np.uint8)


def _signed_lab(stored: Array) -> Array:
    lab = stored.view(f"i{stored.itemsize}").astype(f"i{2 * stored.itemsize}")
    lab[..., 0] = stored[..., 0]
    return lab
