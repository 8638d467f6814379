"""The ways in which work stops early."""


class HistofitError(Exception):
    """A failure that the user can mend. The message says how.

    >>> Lowess(bandwidth=-1)
    Traceback (most recent call last):
    histofit.errors.HistofitError: LOWESS bandwidth must be a number above 0, or auto, not -1.
    """


class NothingToCount(HistofitError):
    """Every pixel is left out."""


class FileChanged(HistofitError):
    """A file was replaced, rewritten or removed after it was opened. Opening it again mends this."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it.

    >>> def stop(share):
    ...     raise Cancelled
    >>> histogram(sample_path(), progress=stop)
    Traceback (most recent call last):
    histofit.errors.Cancelled
    """


def describe(error: BaseException) -> str:
    """One line for the user about any failure."""
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs and try again."
    text = " ".join(str(error).splitlines())
    return text if isinstance(error, HistofitError) else f"{type(error).__name__}: {text}"
