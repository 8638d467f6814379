"""Which rows are the title, the header, the bins and the totals."""

import re
from collections import Counter
from dataclasses import dataclass

from histofit.formats.guard import Refusal
from histofit.formats.table.headings import Role, role
from histofit.formats.table.rows import Row, bad_cell
from histofit.formats.table.spelling import is_number

#: Rows that are looked at to find the columns and the header: more than any title has.
SAMPLE_ROWS = 400

_TOTAL = re.compile(r"(grand )?total:?|sum:?", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(grand |sub)?(total|sum|gesamt|somm[ae]|suma|totaal|all\b|mean|average|median|mode|std|min|max|count)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    #: By the column's place in a row, for the columns of numbers. "" where one has no heading.
    headings: dict[int, str]
    #: A row for each bin.
    body: list[Row]
    notes: list[str]


def find_layout(rows: list[Row]) -> Layout:
    numeric = _numeric_columns(rows[:SAMPLE_ROWS])
    header, start = _header(rows, numeric)
    end = len(rows)
    while end > start and _is_footer(rows[end - 1], rows[end - 2], numeric):
        end -= 1
    body = rows[start:end]
    if not body:
        raise _no_numbers()
    names = [f"{cell:g}" if isinstance(cell, float) else cell for cell in header.cells] if header else []
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if len(names) == width - 1 and len(names) > 0 and _counts_up(body):
        names.insert(0, "")  # R gives its row names no cell in the header.
    width = max(width, len(names))
    for row in body:
        if extra := [cell for cell in row.cells[width:] if is_number(cell)]:
            advice = "Look for a stray delimiter, or a thousands separator that is not in quotes."
            raise bad_cell(row.number, extra[0], f"beyond the table's last column. {advice}")
    names += [""] * (width - len(names))
    headings = {
        column: name
        for column, name in enumerate(names)
        if role(name) is Role.COUNT or any(is_number(row.cell(column)) for row in body)
    }
    notes = (
        [f"Row {rows[end].number} and any below it are not bins, and were left out."] if rows[end:] else []
    )
    if wordy := [repr(name) for column, name in enumerate(names) if name and column not in headings]:
        notes.append(f"Left out for holding no numbers: {', '.join(wordy)}.")
    return Layout(headings, body, notes)


def _no_numbers() -> Refusal:
    return Refusal("has no rows of numbers. A table needs a row for each bin, such as 'value,count'.")


def _numeric_columns(rows: list[Row]) -> list[int]:
    """The columns with at least half as many numbers as the fullest has."""
    numbers = Counter(column for row in rows for column, cell in enumerate(row.cells) if is_number(cell))
    if not numbers:
        raise _no_numbers()
    most = max(numbers.values())
    return sorted(column for column, count in numbers.items() if 2 * count >= most)


def _header(rows: list[Row], numeric: list[int]) -> tuple[Row | None, int]:
    """The header, if there is one, and the place of the first bin among the rows."""
    first = next((place for place, row in enumerate(rows) if _is_bin(row, numeric)), None)
    if first is None:
        raise _no_numbers()
    # Going by known headings first keeps a mistyped first bin from passing as a title.
    for place in reversed(range(first)):
        if _has_known_headings(rows[place], numeric):
            units = len(numeric) > 1 and not any(map(is_number, rows[place + 1].cells))
            return rows[place], place + 1 + units
    if first and _may_be_header(rows[first - 1], numeric):
        return rows[first - 1], first
    return None, first


def _is_bin(row: Row, numeric: list[int]) -> bool:
    return is_number(row.cell(numeric[0])) and len(row.cells) >= min(len(numeric), 2)


def _has_known_headings(row: Row, numeric: list[int]) -> bool:
    if any(map(is_number, row.cells)) or len(row.cells) < min(len(numeric), 2):
        return False
    return (
        role(str(row.cell(numeric[0]))) not in (Role.UNKNOWN, Role.ROW_NUMBER)
        and len(row.cells) > numeric[-1]
    )


def _may_be_header(row: Row, numeric: list[int]) -> bool:
    if not numeric[-1] <= len(row.cells) <= 2 * (numeric[-1] + 1):
        return False
    if any(map(is_number, row.cells)):  # Series may be named 1, 2, 3, but 'Mean, 12.5' is a title.
        return role(str(row.cell(numeric[0]))) not in (Role.UNKNOWN, Role.COUNT)
    return len(row.cells) > 1 or len(numeric) == 1 or role(str(row.cells[0])) in (Role.COUNT, Role.CENTRE)


def _is_footer(row: Row, above: Row, numeric: list[int]) -> bool:
    """A total or another statistic, or a remark of several words."""
    if any(_TOTAL.fullmatch(str(cell)) for cell in row.cells):
        return True
    if is_number(row.cell(numeric[0])):
        return False
    label = next(cell for cell in row.cells if cell != "")
    if is_number(label):
        return len(numeric) > 1 and is_number(above.cell(numeric[0]))
    if _SUMMARY.match(str(label)):
        return True
    return not any(map(is_number, row.cells)) and (len(numeric) > 1 or " " in str(label))


def _counts_up(body: list[Row]) -> bool:
    return all(row.cells[0] == str(number) for number, row in enumerate(body, 1))
