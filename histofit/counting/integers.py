"""Counts every level of 8- and 16-bit data.

`np.bincount` holds the interpreter's lock and passes over the data three times. These two library
loops do neither, and are several times faster.
"""

from functools import cache

import numpy as np

from histofit.arrays import Array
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


def list_integers(selection: Selection, cells: int, progress: Progress) -> Listed:
    dtype, grid, survey = selection.image.dtype, Grid(selection), Survey()
    tables = np.zeros((grid.tiles, 256**dtype.itemsize), np.int32 if selection.size < 2**31 else np.int64)
    for tile, found in grid.sweep(_bytes if dtype.itemsize == 1 else _words, survey, progress):
        tables[tile] += found
    if dtype.kind == "i":
        tables = np.roll(tables, tables.shape[1] // 2, axis=1)
    table = tables.sum(axis=0, dtype=tables.dtype).astype(np.int64)
    used = np.flatnonzero(table > 0)
    starts = np.append(0, used[cell_ends(table[used], cells)[:-1]] + 1)
    tiles = Tiles(np.add.reduceat(tables, starts, axis=1, dtype=tables.dtype))
    levels, counts = used.astype(float) + np.iinfo(dtype).min, table[used]
    return Listed(levels, counts, +survey.excluded, tiles, are_labels(counts, survey.borders))


def _bytes(values: Array) -> Array:
    if len(values) < FEW_BYTES:
        return np.bincount(values.view(np.uint8), minlength=256)
    from PIL import Image

    # As four channels, equal neighbours go to separate counters and need not wait for each other.
    values, quads = values.view(np.uint8), len(values) // 4
    table = np.bincount(values[4 * quads :], minlength=256)
    row = Image.frombuffer("RGBA", (quads, 1), values[: 4 * quads], "raw", "RGBA", 0, 1)
    table += np.array(row.histogram()).reshape(4, 256).sum(axis=0)
    return table


def _words(values: Array) -> Array:
    with importing:
        from scipy.sparse import csr_array

    table = np.zeros(65536, np.int32)
    for start in range(0, len(values), ROW):
        columns = values[start : start + ROW].view(np.uint16).astype(np.int32)
        ones = np.frombuffer(_ones(), np.int32, len(columns))  # SciPy would copy a short slice of an array.
        # A sparse row adds up its duplicate entries when it is made dense.
        table += csr_array((ones, columns, np.array([0, len(columns)], np.int32)), (1, 65536)).toarray()[0]
    return table


@cache
def _ones() -> bytearray:
    return bytearray(np.ones(ROW, np.int32).data)
