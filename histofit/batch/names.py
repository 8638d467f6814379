"""What the results of a batch's images are called."""

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from histofit.batch.ledger import ENDINGS, SUMMARY, TABLE, read_ledger
from histofit.paths import portable

#: In bytes. It leaves room for an ending and a number on every file system.
LONGEST_NAME = 220


class Names:
    """Chooses names for results that replace only what a batch wrote for the same image."""

    def __init__(self, folder: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
        self._folder, self._overwrite = folder, overwrite
        self._inputs = {_fold(os.path.realpath(path)) for path in inputs}
        self._owners = {_fold(name): image for name, image in read_ledger(folder).items()}
        self._earlier = {
            image: name.removesuffix(TABLE) for name, image in self._owners.items() if name.endswith(TABLE)
        }
        self._taken: set[str] = set()
        self.summary = folder / (self._first_free([SUMMARY], SUMMARY, SUMMARY, [TABLE]) + TABLE)
        self._taken.add(SUMMARY)

    def of_images(self, sources: list[Path], endings: list[str]) -> list[str]:
        """The name that each image had before, or else the shortest that differs in any letter case."""
        choices = [_names(source) for source in sources]
        claims = Counter(_fold(name) for names in choices for name in set(names))
        found = []
        for source, names in zip(sources, choices, strict=True):
            image = portable(source, self._folder)
            kept = [name for name in names if _fold(name) == self._earlier.get(image)]
            own = [name for name in names if claims[_fold(name)] == 1]
            found.append(self._first_free(kept + own, names[1], image, endings))
        return found

    def _first_free(self, names: list[str], stem: str, image: str, endings: list[str]) -> str:
        for name in itertools.chain(names, (f"{stem}-{n}" for n in itertools.count(1))):
            # No result of another image may stand under the name, even of a kind that is not written now.
            alone = all(self._owners.get(_fold(name + ending), image) == image for ending in ENDINGS)
            if alone and _fold(name) not in self._taken and all(self._is_free(name + e) for e in endings):
                break
        self._taken.add(_fold(name))
        return name

    def _is_free(self, name: str) -> bool:
        if _fold(os.path.realpath(self._folder / name)) in self._inputs:
            return False
        return self._overwrite or _fold(name) in self._owners or not os.path.lexists(self._folder / name)


def _names(source: Path) -> list[str]:
    path = Path(os.path.abspath(source))  # noqa: PTH100 - resolve() would rename a link.
    names = path.stem, path.name, f"{path.parent.name}-{path.stem}", f"{path.parent.name}-{path.name}"
    return [os.fsencode(name)[-LONGEST_NAME:].decode(errors="ignore") or "image" for name in names]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
