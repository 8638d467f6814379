"""Turns whatever a decoder raises, warns or logs into one HistofitError, or into silence."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from histofit.errors import Cancelled, HistofitError

# Not "astropy": that logger must be made by astropy itself, and its FITS code only warns.
_LOGGERS = ("imagecodecs", "tifffile", "pydicom", "pydicom.pixels.decoders.base", "pydicom.pixels.utils")

_inside = ContextVar("inside", default=False)
_installing = threading.Lock()


class Refusal(Exception):
    """Why a file is not read, worded to follow its name: "is empty."."""


def damaged(cause: str) -> Refusal:
    return Refusal(f"is damaged or cut short: {cause.rstrip('.')}. Copy or export it again.")


def unsupported(kind: str) -> Refusal:
    return Refusal(f"is {kind}, which is not supported. Export it as TIFF or PNG.")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Name the file in every failure, and keep decoders quiet on this thread. Never yield inside it."""
    _install_filters()
    token = _inside.set(True)
    try:
        yield
    except (HistofitError, Cancelled):
        raise
    except Exception as error:
        raise HistofitError(f"{name} {_explain(error)}") from error
    finally:
        _inside.reset(token)


def _explain(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Refusal("does not exist. Check its name and folder.")
    if isinstance(error, OSError) and error.strerror:
        return Refusal(f"cannot be read: {error.strerror.lower()}.")
    if isinstance(error, MemoryError):
        return Refusal("does not fit in memory. Save it as a tiled TIFF, which is read in pieces.")
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    if isinstance(error, NotImplementedError | ImportError) or cause.startswith("Unsupported"):
        return unsupported(f"a rare variant of its format ({cause})")
    return damaged(cause)


class _MatchesInside(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _inside.get()


class _DecoderWarning(Warning, metaclass=_MatchesInside):
    """As a filter's category, matches every warning of a thread that is reading, and no other.

    `warnings.catch_warnings` swaps the filters of all threads, so it cannot be used here.
    """


def _screen(record: logging.LogRecord) -> bool:
    # Some releases of tifffile fill up a short strip or tile, and tell only the log.
    if _inside.get() and re.search("truncated (strip|tile)", record.getMessage()):
        raise damaged("a strip or tile ends before its last pixel")
    return not _inside.get()


def _install_filters() -> None:
    with _installing:
        # The program may have reset the filters, or put one in front, since the last read.
        if not warnings.filters or warnings.filters[0][2] is not _DecoderWarning:
            warnings.simplefilter("ignore", _DecoderWarning)
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_screen)
