"""What the tables say. Each cell has an exact value for copying and a short text for reading."""

from dataclasses import dataclass
from itertools import zip_longest

from histofit.analysis import Analysis
from histofit.formats import RGB
from histofit.gui.theme import Theme, class_colour
from histofit.remarks import number, percent
from histofit.solvers.ols import OlsFit
from histofit.summary import Row

Cell = tuple[object, str]
BLANK: Cell = None, ""


@dataclass(frozen=True)
class Line:
    values: tuple[object, ...]
    texts: tuple[str, ...]
    colour: str


@dataclass(frozen=True)
class Figures:
    #: Heading → explanation.
    columns: dict[str, str]
    rows: list[Line]
    note: str = ""


def fit_figures(analysis: Analysis, theme: Theme) -> Figures:
    columns = {
        "Fit": "The method",
        "R²": "The share of the counts' variance that the curve explains",
        "RMSE": "The root mean square of the residuals, in pixels",
        "Eff. d.f.": "Effective degrees of freedom: how many parameters the curve is worth",
        "Total": "The sum of the curve, as a share of the pixels binned",
    }
    rows, note, binned = [], "", max(int(analysis.histogram.counts.sum()), 1)
    for key, fit in analysis.curves.items():
        total = float(fit.values[fit.data.present].sum()) / binned
        cells = (
            (fit.r_squared, f"{fit.r_squared:z.4f}"),
            _number(fit.rmse),
            _number(fit.degrees_of_freedom),
            _share(total),
        )
        rows.append(_row(fit.method.title, *cells, colour=theme.curve(key)))
        if isinstance(fit, OlsFit):
            note = _equation(fit)
    return Figures(columns, rows, note)


def peak_figures(analysis: Analysis, theme: Theme) -> Figures:
    columns = {
        "Feature": "Peaks and valleys of the smoothed histogram",
        "Position": "The intensity",
        "Height": "In pixels per bin",
        "Width": "The full width at half the prominence",
        "Prominence": "The height above the valley that joins it to a taller peak",
    }
    rows, width = [], analysis.histogram.width
    for index, (peak, valley) in enumerate(
        zip_longest(analysis.landscape.peaks, analysis.landscape.valleys), 1
    ):
        cells = (
            _number(peak.position, width),
            _count(peak.height),
            _number(peak.width),
            _count(peak.prominence),
        )
        rows.append(_row(f"Peak {index}", *cells))
        if valley:
            rows.append(_row("Valley", _number(valley.position, width), _count(valley.height), BLANK, BLANK))
    return Figures(columns, rows, "" if rows else "No peak stands out from the noise.")


def phase_figures(analysis: Analysis, theme: Theme) -> Figures:
    classes, phases, width = analysis.classes, analysis.phases, analysis.histogram.width
    columns = {
        "Class": "Its number in the exported mask",
        "Up to": "The threshold. A pixel equal to it is in this class.",
        "Pixels": "Counted between the thresholds",
        "Counted": "Those pixels as a share of all that were counted",
    }
    tops = [*classes.thresholds, analysis.histogram.maximum]
    counted = [
        [(top, f"≤ {number(top, width)}"), _count(pixels), _share(share)]
        for top, pixels, share in zip(tops, classes.pixels, classes.fractions, strict=False)
    ]
    modelled: list[list[Cell]] = []
    note = classes.reason or "A pixel equal to a threshold is in the class below it."
    if phases:
        columns |= {
            "Modelled": "The phase's share of the area, with blurred pixels shared out",
            "Mean": "The phase's intensity",
            "σ": "The phase's standard deviation",
            "CNR": "The contrast-to-noise ratio to the next phase",
        }
        for share, mean, sigma, contrast in zip_longest(
            phases.fractions, phases.means, phases.sigmas, phases.contrast_to_noise
        ):
            modelled.append(
                [
                    _share(share),
                    _number(mean, width),
                    _number(sigma),
                    BLANK if contrast is None else _number(contrast),
                ]
            )
        if counted and len(counted) != len(modelled) and not classes.reason:
            note = "The classes and the phases differ in number, so their rows do not correspond."
        if phases.padding:
            note = (
                f"{percent(phases.padding)} of the pixels are in spikes: counted, but in no modelled phase."
            )
        note = phases.caveat or note
    rows = [
        _row(
            str(index + 1),
            *left or [BLANK] * 3,
            *right or [BLANK] * (len(columns) - 4),
            colour=class_colour(index),
        )
        for index, (left, right) in enumerate(zip_longest(counted, modelled))
    ]
    return Figures(columns, rows, note)


def statistics(analysis: Analysis, row: Row) -> Figures:
    """Clipping is told for the worst colour, where the series' `row` has them."""
    histogram = analysis.histogram
    cells = {
        name: _number(getattr(histogram, name.lower()), histogram.width)
        for name in ("Minimum", "Maximum", "Mean", "Median", "Mode")
    } | {
        "Standard deviation": _number(histogram.std),
    }
    channel = histogram.source.channel
    for end in "low", "high":
        shares = {channel: getattr(histogram, f"clipped_{end}")}
        shares |= {name: row[key] for name in RGB if (key := f"{name}_clipped_{end}") in row}
        worst = max(shares, key=shares.__getitem__)
        cells[f"Clipped {end}" + f" ({worst})" * (worst != "gray")] = _share(shares[worst])
    return Figures({"Statistic": "", "Value": ""}, [_row(name, cell) for name, cell in cells.items()])


def _equation(fit: OlsFit) -> str:
    terms = zip(fit.coefficients.tolist(), fit.standard_errors.tolist(), strict=True)
    powers = [
        f"({number(value)} ± {number(float(f'{error:.2g}'))}){['', ' x', f' x^{k}'][min(k, 2)]}"
        for k, (value, error) in enumerate(terms)
    ]
    return f"OLS: {' + '.join(powers)};  σ {number(fit.sigma)};  log L {number(fit.log_likelihood)}"


def _row(name: str, *cells: Cell, colour: str = "") -> Line:
    values, texts = zip((name, name), *cells, strict=True)
    return Line(values, texts, colour)


def _number(value: float, resolution: float = 0.0) -> Cell:
    return float(value), number(value, resolution)


def _count(value: float) -> Cell:
    return value, f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.1f}"


def _share(share: float) -> Cell:
    return float(share), percent(share)
