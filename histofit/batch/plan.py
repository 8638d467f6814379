"""Which images a batch holds, and what their results are called."""

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from histofit.errors import HistofitError
from histofit.export.stored import FORMAT
from histofit.formats import image_files, written_by_histofit

SUMMARY = "summary"
#: In bytes. It leaves room for an ending and a number on every file system.
LONGEST_NAME = 220


@dataclass(frozen=True)
class Item:
    source: Path
    #: Its results are this plus an ending.
    name: str


def find_images(paths: Iterable[str | os.PathLike[str]], *, stacks: bool) -> list[Path]:
    """Each file once. A folder is one stack, or else gives its images and those of its subfolders."""
    found: list[Path] = []
    for path in map(Path, paths):
        # A folder with no image stays in, to be reported.
        found += (path.is_dir() and not stacks and list(_walk(path))) or [path]
    return list({os.path.abspath(path): path for path in found}.values())  # noqa: PTH100


def name_results(sources: list[Path], output: Path, endings: list[str], keep: Iterable[Path]) -> list[Item]:
    """The shortest names that differ in any letter case, and replace nothing but earlier results."""
    choices = [_names(source) for source in sources]
    claims = Counter(_fold(name) for names in choices for name in set(names))
    inputs = {_fold(os.path.realpath(path)) for path in (*sources, *keep)}
    taken, items = {SUMMARY}, []

    def is_free(path: Path) -> bool:
        return _fold(os.path.realpath(path)) not in inputs and (not os.path.lexists(path) or is_result(path))

    for source, names in zip(sources, choices, strict=True):
        own = [name for name in names if claims[_fold(name)] == 1]
        for name in itertools.chain(own, (f"{names[1]}-{n}" for n in itertools.count(1))):
            if _fold(name) not in taken and all(is_free(output / (name + ending)) for ending in endings):
                break
        taken.add(_fold(name))
        items.append(Item(source, name))
    return items


def is_result(path: Path) -> bool:
    """Whether histofit wrote this file."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(1024)
            return (
                written_by_histofit(path)
                or FORMAT.encode() in head
                or b"intensity,bin_start,bin_end," in head
            )
    return False


def _walk(top: Path) -> Iterator[Path]:
    for folder, subfolders, _ in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, s) for s in subfolders if not os.access(Path(folder, s), os.R_OK))
        try:
            yield from image_files(folder)
        except HistofitError:
            yield Path(folder)


def _names(source: Path) -> list[str]:
    path = Path(os.path.abspath(source))  # noqa: PTH100 - resolve() would rename a link.
    names = path.stem, path.name, f"{path.parent.name}-{path.stem}", f"{path.parent.name}-{path.name}"
    return [os.fsencode(name)[-LONGEST_NAME:].decode(errors="ignore") or "image" for name in names]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
