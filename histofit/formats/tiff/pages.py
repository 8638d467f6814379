"""A TIFF's pages in order. Parsing one is slow, so it is skipped where the tags repeat."""

from collections.abc import Iterator

from tifffile import TIFF, TiffFile, TiffFrame, TiffPage

from histofit.formats.tiff.directory import entries, read_directory

#: Tags that may differ between pages whose pixels are stored alike.
_PER_PAGE = {
    TIFF.TAGS[name]
    for names in (
        "StripOffsets StripByteCounts TileOffsets TileByteCounts JPEGTables ImageDescription DocumentName",
        "XResolution YResolution PageName PageNumber Software DateTime MinSampleValue MaxSampleValue",
    )
    for name in names.split()
}


def pages_with_keys(tif: TiffFile, offsets: list[int]) -> Iterator[tuple[TiffPage | TiffFrame, TiffPage]]:
    """Each page, and the fully parsed page that tells how it is stored: itself, or an earlier one."""
    key, key_layout = tif.pages.first, None
    for index, offset in enumerate(offsets):
        directory = read_directory(tif, offset)
        layout = (
            [entry for entry in entries(tif, directory) if entry[0] not in _PER_PAGE] if directory else []
        )
        if layout == key_layout:
            frame = TiffFrame(tif, index, offset=offset)
            if len(frame.dataoffsets) == len(frame.databytecounts) == len(key.dataoffsets):
                yield frame, key
                continue
        key, key_layout = tif.pages[index].aspage(), layout
        yield key, key
