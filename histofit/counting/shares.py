"""Shares, percentages or densities → the counts that they were made from, as the smoothers need them."""

from typing import NamedTuple

import numpy as np

from histofit.arrays import Floats

#: The total given to a curve with no noise. At this size the smoothers leave a curve as it is.
MOST_PIXELS = 1e8
#: Below this a value is no pixel in any unit, and its factor could overflow.
NEGLIGIBLE = 1e-150
#: The most pixels that are tried for the emptiest bin that holds any: 250 million in 256 even bins.
MOST_IN_SMALLEST_BIN = 1_000_000
#: They are tried this many at a time, as the answer is nearly always among the first.
BATCH = 10_000
#: Shares may have passed through single precision, however many digits they are written with.
SINGLE_PRECISION = float(np.finfo(np.float32).eps)
#: The smallest values say the most about the quantum, and this many of them settle it.
TESTED_VALUES = 300
#: A quantum is believed if unrelated values would fit it, or a larger one, less often than this.
CHANCE = 1e-4
#: Or if the counts then have this much of Poisson's variance, which 256 bins show to within about 15%.
POISSON_RANGE = 0.6, 1.4
#: A bin counts for at most this many variances, so that a spike or an edge does not pass as noise.
OUTLIER = 4
#: A fourth difference cancels the curve's own shape up to a cubic, and leaves its noise.
DIFFERENCE = np.array([1, -4, 6, -4, 1])
#: The median of |x| for a standard normal x.
NORMAL_MEDIAN = 0.6745


class _Quantum(NamedTuple):
    #: One over the value of a single pixel.
    factor: float
    #: How often values that are not counts would fit as well.
    chance: float


def pixels_per_unit(values: Floats) -> float:
    """The factor that turns a histogram's finite, non-negative values into counts.

    It is 1 for whole numbers. If the values are, within their rounding, whole multiples of one quantum,
    that quantum is one pixel. Otherwise the factor is the one at which their noise is Poisson noise, up to
    a total of `MOST_PIXELS`. Cost: O(bins), and a search of at most `MOST_IN_SMALLEST_BIN` quanta.

    >>> round(pixels_per_unit(np.array([3, 10, 41, 17, 6]) / 77))
    77
    """
    if (values == np.round(values)).all():
        return 1.0
    filled = values[values > max(values.max() * np.finfo(float).eps, NEGLIGIBLE)]
    if not len(filled):
        return 1.0
    units = _last_digits(filled)
    rounding = units / 2 + SINGLE_PRECISION * filled
    # An exact divisor goes first, as allowing for rounding that did not happen only blurs it.
    exact, rounded = _exact_quantum(filled, units), _rounded_quantum(filled, rounding)
    for quantum in exact, rounded:
        if quantum and quantum.chance < CHANCE:
            return quantum.factor
    for quantum in exact, rounded:
        if quantum and _look_poisson(values * quantum.factor):
            return quantum.factor
    return _from_noise(filled, rounding)


def _last_digits(values: Floats) -> Floats:
    """The unit that each value was rounded to, whether all were rounded to decimals or significant digits."""
    written = [np.format_float_scientific(value, trim="-").split("e") for value in values]
    digits = np.array([len(mantissa.replace(".", "")) for mantissa, _ in written])
    powers = np.array([int(power) for _, power in written])
    units: Floats = 10.0 ** (np.maximum((powers - digits).min(), powers - digits.max()) + 1)
    return units


def _from_noise(values: Floats, rounding: Floats) -> float:
    """The root of a Poisson count has the variance 1/4, so the root of a value has 1/(4·factor)."""
    most = MOST_PIXELS / values.sum()
    if len(values) < len(DIFFERENCE):
        return float(most)
    differences = np.convolve(np.sqrt(values), DIFFERENCE, "valid")
    variance = (np.median(np.abs(differences)) / NORMAL_MEDIAN) ** 2 / (DIFFERENCE**2).sum()
    # Coarse rounding makes level steps, whose differences hide that it is noise too.
    variance = max(variance, np.median(rounding / values * rounding / 12))
    # A bin that is not empty holds a pixel at least.
    return float(min(max(1 / (4 * variance), 1 / values.min()), most))


def _look_poisson(counts: Floats) -> bool:
    """Holds for counts of 0, 1 and 2 as well, whose noise `_from_noise` takes for less than it is."""
    if len(counts) < len(DIFFERENCE):
        return False
    squares = np.convolve(counts, DIFFERENCE, "valid") ** 2
    variances = np.convolve(counts, DIFFERENCE**2, "valid")
    ratio = np.minimum(squares[variances > 0] / variances[variances > 0], OUTLIER).mean()
    return bool(POISSON_RANGE[0] < ratio < POISSON_RANGE[1])


def _exact_quantum(values: Floats, units: Floats) -> _Quantum | None:
    """The greatest common divisor, for totals such as 500, whose shares need no rounding."""
    unit = units.min()
    if values.max() * SINGLE_PRECISION**2 > unit:  # Too many digits for a float to hold them exactly.
        return None
    multiples, first = np.unique(np.round(values / unit).astype(np.int64), return_index=True)
    quantum = np.gcd.reduce(multiples) * unit
    return _Quantum(float(1 / quantum), float(np.minimum(units[first[1:]] / quantum, 1).prod()))


def _rounded_quantum(values: Floats, rounding: Floats) -> _Quantum | None:
    """The largest quantum of which each value is a multiple, within its rounding."""
    distinct, first = np.unique(values, return_index=True)
    lows, highs = (distinct - rounding[first])[:TESTED_VALUES], (distinct + rounding[first])[:TESTED_VALUES]
    for start in range(1, MOST_IN_SMALLEST_BIN, BATCH):
        least, most, chance = _fitting_factors(np.arange(start, start + BATCH, dtype=float), lows, highs)
        if len(chance):
            counts = np.round(values * (least[0] + most[0]) / 2)
            factor = np.clip(counts.sum() / values.sum(), least[0], most[0])
            return _Quantum(float(factor), float(chance[0]))
    return None


def _fitting_factors(pixels: Floats, lows: Floats, highs: Floats) -> tuple[Floats, Floats, Floats]:
    """The ranges of factors that put a whole number between each low and its high, and each one's chance.

    Each number of `pixels` in the smallest value gives a range, which the other values narrow or rule out.
    """
    least, most, chance = pixels / highs[0], pixels / lows[0], pixels
    for low, high in zip(lows[1:], highs[1:], strict=True):
        fewest, fullest = np.ceil(low * least), np.floor(high * most)
        chance = chance * np.minimum(high * most - low * least, 1)
        least, most = np.maximum(least, fewest / high), np.minimum(most, fullest / low)
        possible = fewest <= fullest
        least, most, chance = least[possible], most[possible], chance[possible]
    return least, most, chance
