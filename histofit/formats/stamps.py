"""Noticing that a file is no longer the one whose header was read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from histofit.errors import Cancelled, FileChanged

#: What the file system tells of one version of a file. None if there is no such file.
Stamp = tuple[int, int, int, int] | None
Stamps = Mapping[Path, Stamp]


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    # A copy can keep the size and the modification time, but on Unix it cannot keep the change time.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def first_changed(stamps: Stamps) -> Path | None:
    return next((path for path, old in stamps.items() if stamp(path) != old), None)


@contextmanager
def unchanged(stamps: Stamps) -> Iterator[None]:
    """Raise `FileChanged` if a file changes before or during the work, in place of what the work raises."""
    _require_unchanged(stamps)
    try:
        yield
    except Cancelled:
        raise
    except Exception:
        _require_unchanged(stamps)
        raise
    _require_unchanged(stamps)


def _require_unchanged(stamps: Stamps) -> None:
    if path := first_changed(stamps):
        what = "has changed" if stamp(path) else "was moved or deleted"
        raise FileChanged(f"{path.name} {what} since it was opened. Open it again.")
