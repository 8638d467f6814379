"""Tally → Histogram."""

from dataclasses import replace
from functools import partial

import numpy as np

from histofit.arrays import Array, Bools, Floats, Ints
from histofit.counting.axis import Extent, even_edges
from histofit.counting.continuous import Sketch
from histofit.counting.histogram import Histogram, Source, Spike, pixels_at_most
from histofit.counting.piles import are_piles, tallest_pile
from histofit.counting.settings import Counting
from histofit.counting.tally import Tally
from histofit.pixels.channels import as_stored
from histofit.pixels.regions import mask_files
from histofit.pixels.selection import Selection
from histofit.progress import Progress


def bin_tally(
    tally: Tally, extent: Extent, selection: Selection, counting: Counting, progress: Progress
) -> Histogram:
    typed = None
    if counting.value_range:
        first, last = as_stored(counting.value_range, selection.image.dtype)
        typed = first, last
    edges = even_edges(*counting.edges or extent.outer_edges(counting.bins, typed), counting.bins)
    low, high = typed or (-np.inf, np.inf)
    bounds = np.append(_before(edges[:-1]), edges[-1]).clip(_before(low), high)
    pile, piled = (
        tallest_pile(tally, *bounds[[0, -1]]),
        are_piles(tally, np.array([0, len(tally.levels) - 1])),
    )
    marks = np.array([tally.levels[0], tally.levels[-1], pile or 0.0])
    levels, ranks = tally.ranks(np.concatenate((bounds, edges, marks, _before(marks))), progress)
    at_most = partial(pixels_at_most, levels, ranks)
    pixels, through = tally.moments.pixels, at_most(bounds)
    counts = np.diff(through)
    at_minimum, at_maximum, at_pile = ((at_most(marks) - at_most(_before(marks))) / pixels).tolist()
    number = float if selection.image.dtype.kind == "f" else int
    discrete = not isinstance(tally, Sketch)
    sketched, fullest = int(tally.cumulative[-1]), int(counts.argmax())
    # The commonest value means little where values hardly repeat.
    repeated = pile is not None or (discrete and (extent.step or tally.counts.max() > 2)) or not counts.any()
    possible = max(low, extent.limits[0]), min(high, extent.limits[1])
    return Histogram(
        counts=counts,
        edges=edges,
        value_range=(
            float(max(edges[0] + extent.step / 2, possible[0])),
            float(min(edges[-1] - extent.step / 2, possible[1])),
        ),
        missing=_missing(edges, counts, possible, (*counting.ignore, *selection.image.nodata)),
        below=int(through[0]),
        above=pixels - int(through[-1]),
        excluded=dict(tally.excluded),
        minimum=number(marks[0]),
        maximum=number(marks[1]),
        mean=tally.moments.mean,
        std=tally.moments.std,
        median=tally.ranked((sketched - 1) // 2) / 2 + tally.ranked(sketched // 2) / 2,
        mode=number(
            tally.levels[tally.counts.argmax()] if repeated else (edges[fullest : fullest + 2] / 2).sum()
        ),
        clipped_low=at_minimum * bool(marks[0] <= extent.limits[0] or piled[0]),
        clipped_high=at_maximum * bool(marks[1] >= extent.limits[1] or piled[1]),
        spike=None if pile is None else Spike(number(pile), at_pile),
        source=_source(selection),
        counting=counting,
        levels=levels,
        ranks=ranks,
        discrete=discrete,
    )


def with_cuts(histogram: Histogram, sketch: Tally, cuts: Floats, progress: Progress) -> Histogram:
    """The same counts, able to split exactly at `cuts` too."""
    levels, ranks = sketch.ranks(cuts, progress)
    levels, order = np.unique(np.concatenate((histogram.levels, levels)), return_index=True)
    return replace(histogram, levels=levels, ranks=np.concatenate((histogram.ranks, ranks))[order])


def _before(values: Floats | float) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(np.nextafter(values, -np.inf))


def _missing(
    edges: Floats, counts: Ints, possible: tuple[float, float], left_out: tuple[float, ...]
) -> Bools:
    missing = (edges[1:] <= possible[0]) | (edges[:-1] > possible[1])
    for value in left_out:
        missing |= (edges[:-1] <= value) & (value < edges[1:])
    missing &= counts == 0
    return missing & ~missing.all()


def _source(selection: Selection) -> Source:
    image = selection.image
    return Source(
        name=image.name,
        format=image.format,
        width=image.width,
        height=image.height,
        frames=image.frames,
        bits=image.bits,
        dtype=image.dtype.name,
        channel=selection.channel.name,
        frame=selection.frames[0] if len(selection.frames) < image.frames else None,
        path=image.path,
        files=image.files + mask_files(selection.region),
        notes=image.notes,
    )
