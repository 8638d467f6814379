"""Progress from inside tifffile's loops over pages, which take no callback but do seek in the file."""

import io
import os
import time
from pathlib import Path

from histofit.progress import Progress

#: Often enough that stopping feels instant, and seldom enough that reporting costs nothing.
REPORT_SECONDS = 0.02


class WatchedFile(io.BufferedReader):
    """A file that keeps reporting progress for as long as it is used."""

    def __init__(self, path: Path, progress: Progress) -> None:
        # Resolved, because tifffile looks for the other parts of an OME-TIFF beside this name.
        super().__init__(io.FileIO(os.path.realpath(path)))
        self._progress = progress
        self._share = 0.0
        self._due = 0.0
        self._interruption: Exception | None = None

    def report(self, share: float = 0) -> None:
        """Pass on the greatest share so far, if a report is due."""
        if self._interruption:
            raise self._interruption
        if time.monotonic() >= self._due:
            self._share = max(self._share, share)
            try:
                self._progress(self._share)
            except Exception as error:
                self._interruption = error
                raise
            self._due = time.monotonic() + REPORT_SECONDS

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self.report()
        return super().seek(offset, whence)

    def __exit__(self, *details: object) -> None:
        self.close()
        # In places, tifffile catches every exception and goes on.
        if self._interruption:
            raise self._interruption
