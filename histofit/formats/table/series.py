"""The columns that are not the axis → named histograms."""

from dataclasses import replace

import numpy as np

from histofit.arrays import Floats, Ints
from histofit.formats.guard import Refusal
from histofit.formats.table.columns import Column
from histofit.formats.table.derived import is_derived
from histofit.formats.table.headings import Role
from histofit.formats.table.rows import bad_cell
from histofit.formats.table.spelling import is_number

#: With fewer filled bins above it, a last count could well be their sum by chance.
BINS_BEFORE_A_TOTAL = 5


def named_series(columns: list[Column], rows: Ints) -> tuple[dict[str, Floats], list[str]]:
    """Heading → a count for each row, and notes on what was assumed."""
    notes = []
    for column in columns:
        empty, negative = np.isnan(column.values), column.values < 0
        if empty.all():
            raise Refusal(f"has no numbers under {column.heading!r}. Save formulas as their values.")
        if negative.any():
            first = int(negative.argmax())
            raise bad_cell(rows[first], column.values[first], "and a count cannot be negative.")
        if empty.any():
            where = f"{_name(column, columns)!r}, from row {rows[empty.argmax()]}"
            notes.append(f"Empty cells of {where}, were read as 0.")
    columns = [replace(column, values=np.nan_to_num(column.values)) for column in columns]
    kept = [column for place, column in enumerate(columns) if not is_derived(place, columns)] or columns
    if left_out := [repr(_name(column, columns)) for column in columns if column not in kept]:
        notes.append(f"Left out as shares or running sums of the counts: {', '.join(left_out)}.")
    if all(column.role is Role.CUMULATIVE for column in kept):
        raise Refusal(f"has only running sums, under {kept[0].heading!r}. Add each bin's own count.")
    if not any(column.values.any() for column in kept):
        raise Refusal("has no count above 0.")
    series: dict[str, Floats] = {}
    for column in kept:
        name = base = _name(column, kept)
        copy = 1
        while name in series:
            copy += 1
            name = f"{base} ({copy})"
        series[name] = column.values
    return series, notes


def ends_in_total(columns: list[Column]) -> bool:
    """Whether a list with no axis ends in the sum of each column."""
    # 256 rows are all bins, though the last may hold half of the pixels.
    if len(columns[0].values).bit_count() == 1:
        return False
    return all(
        np.count_nonzero(column.values[:-1]) >= BINS_BEFORE_A_TOTAL
        and np.isclose(column.values[:-1].sum(), column.values[-1], rtol=1e-9)
        for column in columns
    )


def _name(column: Column, columns: list[Column]) -> str:
    if len(columns) == 1 and (not column.heading or is_number(column.heading)):
        return "count"
    return column.heading or f"column {column.place + 1}"
