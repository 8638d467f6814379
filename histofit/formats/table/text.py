"""Delimited text → rows."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from histofit.formats.guard import Refusal
from histofit.formats.table.headings import Role, role
from histofit.formats.table.rows import MAX_ROWS, Row, bad_cell, check_cells, filled_rows
from histofit.formats.table.spelling import is_number

#: Lines that are looked at to find the delimiter: room for a long title, and a whole 8-bit list.
SAMPLE_LINES = 400
#: And the characters of each, which hold ten numbers of any length.
SAMPLE_WIDTH = 300
#: Stands for the delimiter of a single column. Text that holds this character is refused before.
ONE_COLUMN = "\0"

_ONLY_NUMBERS = re.compile(r"""(?=.*\d)[-+−\d\s.,;|eE%"'’]+""")


def decoded(data: bytes) -> str:
    """UTF-8 or UTF-16. Digits are the same in the legacy code pages, so only a title's accents are lost."""
    return data.decode(json.detect_encoding(data), errors="replace")


def text_rows(text: str) -> tuple[list[Row], str]:
    """The rows, and the delimiter between their cells."""
    if "\0" in text:
        raise Refusal("is neither text nor an Excel workbook. Save it as CSV or .xlsx.")
    check_cells(max(map(text.count, "\n\r")))
    text = text.lstrip("\ufeff").rstrip("\x1a")
    stated = re.match(r'"?sep=(.)"?[ ,;\t]*(?=[\r\n])', text, re.IGNORECASE)
    text = text[stated.end() :] if stated else text
    # NumPy and gnuplot write the header as a comment.
    text = re.sub(r"(?m)^# +(?=[^\W\d])", "", text)
    delimiter = stated[1] if stated else _delimiter(text)
    if delimiter == " ":
        text = re.sub(r'(?i)(?<!")\bbin (start|end|cent(er|re))\b', r'"\g<0>"', text)
    return filled_rows(_split(text, delimiter)), delimiter


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text, newline=None)


def _split(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = (line.strip() for line in _lines(text)) if delimiter == " " else _lines(text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(f"has a cell that does not end in row {number}. Check its quotation marks.") from error


def _delimiter(text: str) -> str:
    filled = islice(filter(str.strip, _lines(text)), SAMPLE_LINES)
    lines = [line[:SAMPLE_WIDTH].strip("\n ") for line in filled]
    sample = list(filter(_ONLY_NUMBERS.fullmatch, lines)) or lines
    for delimiter in "\t;|":
        if 2 * sum(delimiter in line for line in sample) > len(sample):
            return delimiter
    # A comma or a space may also stand inside a number.
    if all(is_number(line.strip('"')) and not line.startswith(",") for line in sample):
        return _delimiter_or_mark(text)
    return max(", ", key=lambda delimiter: _share_of_numbers(sample, delimiter))


def _share_of_numbers(lines: list[str], delimiter: str) -> float:
    cells = [cell.strip() for line in lines for _, row in _split(line, delimiter) for cell in row if cell]
    return sum(map(is_number, cells)) / max(len(cells), 1)


def _delimiter_or_mark(text: str) -> str:
    """For lines such as 3,25 or 1 234, which are each one number or two."""
    lines = list(enumerate((line.strip() for line in islice(_lines(text), MAX_ROWS)), 1))
    numbers = [(number, line) for number, line in lines if is_number(line)]
    divided = [(number, line) for number, line in numbers if "," in line or " " in line]
    if not divided:
        return ONE_COLUMN
    delimiter = "," if "," in divided[0][1] else " "
    header = next((line for _, line in reversed(lines[: numbers[0][0] - 1]) if line), "")
    headings = header.split(delimiter)
    names_counts = role(header) in (Role.COUNT, Role.SHARE)
    if len(headings) > 1 and role(headings[0]) in (Role.INDEX, Role.CENTRE, Role.START):
        return delimiter
    if len(headings) == 1 and names_counts:
        return ONE_COLUMN
    befores, _, afters = zip(*(line.partition(delimiter) for _, line in numbers), strict=True)
    if any(re.match(r"0\d", after) for after in afters):
        return ONE_COLUMN
    if _run_one_way(befores) or (delimiter == "," and len(headings) == 2):
        return delimiter
    if names_counts or len(divided) < len(numbers) or set(befores) == {"0"}:
        return ONE_COLUMN
    if len(headings) == 2:
        return delimiter
    advice = "Add a header, such as 'count' or 'value,count'."
    raise bad_cell(*divided[0], f"which is ambiguous: it may be one number or two. {advice}")


def _run_one_way(cells: Sequence[str]) -> bool:
    if not all(re.fullmatch(r"-?\d{1,15}", cell) for cell in cells):
        return False
    steps = np.diff([int(cell) for cell in cells])
    return bool((steps > 0).all() or (steps < 0).all())
