"""Which columns say where the bins are, and which hold counts."""

from dataclasses import dataclass, replace

import numpy as np

from histofit.arrays import Floats, Ints
from histofit.formats.guard import Refusal
from histofit.formats.table.bins import Axis
from histofit.formats.table.headings import Role
from histofit.formats.table.rows import bad_cell
from histofit.formats.table.spelling import last_digit

#: Steps this close to the median step count as regular. Rounded positions vary by less, counts by more.
REGULAR_STEP = 0.3
#: With fewer rows, counts could by chance be all different and, once sorted, regular.
ROWS_TO_SORT = 8


@dataclass(frozen=True, eq=False)
class Column:
    #: Among the columns of the file, from 0.
    place: int
    heading: str
    role: Role
    #: NaN for an empty cell.
    values: Floats


def split_columns(columns: list[Column], rows: Ints) -> tuple[Axis | None, list[Column]]:
    """The axis, if the table has one, and the other columns, of which there is at least one."""
    if not any(column.heading for column in columns):
        columns = _with_roles(columns)
    numbering = None
    while len(columns) > 1 and _is_numbering(columns):
        numbering, *columns = columns
    named: dict[Role, Column] = {}
    for column in columns:
        # The last one that is left holds the counts, even if it is headed 'value'.
        if column.role in (Role.START, Role.END, Role.CENTRE, Role.INDEX) and len(named) + 1 < len(columns):
            named.setdefault(column.role, column)
    if not named and len(columns) > 1 and _may_be_axis(columns[0]):
        named[Role.CENTRE] = columns[0]
    if not named:
        if columns[0].role in (Role.START, Role.CENTRE, Role.INDEX) and _is_regular(columns[0].values):
            raise Refusal(f"has no counts beside {columns[0].heading!r}. Add a column of counts.")
        return None, columns
    counts = [column for column in columns if column not in named.values()]
    return _axis(named, numbering, rows), counts


def _axis(named: dict[Role, Column], numbering: Column | None, rows: Ints) -> Axis:
    def filled(role: Role) -> Floats:
        values = named[role].values
        if np.isnan(values).any():
            raise bad_cell(rows[np.isnan(values).argmax()], "", "where the bin's value should be.")
        return values

    if Role.START in named and Role.END in named:
        return Axis(filled(Role.START), 0, ends=filled(Role.END))
    if Role.CENTRE in named:
        return Axis(filled(Role.CENTRE))
    if Role.START in named:
        indexed = numbering and numbering.role is Role.INDEX and _are_distinct_integers(numbering.values)
        return Axis(filled(Role.START), 0, index=numbering.values if numbering and indexed else None)
    return Axis(filled(Role.END), 1) if Role.END in named else Axis(filled(Role.INDEX))


def _is_numbering(columns: list[Column]) -> bool:
    """Whether the first column only numbers the rows, as those that pandas, R and ImageJ add do."""
    first, second, *others = columns
    if not _are_distinct_integers(first.values):
        return False
    if first.role is Role.ROW_NUMBER and np.array_equal(first.values, np.arange(len(first.values)) + 1):
        return True
    if first.role in (Role.ROW_NUMBER, Role.INDEX) and others:
        if any(column.role in (Role.START, Role.END, Role.CENTRE, Role.INDEX) for column in columns[1:]):
            return True
        return _counts_rows(first.values) and _is_regular(second.values) and second.role is not Role.COUNT
    named_axis = second.role in (Role.START, Role.CENTRE, Role.INDEX)
    return first.role is Role.UNKNOWN and bool(others) and named_axis and _counts_rows(first.values)


def _may_be_axis(column: Column) -> bool:
    if column.role is Role.ROW_NUMBER:
        return True
    if column.role is not Role.UNKNOWN:
        return False
    values = column.values[~np.isnan(column.values)]
    steps = np.diff(values)
    shuffled = len(np.unique(values)) == len(values) >= ROWS_TO_SORT and _is_regular(np.sort(values))
    return bool((steps > 0).all() or (steps < 0).all() or _is_regular(values) or shuffled)


def _with_roles(columns: list[Column]) -> list[Column]:
    """Knows histofit's and ImageJ's lists by their numbers, when the header is gone."""
    x = [column.values for column in columns]
    roles = []
    if len(x) > 3 and _are_starts_and_ends(x[1], x[2]):
        roles = [Role.CENTRE, Role.START, Role.END]
        if len(x) > 4 and np.isclose(x[3].sum(), x[4].sum()) and last_digit(x[3]) == 1 != last_digit(x[4]):
            is_comparison = all(last_digit(values) == 1 for values in x[3::2])
            columns = columns[:3] + (columns[3::2] if is_comparison else columns[3:4])
    elif len(x) > 2 and _are_starts_and_ends(x[0], x[1]):
        roles = [Role.START, Role.END]
    elif len(x) > 2 and _counts_rows(x[0]) and (_is_regular(x[1]) or _is_rounded_line(x[1])):
        # ImageJ adds an index, from 0, only where its bins are not single levels.
        from_imagej = len(x) == 3 and x[0].min() == 0 and np.median(np.abs(np.diff(x[1]))) != 1
        roles = [Role.INDEX, Role.START if from_imagej else Role.CENTRE]
    roles += [Role.UNKNOWN] * (len(columns) - len(roles))
    return [replace(column, role=role) for column, role in zip(columns, roles, strict=True)]


def _are_starts_and_ends(starts: Floats, ends: Floats) -> bool:
    return _is_regular(starts) and np.array_equal(np.sort(starts)[1:], np.sort(ends)[:-1])


def _is_rounded_line(values: Floats) -> bool:
    """Fine bins, whose starts repeat once they are rounded."""
    digit, line = last_digit(values), np.linspace(values[0], values[-1], len(values))
    return bool(digit < 1 and np.ptp(values) > ROWS_TO_SORT * digit and np.abs(values - line).max() <= digit)


def _are_distinct_integers(values: Floats) -> bool:
    return bool((values == values.round()).all()) and len(np.unique(values)) == len(values)


def _counts_rows(values: Floats) -> bool:
    return values.min() in (0, 1) and np.array_equal(np.sort(values), values.min() + np.arange(len(values)))


def _is_regular(values: Floats) -> bool:
    """Whether most steps are alike and all go one way, but for a slip or two that is reported later."""
    steps = np.diff(values)
    if len(steps) < 2 or np.isnan(steps).any():
        return False
    usual = np.median(steps)
    alike = np.abs(steps - usual) < REGULAR_STEP * abs(usual)
    slips = np.count_nonzero(steps * np.sign(usual) <= 0)
    return bool(2 * alike.sum() > len(steps) and slips <= len(steps) // ROWS_TO_SORT)
