"""Finds the images in folders and their subfolders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from histofit.errors import HistofitError
from histofit.formats import image_files


def find_images(paths: Iterable[str | os.PathLike[str]], *, stacks: bool) -> list[Path]:
    """Each file once. A folder is one stack, or else gives its images and those of its subfolders."""
    found: list[Path] = []
    for path in map(Path, paths):
        searched = os.path.isdir(path) and not stacks  # noqa: PTH112 - it never raises.
        # A folder with no image stays in, to be reported.
        found += (searched and list(_walk(path))) or [path]
    return list({os.path.abspath(path): path for path in found}.values())  # noqa: PTH100


def _walk(top: Path) -> Iterator[Path]:
    """Follows links, and enters each folder once. One that cannot be read is given, to be reported."""
    waiting, seen = [top], set()
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            inner = sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
            yield from image_files(folder)
            waiting += reversed(inner)
        except (HistofitError, OSError):
            yield folder
