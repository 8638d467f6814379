"""Cumulative and percent columns, which repeat the counts beside them."""

import numpy as np

from histofit.arrays import Floats
from histofit.formats.table.columns import Column
from histofit.formats.table.headings import Role
from histofit.formats.table.spelling import last_digit

#: How many columns away its counts may be: red, green, blue and gray, then their shares, then their sums.
REACH = 8
#: Allows for numbers that are rounded to three significant digits.
RELATIVE_SLACK = 0.006


def is_derived(place: int, columns: list[Column]) -> bool:
    """Whether the column at this place in the list is computed from another."""
    column = columns[place]
    others = [other for other in columns[max(place - REACH, 0) : place + REACH + 1] if other is not column]
    if column.role is Role.CUMULATIVE:
        return any(other.role is not Role.CUMULATIVE for other in others)
    return any(
        _is_running_sum(column.values, other.values) or _is_share(column, other)
        for other in others
        if other.values.any() and other.role is not Role.CUMULATIVE
    )


def _is_running_sum(values: Floats, counts: Floats) -> bool:
    if np.array_equal(values, counts) or np.count_nonzero(counts) < 2:
        return False
    top = values.max()
    if not np.isclose(top, [1, 100, counts.sum()], rtol=RELATIVE_SLACK).any():
        return False
    sums = counts.cumsum(), counts[::-1].cumsum()[::-1]
    return any(_agree(values, each / counts.sum() * top) for each in sums)


def _is_share(column: Column, source: Column) -> bool:
    values, counts = column.values, source.values
    if column.role is Role.COUNT or np.array_equal(values, counts):
        return False
    if last_digit(counts) != 1 and (source.place > column.place or column.role is not Role.SHARE):
        return False
    if column.role is not Role.SHARE and last_digit(values) == 1:
        return False
    return any(_agree(values, counts / counts.sum() * total) for total in (1, 100, values.sum()))


def _agree(written: Floats, exact: Floats) -> bool:
    return np.allclose(written, exact, rtol=RELATIVE_SLACK, atol=last_digit(written) / 2)
