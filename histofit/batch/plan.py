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
from histofit.images import image_files
from histofit.version import SOFTWARE

SUMMARY = "summary"
ENDINGS = (".csv", ".json", "-figure.png", "-mask.png", "-mask.tif")
#: In bytes. It leaves room for an ending and a number on every file system.
LONGEST_NAME = 220


@dataclass(frozen=True)
class Item:
    source: Path
    #: Its results are this plus one of the `ENDINGS`.
    name: str


def find_images(paths: Iterable[str | os.PathLike[str]], output: Path, *, stacks: bool) -> list[Path]:
    """Each file once. A folder is one stack, or else gives its images and those of its subfolders."""
    found: list[Path] = []
    for path in map(Path, paths):
        # A folder with no image stays in, to be reported.
        found += (path.is_dir() and not stacks and list(_walk(path, output))) or [path]
    return list({os.path.abspath(path): path for path in found}.values())  # noqa: PTH100


def name_results(sources: list[Path], output: Path, keep: Iterable[Path]) -> list[Item]:
    """The shortest names that clash neither with each other, in any letter case, nor with an input."""
    choices = [_names(source) for source in sources]
    claims = Counter(_fold(name) for names in choices for name in set(names))
    inputs = {_identity(path) for path in (*sources, *keep)} - {None}
    taken, items = {SUMMARY}, []
    for source, names in zip(sources, choices, strict=True):
        own = [name for name in names if claims[_fold(name)] == 1]
        for name in itertools.chain(own, (f"{names[1]}-{n}" for n in itertools.count(1))):
            if _fold(name) not in taken and inputs.isdisjoint(
                _identity(output / (name + e)) for e in ENDINGS
            ):
                break
        taken.add(_fold(name))
        items.append(Item(source, name))
    return items


def is_result(path: Path) -> bool:
    """Whether this is a figure or a mask that histofit wrote."""
    with suppress(OSError):
        if path.name.endswith(ENDINGS) and path.is_file():
            with path.open("rb") as file:
                return SOFTWARE.encode() in file.read(1024)
    return False


def _walk(top: Path, output: Path) -> Iterator[Path]:
    results = _identity(output)
    for folder, subfolders, _ in os.walk(top):
        subfolders[:] = sorted(s for s in subfolders if s[0] != "." and _identity(Path(folder, s)) != results)
        yield from (Path(folder, s) for s in subfolders if not os.access(Path(folder, s), os.R_OK))
        try:
            yield from itertools.filterfalse(is_result, image_files(folder))
        except HistofitError:
            yield Path(folder)


def _names(source: Path) -> list[str]:
    path = Path(os.path.abspath(source))  # noqa: PTH100 - resolve() would rename a link.
    names = path.stem, path.name, f"{path.parent.name}-{path.stem}", f"{path.parent.name}-{path.name}"
    return [os.fsencode(name)[-LONGEST_NAME:].decode(errors="ignore") or "image" for name in names]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
