"""Writes an analysis in the format that a file name asks for."""

from collections.abc import Callable, Iterable
from pathlib import Path

from histofit.analysis import Analysis
from histofit.errors import HistofitError
from histofit.export.atomic import write
from histofit.export.report import report
from histofit.export.table import histogram_table

#: Takes an analysis and ".png" or ".svg" to that file's bytes. It needs Qt, so callers pass it in.
Draw = Callable[[Analysis, str], bytes]
SUFFIXES = (".csv", ".png", ".svg", ".json")


def save(
    analysis: Analysis, path: str | Path, *, draw: Draw | None = None, keep: Iterable[Path] = ()
) -> None:
    """Write a table, a report or, given `histofit.gui.draw`, a figure. Files in `keep` are never replaced."""
    path = Path(path)
    suffix = checked_suffix(path)
    if suffix == ".csv":
        content = histogram_table(analysis).encode()
    elif suffix == ".json":
        content = report(analysis)
    elif draw:
        content = draw(analysis, suffix)
    else:
        raise HistofitError("A figure needs draw=histofit.gui.draw.")
    write(path, content, (*analysis.histogram.source.files, *keep))


def checked_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise HistofitError(f"The name {path} must end in one of {', '.join(SUFFIXES)}.")
    return path.suffix.lower()
