"""Numbers and facts about a histogram in words, the same in the window and on a terminal."""

import math
import unicodedata

import numpy as np

from histofit.counting.histogram import Histogram


def remarks(histogram: Histogram) -> list[str]:
    """What the bins alone do not show."""
    lines = list(histogram.source.notes)
    lines += filter(None, (padding(histogram), spike(histogram), prepared(histogram)))
    if histogram.excluded:
        lines.append(f"Left out: {exclusions(histogram)}.")
    if beyond := outside(histogram):
        lines.append(beyond)
    return lines


def padding(histogram: Histogram) -> str:
    if not histogram.padding:
        return ""
    share = 1 - histogram.unpadded.pixels / histogram.pixels
    return f"Padding of {histogram.padding.value:.10g} is in no class ({share:.1%} of the pixels)."


def prepared(histogram: Histogram) -> str:
    sizes = {"denoised": histogram.source.denoise, "flattened": histogram.source.flatten}
    done = " and ".join(f"{word} over {size:.3g} pixels" for word, size in sizes.items() if size)
    return done and f"The image was {done}."


def spike(histogram: Histogram) -> str:
    if (found := histogram.unpadded.spike) is None:
        return ""
    share, value, others = found.share, found.value, "other " if histogram.padding else ""
    # In full, so that it can be typed back.
    exact = str(value if histogram.whole else np.dtype(histogram.source.dtype).type(value))
    amount = f"{share:.0%}" if 0.1 <= share < 0.99 else percent(share)
    return f"{amount} of the {others}pixels are {exact.removesuffix('.0')}."


def exclusions(histogram: Histogram) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in histogram.excluded.items())


def outside(histogram: Histogram) -> str:
    sides = {"below": histogram.below, "above": histogram.above}
    parts = " and ".join(f"{count:,} {side}" for side, count in sides.items() if count)
    return parts and f"Pixels outside the bins' range: {parts} it."


def number(value: float, resolution: float = 0.0) -> str:
    """Four significant digits, or as many more as tell apart values a tenth of `resolution` apart."""
    if not math.isfinite(value):
        return "∞" if value > 0 else "–"
    whole = math.floor(math.log10(abs(value))) + 1 if value else 1
    finest = 1 - math.floor(math.log10(resolution)) if resolution > 0 else -whole
    return f"{value + 0.0:.{min(max(4, whole if whole < 10 else 0, whole + finest), 15)}g}"


def percent(share: float) -> str:
    return "<0.01%" if 0 < share < 5e-5 else f"{share:.2%}"


def printable(text: str) -> str:
    """A file name with its control characters spelled out, as they would steer a terminal or break XML."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
