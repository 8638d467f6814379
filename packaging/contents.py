"""What goes into the frozen app beyond what PyInstaller finds, and what stays out."""

import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from product import PROJECT, ROOT


def applicable(lines: Iterable[str]) -> list[Requirement]:
    """The requirements that hold on this system, with no extras."""
    requirements = map(Requirement, lines)
    return [each for each in requirements if not each.marker or each.marker.evaluate({"extra": ""})]


REQUIREMENTS = applicable(PROJECT["dependencies"])

#: imagecodecs loads each codec by name on first use. These are the ones that our readers come to ask for.
CODECS = (
    *("imagecodecs", "_shared", "_shared_cython", "_imcd", "_jpeg8", "_ljpeg", "_jpegsof3", "_jpegls"),
    *("_jpeg2k", "_jpegxl", "_jpegxr", "_png", "_avif", "_webp", "_tiff", "_ccitt", "_zlib", "_deflate"),
    *("_zstd", "_lzma", "_lerc"),
)
HIDDEN_IMPORTS = [f"imagecodecs.{name}" for name in CODECS]
DATA = [
    (str(ROOT / "resources"), "histofit/resources"),
    (str(ROOT / "histofit/__init__.pyi"), "histofit"),  # lazy_loader reads the public names from it.
]
#: Every start loads these, and loose bytecode needs no unpacking. astropy cannot run so. On other systems,
#: virus scanners and signing make each file costly.
LOOSE_PACKAGES = ("numpy", "scipy", "PIL") if sys.platform == "linux" else ()

#: Parts that our libraries import only inside functions that we never call.
UNUSED_MODULES = {
    "": "ssl _hashlib bz2 curses readline sqlite3 tkinter pydoc_data yaml",
    "astropy": "convolution coordinates cosmology io.ascii io.misc io.votable modeling nddata samp stats "
    "timeseries uncertainty visualization wcs",
    "scipy": "cluster datasets integrate interpolate io odr signal stats",
    "skimage": "color data draw feature filters.rank graph io measure metrics morphology restoration "
    "segmentation",
    "PIL": "ImageQt ImageTk _imagingft",
    "PySide6": "QtDBus QtNetwork QtTest",
    "pyqtgraph": "examples opengl",
}
UNUSED_FILES = re.compile(
    r"""
    astropy_iers_data/data/
    | dist-info/sboms/
    | pydicom/data/charset_files/
    | PySide6/(Qt/)?translations/
    | /plugins/(egldeviceintegrations|generic|networkinformation|tls)/
    | /plugins/(xcbglintegrations|wayland-graphics-integration-client)/  # Nothing is drawn with OpenGL.
    | /plugins/.*(eglfs|linuxfb|minimal|vkkhrdisplay|vnc|direct2d|virtualkeyboard|qpdf)
    | Qt6?(EglFS|EglFs|Network|Pdf|Qml|Quick|VirtualKeyboard)
    | opengl32sw
    """,
    re.VERBOSE,
)


def unused_modules() -> list[str]:
    return [
        f"{package}.{name}".lstrip(".") for package, names in UNUSED_MODULES.items() for name in names.split()
    ]


def foreign_modules() -> list[str]:
    """Whatever else is installed: our libraries would pull in matplotlib or pandas if they could."""
    needed, waiting = {"histofit", "pyinstaller", "pyinstaller-hooks-contrib"}, list(REQUIREMENTS)
    while waiting:
        name = canonicalize_name(waiting.pop().name)
        if name not in needed:
            needed.add(name)
            waiting += applicable(metadata.requires(name) or ())
    return [
        module
        for module, owners in metadata.packages_distributions().items()
        if module.isidentifier() and needed.isdisjoint(map(canonicalize_name, owners))
    ]


def is_wanted(name: str, source: str, kind: str) -> bool:
    """Whether to keep an entry of PyInstaller's list of files."""
    if UNUSED_FILES.search(Path(name).as_posix()):
        return False
    # Copies of the system's X11, GLib or C++ libraries would clash with a newer desktop's drivers and themes.
    from_system = kind == "BINARY" and "/" not in name and source.startswith(("/lib", "/usr/lib"))
    return not from_system or name.startswith("libpython")
