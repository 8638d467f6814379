"""A folder of slices as one stack."""

from pathlib import Path

from histofit.images.signatures import SUFFIXES


def image_files(folder: Path) -> list[Path]:
    return sorted(path for path in Path(folder).iterdir() if path.suffix.lower() in SUFFIXES)
