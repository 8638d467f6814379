"""One TIFF plane: where its strips or tiles are, and how to decode a window of it."""

import mmap
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFrame, TiffPage

from histofit.arrays import Array, Ints
from histofit.images.guard import damaged, unsupported
from histofit.images.raster import TURNS, Window, whole_size
from histofit.images.rows import read_rows, require_length
from histofit.images.samples import pick

# tifffile misreads some fax pages, and lacks or only approximates the others.
_LIBTIFF_ONLY = {
    COMPRESSION.CCITTRLE,
    COMPRESSION.CCITTFAX3,
    COMPRESSION.CCITTFAX4,
    COMPRESSION.CCIRLEW,
    COMPRESSION.OJPEG,
    COMPRESSION.NEXT,
    COMPRESSION.THUNDERSCAN,
    COMPRESSION.PIXARLOG,
}
_JPEG = {COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY}
_ORIENTATION, _NODATA = 274, 42113


class Coding:
    """How pages are stored. Pages that are alike share one, and it works after the file is closed."""

    def __init__(self, page: TiffPage) -> None:
        self.page = page
        self.separate, self.depth, self.height, self.width, self.interleaved = page.shaped
        self.samples = self.separate * self.interleaved
        if page.compression not in _LIBTIFF_ONLY and page.compression not in TIFF.DECOMPRESSORS:
            raise unsupported(
                f"a TIFF with compression {getattr(page.compression, 'name', page.compression)}"
            )
        if page.dtype is None:
            raise unsupported(f"a TIFF with samples of {page.bitspersample} bits in this number format")
        self.dtype = page.dtype
        # Samples of unlike depth, as in RGB 565, come stretched to their type.
        self.bits = page.bitspersample if isinstance(page.bitspersample, int) else 8 * self.dtype.itemsize
        turn = page.tags.valueof(_ORIENTATION)
        self.orientation = int(turn) if turn in TURNS else 1
        self.nodata = _nodata(page.tags.valueof(_NODATA), self.dtype)
        luma_chroma = page.photometric == PHOTOMETRIC.YCBCR and self.samples >= 3
        converted = page.compression in _JPEG and self.interleaved == 3
        #: Decoded whole by libtiff, which also turns YCbCr into RGB.
        self.whole = page.compression in _LIBTIFF_ONLY or (luma_chroma and not converted)
        self.tile_depth = page.tiledepth if page.is_tiled else 1
        rows = max(1, min(page.rowsperstrip, self.height))
        self.tile = (page.tilelength, page.tilewidth) if page.is_tiled else (rows, max(1, self.width))
        #: How many segments there are in depth, down and across.
        self.grid = tuple(
            -(-length // step)
            for length, step in zip(page.shaped[1:4], (self.tile_depth, *self.tile), strict=True)
        )
        self.decode = page.decode
        self.jpeg_header = page.jpegheader

    def filler(self) -> float:
        """The value of a segment that the file leaves out. Only tiled files and maps may be sparse."""
        if not (self.page.is_tiled or self.page.is_geotiff or self.nodata):
            raise damaged("some of its strips were never written")
        return self.nodata[0] if self.nodata else 0


@dataclass(frozen=True, slots=True)
class Plane:
    path: Path
    coding: Coding
    #: The page's place in its file.
    index: int
    #: Where plain rows start. Otherwise None, and `segments` has each one's offset and length.
    start: int | None = None
    segments: Ints | None = None
    jpeg_tables: bytes | None = None
    #: The slice, in a page that is a volume.
    level: int = 0


def locate(page: TiffPage | TiffFrame, coding: Coding, path: Path) -> Plane:
    """Find a page's pixels, and refuse it if any lie outside the file or cannot be decoded in memory."""
    key, offsets, lengths = coding.page, page.dataoffsets, page.databytecounts
    count = coding.separate * coding.grid[0] * coding.grid[1] * coding.grid[2]
    if not coding.whole and key.is_final and _in_one_run(offsets, lengths, key.nbytes):
        require_length(path, offsets[0] + key.nbytes)
        return Plane(path, coding, page.index, start=offsets[0])
    rows, columns = (coding.height, coding.width) if coding.whole else coding.tile
    whole_size(rows * coding.tile_depth, columns, coding.samples, coding.bits)
    if key.compression == COMPRESSION.OJPEG:  # Its strip tables are seldom right, and libtiff mends them.
        count = min(count, len(offsets), len(lengths))
    if min(len(offsets), len(lengths)) < count:
        raise damaged("it lists too few strips or tiles for its size")
    segments = np.array([offsets[:count], lengths[:count]], np.int64)
    require_length(path, int(segments.sum(axis=0).max(initial=0)))
    return Plane(path, coding, page.index, segments=segments, jpeg_tables=page.jpegtables)


def _in_one_run(offsets: tuple[int, ...], lengths: tuple[int, ...], size: int) -> bool:
    if not offsets or not offsets[0] or len(offsets) != len(lengths) or sum(lengths) < size:
        return False
    return all(a + n == b for a, n, b in zip(offsets, lengths, offsets[1:], strict=False))


def _nodata(text: str | None, dtype: np.dtype[np.generic]) -> tuple[float, ...]:
    """GDAL's mark as the pixels hold it, unless it is one that they cannot hold."""
    try:
        text = str(text).strip().replace(",", ".")
        value = float(text)
    except ValueError:
        return ()
    if dtype.kind == "f":
        largest = float(np.finfo(dtype.name).max)
        # The extreme float is often written with too few digits to read back as itself.
        if abs(abs(value) / largest - 1) < 1e-5:
            value = largest if value > 0 else -largest
        return (np.array(value).astype(dtype).item(),)
    if dtype.kind not in "iu" or not value.is_integer():
        return ()
    whole = int(text) if text.lstrip("-").isdigit() else int(value)
    return (whole,) if np.iinfo(dtype.name).min <= whole <= np.iinfo(dtype.name).max else ()


def decode_whole(plane: Plane) -> Array:
    """Rows × columns × samples, through libtiff."""
    coding = plane.coding
    as_rgb = coding.samples >= 3 and (
        coding.page.photometric == PHOTOMETRIC.YCBCR or coding.page.compression == COMPRESSION.OJPEG
    )
    with plane.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        samples = np.atleast_3d(imagecodecs.tiff_decode(content, index=plane.index, asrgb=as_rgb))
    if not as_rgb:
        return samples.transpose(1, 2, 0) if coding.separate > 1 else samples
    # For RGB, libtiff mirrors as the orientation says but never transposes. That is undone here.
    flip_rows, flip_columns, _ = TURNS[(coding.orientation - 1) % 4 + 1]
    return samples[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def read_window(plane: Plane, window: Window, chosen: tuple[int, ...]) -> Array:
    """Rows × columns × the chosen samples. Separate planes that were not chosen are not read."""
    if plane.coding.separate == 1:
        return pick(_read_layer(plane, 0, window), chosen)
    return join([_read_layer(plane, sample, window) for sample in chosen])


def join(layers: list[Array]) -> Array:
    return layers[0] if len(layers) == 1 else np.concatenate(layers, axis=-1)


def _read_layer(plane: Plane, layer: int, window: Window) -> Array:
    coding = plane.coding
    rows, columns = window
    if plane.start is None:
        return _read_segments(plane, layer, window)
    dtype = coding.dtype.newbyteorder(coding.page.parent.byteorder)
    size = coding.height * coding.width * coding.interleaved * dtype.itemsize
    start = plane.start + (layer * coding.depth + plane.level) * size
    with plane.path.open("rb") as file:
        return read_rows(file, start, rows, (coding.width, coding.interleaved), dtype)[:, columns]


def _read_segments(plane: Plane, layer: int, window: Window) -> Array:
    coding, (rows, columns) = plane.coding, window
    assert plane.segments is not None
    (tile_rows, tile_columns), (deep, down, across) = coding.tile, coding.grid
    slab, level = divmod(plane.level, coding.tile_depth)
    values = np.empty(
        (rows.stop - rows.start, columns.stop - columns.start, coding.interleaved), coding.dtype
    )
    with plane.path.open("rb") as file:
        for y in range(rows.start // tile_rows * tile_rows, rows.stop, tile_rows):
            for x in range(columns.start // tile_columns * tile_columns, columns.stop, tile_columns):
                index = ((layer * deep + slab) * down + y // tile_rows) * across + x // tile_columns
                target_rows, tile_part_rows = _overlap(rows, y, tile_rows)
                target_columns, tile_part_columns = _overlap(columns, x, tile_columns)
                offset, length = plane.segments[:, index].tolist()
                if not offset or not length:
                    values[target_rows, target_columns] = coding.filler()
                    continue
                file.seek(offset)
                data = file.read(length)
                if len(data) < length:
                    raise damaged("it ends before its last pixel")
                tile = coding.decode(
                    data, index, jpegtables=plane.jpeg_tables, jpegheader=coding.jpeg_header
                )[0]
                assert tile is not None
                values[target_rows, target_columns] = tile[level, tile_part_rows, tile_part_columns]
    return values


def _overlap(span: slice, start: int, length: int) -> tuple[slice, slice]:
    """What a span and a tile share, counted from the start of each. Tiles at the edge are padded."""
    low, high = max(span.start, start), min(span.stop, start + length)
    return slice(low - span.start, high - span.start), slice(low - start, high - start)
