"""An Excel workbook → the rows of one sheet."""

import io
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from histofit.formats.guard import Refusal
from histofit.formats.table.rows import Cell, Row, check_size, filled_rows
from histofit.formats.table.spelling import is_number

ZIP_START = b"PK\x03\x04"
#: Workbooks before Excel 2007 start like this, and so do those with a password.
OLE_START = b"\xd0\xcf\x11\xe0"
#: Each sheet may take as long as the largest table, so their number is limited too.
SEARCHED_SHEETS = 10
_MAIN_PART = "xl/workbook.xml"


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _MAIN_PART in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def sheet_rows(data: bytes) -> tuple[list[Row], list[str]]:
    """The rows of the first visible sheet with rows of numbers, and a note if there was a choice."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # zipfile unpacks no more than a member's stated size, so a false one gains nothing.
        check_size(sum(member.file_size for member in archive.infolist()))
        if _MAIN_PART not in archive.namelist():
            raise Refusal("is an archive, but not an Excel workbook. Save the table as CSV or .xlsx.")
    import openpyxl

    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets[:SEARCHED_SHEETS]:
            rows = _rows(sheet)
            if sum(_is_mostly_numbers(row) for row in rows) > 1:
                return rows, [f"Of {len(sheets)} sheets, {sheet.title!r} was read."] if sheets[1:] else []
    if sheets[SEARCHED_SHEETS:]:
        raise Refusal(
            f"has no rows of numbers in its first {SEARCHED_SHEETS} sheets. Move the table forward."
        )
    return [], []


def _is_mostly_numbers(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell != ""]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut or pad the rows.
    cells = ([_cell(value) for value in row] for row in sheet.iter_rows(values_only=True))
    return filled_rows(enumerate(cells, 1))


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value)
