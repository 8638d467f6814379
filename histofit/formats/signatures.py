"""Which format a file is in, from its first bytes."""

import os
import re
import zlib
from pathlib import Path

from histofit.formats.guard import Refusal, unsupported

#: For file dialogs and folder listings. A file's name never decides how it is decoded.
SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".bmp", ".gif", ".webp"),
    *(
        ".tif",
        ".tiff",
        ".btf",
        ".tf8",
        ".lsm",
        ".stk",
        ".svs",
        ".pbm",
        ".pgm",
        ".ppm",
        ".pnm",
        ".pam",
        ".pfm",
    ),
    *(".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".avif", ".heic", ".heif", ".hif"),
    *(".dcm", ".dicom", ".ima", ".fits", ".fit", ".fts", ".fz", ".fits.gz", ".fit.gz", ".fts.gz"),
)
RAW_SUFFIXES = (
    *(".dng", ".nef", ".nrw", ".cr2", ".cr3", ".crw", ".arw", ".sr2", ".srf", ".raf", ".orf", ".rw2"),
    *(".pef", ".srw", ".x3f", ".3fr", ".iiq", ".mos", ".mrw", ".erf", ".kdc", ".dcr"),
)
#: Images that cannot be read, and that a listing keeps so that they are reported.
OTHER_SUFFIXES = (
    *RAW_SUFFIXES,
    *(".psd", ".psb", ".xcf", ".eps", ".czi", ".nd2", ".lif", ".oib", ".oir", ".dm3", ".dm4", ".mrc"),
    *(".exr", ".jxl", ".jxr", ".jls", ".tga", ".pcx", ".nii", ".nii.gz", ".nrrd", ".xisf"),
)
CAMERA_RAW = "a camera raw file"

_SUPPORTED = {
    # First, because the 128 bytes before its mark may be a TIFF header.
    "DICOM": rb".{128}DICM",
    "PNG": rb"\x89PNG\r\n\x1a\n(?!....CgBI)",
    "JPEG": rb"\xff\xd8\xff(?!\xf7)",
    "TIFF": rb"(II[*+]\0|MM\0[*+])(?!....CR\x02)",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WebP": rb"RIFF....WEBP",
    "Netpbm": rb"P([1-6Ff]|F4)\s+[#\d]|P7\s+[#A-Z3]",
    "JPEG 2000": rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])",
    "HEIC": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "FITS": rb"SIMPLE  =",
}
# Old DICOM files have no mark, and start with one of the first elements of group 2 or 8.
_BARE_DICOM = rb"[\x02\x08]\0[\0-\x20]\0([A-Z]{2}|.\0\0\0)|\0\x08\0[\0-\x20][A-Z]{2}"
_GZIP = b"\x1f\x8b\x08"
_UNSUPPORTED = {
    CAMERA_RAW: rb"II\*\0....CR|....ftypcrx |FUJIFILM|IIR[OS]|MMOR|IIU\0|II\x1a\0\0\0HEAP|FOVb|\0MRM",
    "a Photoshop (PSD) file": rb"8BPS",
    "a GIMP (XCF) file": rb"gimp xcf",
    "a PostScript (EPS) file": rb"%!|\xc5\xd0\xd3\xc6",
    "a PDF document": rb"%PDF",
    "a Zeiss CZI file": rb"ZISRAW",
    "a Nikon ND2 file": rb"\xda\xce\xbe\x0a",
    "a Leica LIF file": rb"\x70\0\0\0....\x2a",
    "an Olympus OIR file": rb"OLYMPUSRAW",
    "a Gatan DigitalMicrograph file": rb"\0\0\0(\x03....|\x04.{8})\0\0\0\x01",
    "an OLE container (OIB, ZVI, TXM)": rb"\xd0\xcf\x11\xe0",
    "an HDF5 file": rb"\x89HDF",
    "an MRC file": rb".{208}MAP ",
    "a NIfTI file": rb".{344}n[+i]1\0",
    "an NRRD file": rb"NRRD",
    "an XISF file": rb"XISF",
    "a NumPy file": rb"\x93NUMPY",
    "an OpenEXR file": rb"\x76\x2f\x31\x01",
    "a Radiance HDR file": rb"#\?(RADIANCE|RGBE)",
    "a JPEG XL file": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "a JPEG XR file": rb"II\xbc",
    "a JPEG-LS file": rb"\xff\xd8\xff\xf7",
    "an iOS-optimised PNG": rb"\x89PNG.{8}CgBI",
    "a QOI file": rb"qoif",
    "a video": rb"....ftyp|RIFF....AVI |\x1a\x45\xdf\xa3",
    "an SVG drawing": rb"(\xef\xbb\xbf)?\s*(?!<!(?i:doctype html))(<[?!].*)?<svg",
}
_NOT_PICTURES = {
    "a web page": rb"(?i)\s*<(!doctype html|html)",
    "a compressed archive": rb"PK\x03\x04|\x1f\x8b|BZh|7z\xbc\xaf|\xfd7zXZ",
}
#: Enough for the comments that may come before an SVG's first element, and for a gzip header.
_HEAD_SIZE = 4096


def is_picture(path: str | os.PathLike[str]) -> bool:
    """Whether a file's content is in a known image format, even one that is not supported.

    False if there is no such file, or it cannot be read.
    """
    try:
        head = _head(Path(path)) if Path(path).is_file() else b""
    except OSError:
        return False
    return bool(_first_match(_SUPPORTED | _UNSUPPORTED | {"bare": _BARE_DICOM}, _inflated(head)))


def identify(path: Path) -> str:
    """The name of a regular file's format. Refuses one that cannot be read, by its name if known."""
    head = _head(path)
    if not head:
        raise Refusal("is empty (0 bytes). Copy or export it again.")
    if name := _first_match(_SUPPORTED, head):
        return name
    if _inflated(head).startswith(_SUPPORTED["FITS"]):
        return "FITS"
    if kind := _first_match(_UNSUPPORTED | _NOT_PICTURES, head):
        raise unsupported(kind)
    if re.match(_BARE_DICOM, head, re.DOTALL):
        return "DICOM"
    suffix = path.suffix.lower()
    if suffix in OTHER_SUFFIXES:
        raise unsupported(CAMERA_RAW if suffix in RAW_SUFFIXES else f"in the {suffix[1:].upper()} format")
    raise Refusal("is not an image in a known format, or its start is damaged. Export it as TIFF or PNG.")


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP)) == _GZIP


def _first_match(patterns: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, head, re.DOTALL)), None)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_SIZE)


def _inflated(head: bytes) -> bytes:
    """The start of what a gzip file holds. The start of any other file stays as it is."""
    try:
        return zlib.decompressobj(wbits=zlib.MAX_WBITS | 16).decompress(head, _HEAD_SIZE)
    except zlib.error:
        return head
