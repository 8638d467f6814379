"""Tables as CSV or tab-separated text."""

import csv
import io
from collections.abc import Iterable, Sequence

from histofit.analysis import Analysis

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def histogram_table(analysis: Analysis, delimiter: str = ",") -> str:
    """A header and a row for each bin."""
    histogram = analysis.histogram
    columns = {
        "intensity": histogram.centers,
        "bin_start": histogram.edges[:-1],
        "bin_end": histogram.edges[1:],
        "count": histogram.counts,
        "smoothed": analysis.smoothed,
    } | {key: fit.values for key, fit in analysis.curves.items()}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return delimited([list(columns), *rows], delimiter)


def delimited(rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    """Numbers read back exactly, and text stays text in a spreadsheet."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def encoded(text: str) -> bytes:
    """UTF-8, even of a file name that is not."""
    return text.encode(errors="backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, str):
        guarded = "'" + value if value.lstrip(" ").startswith(FORMULA_STARTS) else value
        return guarded.replace("\r", "\\r")  # The writer quotes only the line ending that it uses itself.
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
