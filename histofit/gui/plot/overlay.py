"""Which series are drawn beside the active one, and in which colours."""

from collections.abc import Sequence
from dataclasses import dataclass

from histofit.analysis import Analysis
from histofit.comparison import Comparison
from histofit.gui.theme import CHANNEL_COLOURS, NEUTRAL, SERIES_COLOURS
from histofit.project import Series
from histofit.remarks import printable

#: More curves than this cannot be told apart, and would slow every repaint.
MOST_CURVES = 12


@dataclass(frozen=True)
class Overlay:
    label: str
    colour: str
    analysis: Analysis


def series_colours(series: Sequence[Series]) -> list[str]:
    """The colours of one image's channels are their own."""
    channels = [each.channel for each in series]
    photograph = len({each.source for each in series}) == 1 and len(set(channels)) == len(channels)
    if photograph and any(channel in CHANNEL_COLOURS for channel in channels):
        return [each.colour or CHANNEL_COLOURS.get(str(each.channel), NEUTRAL) for each in series]
    return [each.colour or SERIES_COLOURS[i % len(SERIES_COLOURS)] for i, each in enumerate(series)]


def overlays(result: Analysis | Comparison, active: int) -> tuple[list[Overlay], int]:
    """The series to draw, the active one among them, and how many more there are. None for a lone series."""
    if isinstance(result, Analysis):
        found = [
            Overlay(name.capitalize(), CHANNEL_COLOURS[name], each) for name, each in result.colours.items()
        ]
        return found and [Overlay(result.histogram.source.channel.capitalize(), NEUTRAL, result), *found], 0
    count, colours = len(result.series), series_colours(result.series)
    shown = sorted(list(dict.fromkeys([active, result.project.reference, *range(count)]))[:MOST_CURVES])
    found = [
        Overlay(printable(result.labels[index]), colours[index], analysis)
        for index in shown
        if count > max(index, 1) and isinstance(analysis := result.results[index], Analysis)
    ]
    return found, max(count - MOST_CURVES, 0)
