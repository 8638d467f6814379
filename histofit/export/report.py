"""The JSON report: the source, every setting and every result."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from histofit.analysis import Analysis
from histofit.export.stored import FORMAT, FORMAT_VERSION, stored_settings
from histofit.version import __version__

STATISTICS = ("minimum", "maximum", "mean", "std", "median", "mode", "clipped_low", "clipped_high")


def report(analysis: Analysis) -> bytes:
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "program": {"name": "histofit", "version": __version__},
        "source": analysis.histogram.source,
        "settings": stored_settings(analysis.settings),
        "results": _results(analysis),
    }
    return json.dumps(_plain(content), indent=2, allow_nan=False).encode() + b"\n"


def _results(analysis: Analysis) -> dict[str, Any]:
    histogram, phases = analysis.histogram, analysis.phases
    return {
        "statistics": _pick(histogram, "pixels", "below", "above", "excluded", *STATISTICS, "spike"),
        "peaks": analysis.landscape.peaks,
        "valleys": analysis.landscape.valleys,
        "classes": _pick(analysis.classes, "thresholds", "pixels", "fractions", "reason", "suggestion"),
        "phases": phases and _plain(phases) | _pick(phases, "contrast_to_noise"),
        "histogram": _pick(histogram, "edges", "counts", "missing") | {"smoothed": analysis.smoothed},
        "fits": {
            key: {"method": fit.method, **fit.figures(), **_pick(fit, "values", "lower", "upper")}
            for key, fit in analysis.fits.items()
        },
        "colours": {
            name: _pick(fit.data, "centers", "counts") | _pick(fit, "smoothed")
            for name, fit in analysis.colours.items()
        },
    }


def _pick(holder: object, *names: str) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in names}


def _plain(value: Any) -> Any:
    """`value` in JSON's own types. A number that is not finite becomes null."""
    if dataclasses.is_dataclass(value):
        value = _pick(value, *(field.name for field in dataclasses.fields(value)))
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
