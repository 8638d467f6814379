"""Numbers as people and spreadsheets spell them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1'234.5 and 12%."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from histofit.arrays import Floats
from histofit.formats.table.rows import Cell, Row, bad_cell

_OTHER_MARK = {".": ",", ",": "."}
_GROUPERS = " \u00a0\u2009\u202f'’"
#: By chance one number in a thousand is whole to three decimals. Two such say that there are no decimals.
WHOLE_NUMBERS_AS_PROOF = 2
#: Sums of squares of numbers up to this size do not overflow.
LARGEST = 1e150


def _spelling(mark: str) -> re.Pattern[str]:
    group = f"[{_OTHER_MARK[mark]}{_GROUPERS}]"
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{indian})"
    return re.compile(rf"[-+−]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?(\s?%)?")


#: Each of these is by the decimal mark.
_SPELLINGS = {mark: _spelling(mark) for mark in _OTHER_MARK}
_TO_PYTHON = {
    mark: str.maketrans(mark + "−", ".-", other + _GROUPERS + "%") for mark, other in _OTHER_MARK.items()
}


def is_number(cell: Cell) -> bool:
    if not isinstance(cell, str) or cell.isdecimal():
        return True
    return bool(_SPELLINGS["."].fullmatch(cell) or _SPELLINGS[","].fullmatch(cell))


def proven_mark(cells: Iterable[Cell]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way, such as 0,5 or 1,234,567."""
    for cell in filter(_has_mark, cells):
        marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(str(cell))]
        if len(marks) == 1:
            return marks[0]
    return None


def read_column(rows: Sequence[Row], column: int, usual_mark: str | None, *, fractional: bool) -> Floats:
    """A column's numbers, with NaN for an empty cell.

    1,234 is read by the decimal mark of the column's other cells, or else of the file (`usual_mark`), or else
    by the whole numbers beside it. `fractional` says that the column is known to be written with decimals.
    """
    cells = [row.cell(column) for row in rows]
    mark = proven_mark(cells)
    doubtful = None if mark else next((row for row in rows if _is_doubtful(row.cell(column))), None)
    if doubtful:
        cell = str(doubtful.cell(column))
        written = "," if "," in cell else "."
        mark = written if fractional else usual_mark or _mark_by_whole_numbers(cells, written)
        if mark is None:
            readings = f"{cell.replace(written, '')} or {cell.replace(written, '.')} with decimals"
            advice = "Save it without thousands separators, or with more or fewer decimals than three."
            raise bad_cell(doubtful.number, cell, f"which is ambiguous: it may be {readings}. {advice}")
    return np.array([_read(row.number, cell, mark or ".") for row, cell in zip(rows, cells, strict=True)])


def last_digit(values: Floats) -> float:
    """The unit of the last decimal that the values use: 1 for whole numbers, 0.01 for 2.5 and 0.25."""
    if np.abs(values).max() >= 2**53:
        return 1.0
    decimals = range(np.finfo(float).precision)
    return next((10.0**-n for n in decimals if (values.round(n) == values).all()), 0.0)


def _has_mark(cell: Cell) -> bool:
    return isinstance(cell, str) and ("," in cell or "." in cell)


def _is_doubtful(cell: Cell) -> bool:
    return _has_mark(cell) and is_number(cell)


def _mark_by_whole_numbers(cells: Sequence[Cell], written: str) -> str | None:
    """Beside 12 and 987, the comma of 1,234 groups thousands. Beside 1234, that is not so sure."""
    plain = [float(cell) for cell in cells if not isinstance(cell, str) or cell.isdecimal()]
    whole = [value for value in plain if value and value.is_integer()]
    if len(whole) < WHOLE_NUMBERS_AS_PROOF or max(whole) >= 1000:
        return None
    return _OTHER_MARK[written]


def _read(row: int, cell: Cell, mark: str) -> float:
    if cell == "":
        return math.nan
    if not isinstance(cell, str) or cell.isdecimal():
        value = float(cell)
    elif _SPELLINGS[mark].fullmatch(cell):
        value = float(cell.translate(_TO_PYTHON[mark]))
    elif is_number(cell):
        raise bad_cell(row, cell, f"but the column's decimal mark is '{mark}'. Write its numbers in one way.")
    else:
        raise bad_cell(row, cell, "where a number should be. Correct it, or delete the row.")
    if abs(value) > LARGEST:
        raise bad_cell(row, cell, "which is too large a number.")
    return value
