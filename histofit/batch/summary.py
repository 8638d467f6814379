"""summary.csv: a row for each image."""

from collections.abc import Sequence
from typing import Any

from histofit.analysis import Analysis
from histofit.counting.histogram import Histogram
from histofit.export.report import STATISTICS
from histofit.export.table import delimited, encoded
from histofit.formats import RGB

Row = dict[str, Any]
OK = "ok"
CANCELLED = "cancelled"
FIXED = (
    *("file", "status", "results", "width", "height", "frames", "channel"),
    *("pixels", "excluded", "below", "above", *STATISTICS, "peaks"),
)
ENDS = ("clipped_low", "clipped_high")
COLOURED = tuple(f"{name}_{end}" for name in RGB for end in ENDS)
#: Each of these becomes the columns name_1, name_2, …
NUMBERED = ("peak", "threshold", "fraction", "phase_mean", "phase_sigma", "phase_fraction")


def summarize(analysis: Analysis, colours: dict[str, Histogram]) -> Row:
    histogram, phases, classes = analysis.histogram, analysis.phases, analysis.classes
    source = histogram.source
    row: Row = {name: getattr(histogram, name) for name in ("pixels", "below", "above", *STATISTICS)}
    row |= {
        "width": source.width,
        "height": source.height,
        "frames": source.frames if source.frame is None else 1,
        "channel": source.channel,
        "excluded": sum(histogram.excluded.values()),
        "peaks": len(analysis.landscape.peaks),
        "note": " ".join(filter(None, (classes.reason, phases.caveat if phases else "", *source.notes))),
    }
    row |= {f"{name}_{end}": getattr(counted, end) for name, counted in colours.items() for end in ENDS}
    lists = [
        [peak.position for peak in analysis.landscape.peaks],
        classes.thresholds,
        () if classes.reason else classes.fractions,
        *((phases.means, phases.sigmas, phases.fractions) if phases else ()),
    ]
    for name, values in zip(NUMBERED, lists, strict=False):
        row |= {f"{name}_{number}": float(value) for number, value in enumerate(values, 1)}
    return row


def summary_table(rows: Sequence[Row]) -> bytes:
    used = {column for row in rows for column in row}
    numbered = [f"{name}_{n}" for name in NUMBERED for n in range(1, len(used)) if f"{name}_{n}" in used]
    columns = [*FIXED, *numbered, *(column for column in COLOURED if column in used), "note"]
    return encoded(delimited([columns, *([row.get(column) for column in columns] for row in rows)]))
