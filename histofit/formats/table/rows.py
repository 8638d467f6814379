"""The rows of a file before they have a meaning, and the limits on their size."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from histofit.formats.guard import Refusal

#: One for each level of a 16-bit image.
MAX_BINS = 65_536
#: Of a file, and of a workbook once it is unpacked. Nine columns of 17 digits for `MAX_BINS` take 11 MB.
MAX_BYTES = 32_000_000
#: Reading takes a few seconds at this size. It holds `MAX_BINS` rows of 30 columns.
MAX_CELLS = 2_000_000
#: Titles, the header and totals come on top of the bins.
MAX_ROWS = MAX_BINS + 1_000
#: How much of a cell a message repeats.
QUOTED_LENGTH = 40

#: Text, which is "" in an empty cell, or a number that a workbook stores as one.
Cell = str | float


class Row(NamedTuple):
    #: As an editor or a spreadsheet numbers it, from 1.
    number: int
    #: Up to the last one that is not empty.
    cells: list[Cell]

    def cell(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""


def filled_rows(numbered: Iterable[tuple[int, Sequence[Cell]]]) -> list[Row]:
    """The rows that hold anything. Stops as soon as a limit is passed."""
    rows, seen = [], 0
    for number, written in numbered:
        seen += max(len(written), 1)
        check_cells(seen)
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in written]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
        if len(rows) > MAX_ROWS:
            raise too_many_bins()
    return rows


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(f"holds over {MAX_BYTES // 10**6} MB, the limit for a table. Keep only the histogram.")


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Refusal(f"has over {MAX_CELLS:,} cells, empty ones included, the limit for a table.")


def too_many_bins(where: str = "") -> Refusal:
    return Refusal(f"has over {MAX_BINS:,} bins{where}, the limit for a table. Export it with wider bins.")


def quoted(cell: Cell) -> str:
    text = cell if isinstance(cell, str) else f"{cell:.15g}"
    return repr(text if len(text) <= QUOTED_LENGTH else text[:QUOTED_LENGTH] + "…")


def bad_cell(row: int, cell: Cell, problem: str) -> Refusal:
    return Refusal(f"has {quoted(cell) if cell != '' else 'an empty cell'} in row {row}, {problem}")
