"""The positions that a table lists → even bins, with room for the rows that were left out."""

from dataclasses import dataclass

import numpy as np

from histofit.arrays import Floats, Ints
from histofit.formats.guard import Refusal
from histofit.formats.table.rows import MAX_BINS, bad_cell, too_many_bins
from histofit.formats.table.spelling import last_digit

#: Rounding moves a position by half a unit of its last digit, and the line through them all a little too.
ROUNDING_SLACK = 0.75
#: In bin widths. Covers positions written to six significant digits, or computed in single precision.
WIDTH_SLACK = 0.02
#: In bin widths. Positions that are even to within this are exact, and are kept as written.
EXACT = 1e-6
#: This many gaps, each at least as long as the one before, are bins that widen and not rows left out.
WIDENING_GAPS = 3
#: Unless they are less than this share of the steps, as in a tail that thins out.
WIDENING_SHARE = 0.25


@dataclass(frozen=True)
class Axis:
    """Where each row says that its bin is."""

    positions: Floats
    #: The part of a bin that lies below its position: 0 for starts, 0.5 for centres and 1 for ends.
    anchor: float = 0.5
    ends: Floats | None = None
    #: ImageJ's number for each bin, which tells the bins apart where their rounded starts do not.
    index: Floats | None = None


def even_bins(axis: Axis, rows: Ints) -> tuple[Floats, Ints]:
    """The edges, and the bin of each row. `rows` are the rows' numbers, for messages."""
    order = np.argsort(axis.positions if axis.index is None else axis.index, kind="stable")
    x, rows = axis.positions[order], rows[order]
    ends = None if axis.ends is None else axis.ends[order]
    if len(x) == 1:
        if ends is None or ends[0] <= x[0]:
            raise Refusal(f"has numbers only in row {rows[0]}. A table needs a row for each bin.")
        return np.r_[x, ends], np.zeros(1, np.int64)
    places = None if axis.index is None else axis.index[order] - axis.index.min()
    if places is None or _misfit(x, places) > _slack(x, places):
        places = _places(x, rows, levels=ends is None)
    if places[-1] >= MAX_BINS:
        beyond = int(np.argmax(places >= MAX_BINS))
        raise too_many_bins(f" by {x[beyond]:.15g} in row {rows[beyond]}")
    first, width = _line(x, places)
    edges = first + width * (np.arange(places[-1] + 2) - axis.anchor)
    if ends is not None:
        edges = _with_ends(edges, x, ends, places, rows)
    return edges, places.astype(np.int64)[np.argsort(order)]


def _places(x: Floats, rows: Ints, *, levels: bool) -> Floats:
    """How many bins each of the sorted positions lies above the first."""
    steps, digit = np.diff(x), last_digit(x)
    if not steps.all():
        again = int(np.argmin(steps)) + 1
        raise bad_cell(rows[again], x[again], f"as in row {rows[again - 1]}. A bin may have only one row.")
    smallest = steps.min()
    # Where the step is a single unit of the last digit, one more unit is a gap and not rounding.
    spread = max(digit if smallest > 1.5 * digit else 0, 2 * WIDTH_SLACK * smallest)
    width = steps[steps <= smallest + spread * (1 + EXACT)].mean()
    if x[-1] - x[0] > width * 2**53:
        raise too_many_bins()
    jumps = np.round(steps / width)
    places: Floats = np.r_[0, jumps.cumsum()]
    sizes, counts = np.unique(jumps, return_counts=True)
    # Any whole levels may be missing. Of other bins, the usual step is one bin.
    usual = sizes[counts.argmax()] == 1 or (levels and digit == smallest == 1)
    many_gaps = np.count_nonzero(jumps > 1) >= max(WIDENING_GAPS, WIDENING_SHARE * len(jumps))
    widening = levels and many_gaps and (np.diff(jumps) >= 0).all()
    if not usual or widening or _misfit(x, places) > _slack(x, places):
        raise _uneven(x, rows)
    return places


def _line(x: Floats, places: Floats) -> tuple[float, float]:
    """The first position and the width, by least squares if the positions are rounded."""
    width = (x[-1] - x[0]) / places[-1]
    errors = x - x[0] - width * places
    if np.abs(errors).max() <= EXACT * abs(width):
        return x[0], width
    slope, offset = np.polyfit(places, errors, 1)
    return x[0] + offset, width + slope


def _misfit(x: Floats, places: Floats) -> float:
    first, width = _line(x, places)
    return float(np.abs(x - first - width * places).max()) if width > 0 else np.inf


def _slack(x: Floats, places: Floats) -> float:
    return float(max(ROUNDING_SLACK * last_digit(x), WIDTH_SLACK * (x[-1] - x[0]) / places[-1]))


def _uneven(x: Floats, rows: Ints) -> Refusal:
    """Names the first step that is no multiple of the usual one, or else the first that differs from it."""
    steps = np.diff(x)
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    off_grid = np.abs(steps - usual * np.maximum(np.round(steps / usual), 1))
    errors = off_grid if off_grid.max() > WIDTH_SLACK * usual else np.abs(steps - usual)
    odd = int(np.argmax((errors >= errors.max() / 2) | (errors > 2 * last_digit(x) + WIDTH_SLACK * usual)))
    problem = f"a step of {steps[odd]:g} where the usual one is {usual:g}."
    return bad_cell(rows[odd + 1], x[odd + 1], f"{problem} Uneven bins cannot be read; export even ones.")


def _with_ends(edges: Floats, starts: Floats, ends: Floats, places: Floats, rows: Ints) -> Floats:
    width, bins = edges[1] - edges[0], places.astype(np.int64)
    if last_digit(starts) == 1 and (ends - starts == width - 1).all():
        return edges - 0.5  # Ranges of whole levels, such as 0 to 9 and 10 to 19.
    errors = np.abs(ends - edges[bins + 1])
    wrong = errors > max(_slack(starts, places), ROUNDING_SLACK * last_digit(ends))
    if wrong.any():
        odd = int(wrong.argmax())
        problem = f"the end of a bin {ends[odd] - starts[odd]:g} wide where the step is {width:g}."
        raise bad_cell(rows[odd], ends[odd], f"{problem} Uneven bins cannot be read; export even ones.")
    if errors.max() <= EXACT * width:
        edges[bins], edges[bins + 1] = starts, ends
    return edges
