"""Counts every level of 8- and 16-bit data.

`np.bincount` holds the interpreter's lock and passes over the data three times. These two library
loops do neither, and are several times faster.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from histofit.arrays import Array, Ints
from histofit.counting.counted import Listed
from histofit.counting.grid import Grid, Survey
from histofit.counting.labels import are_labels
from histofit.counting.tiles import Tiles, cell_ends
from histofit.machine import importing
from histofit.pixels.selection import Selection
from histofit.progress import Progress

#: Values are widened this many at a time, to stay in the processor's cache.
ROW = 1 << 19
#: Fewer bytes than this are counted before Pillow has set out.
FEW_BYTES = 1 << 15
#: Up to this many 16-bit values take less time to look up than a table for each tile takes to fill.
FEW_WORDS = 1 << 21

#: Takes the stored values that occur, by rising level, and the last of each cell to tiles × cells of counts.
InCells = Callable[[Ints, Ints], Array]


def list_integers(selection: Selection, cells: int, progress: Progress) -> Listed:
    dtype, grid, survey = selection.image.dtype, Grid(selection), Survey()
    small = dtype.itemsize == 2 and selection.size <= FEW_WORDS
    table, in_cells = (_keeping_values if small else _keeping_tables)(grid, survey, progress)
    # Negative values are stored above the others.
    shift = -int(np.iinfo(dtype).min)
    used = np.flatnonzero(np.roll(table, shift) > 0)
    stored = (used - shift) % len(table)
    counts = table[stored].astype(np.int64)
    tiles = Tiles(in_cells(stored, cell_ends(counts, cells)))
    return Listed(
        used.astype(float) - shift, counts, +survey.excluded, tiles, are_labels(counts, survey.borders)
    )


def _keeping_tables(grid: Grid, survey: Survey, progress: Progress) -> tuple[Array, InCells]:
    """The pixels at each stored value, by a table for each tile."""
    size, kind = grid.selection.image.dtype.itemsize, np.int32 if grid.selection.size < 2**31 else np.int64
    tables = np.zeros((grid.tiles, 256**size), kind)
    for tile, found in grid.sweep(_bytes if size == 1 else _words, survey, progress):
        tables[tile] += found

    def in_cells(stored: Ints, ends: Ints) -> Array:
        return np.diff(tables.take(stored, axis=1).cumsum(axis=1, dtype=kind)[:, ends], prepend=0)

    return tables.sum(axis=0, dtype=kind), in_cells


def _keeping_values(grid: Grid, survey: Survey, progress: Progress) -> tuple[Array, InCells]:
    """The same for a 16-bit image that is smaller than those tables would be."""
    runs = list(grid.sweep(lambda values: values.view(np.uint16).copy(), survey, progress))

    def in_cells(stored: Ints, ends: Ints) -> Array:
        cell_of, counts = np.zeros(65536, np.uint16), np.zeros((grid.tiles, len(ends)), np.int64)
        cell_of[stored] = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
        for tile, run in runs:
            counts[tile] += np.bincount(cell_of.take(run), minlength=len(ends))
        return counts

    return _words(np.concatenate([np.empty(0, np.uint16), *(run for _, run in runs)])), in_cells


def _bytes(values: Array) -> Array:
    if len(values) < FEW_BYTES:
        return np.bincount(values.view(np.uint8), minlength=256)
    from PIL import Image

    # As four channels, equal neighbours go to separate counters and need not wait for each other.
    values, quads = values.view(np.uint8), len(values) // 4
    table = np.bincount(values[4 * quads :], minlength=256)
    row = Image.frombuffer("RGBA", (quads, 1), values[: 4 * quads], "raw", "RGBA", 0, 1)
    table += np.fromiter(row.histogram(), np.int64, 1024).reshape(4, 256).sum(axis=0)
    return table


def _words(values: Array) -> Array:
    with importing:
        from scipy.sparse import csr_array

    if len(values) > ROW:
        return np.asarray(_words(values[:ROW]) + _words(values[ROW:]))
    columns = values.view(np.uint16).astype(np.int32)
    ones = np.frombuffer(_ones(), np.int32, len(columns))  # SciPy would copy a short slice of an array.
    # A sparse row adds up its duplicate entries when it is made dense.
    row = csr_array((ones, columns, np.array([0, len(columns)], np.int32)), (1, 65536))
    return np.asarray(row.toarray()[0])


@cache
def _ones() -> bytearray:
    return bytearray(np.ones(ROW, np.int32).data)
