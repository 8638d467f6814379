"""Settings as they are stored in a report, and read back from one."""

import base64
import dataclasses
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from histofit.errors import HistofitError
from histofit.options import require_known
from histofit.pixels.regions import Bits, Mask, Region
from histofit.pixels.shapes import SHAPES
from histofit.settings import Settings

FORMAT = "histofit report"
#: Raise this when an older histofit would misread a report, and migrate older reports in `_settings`.
FORMAT_VERSION = 1
LARGEST_REPORT = 256 << 20
#: A value takes some 30 to 100 bytes once it is parsed, however short its text.
MOST_VALUES = 4_000_000


def stored_settings(settings: Settings) -> dict[str, Any]:
    stored = {
        key: {field.name: getattr(group, field.name) for field in dataclasses.fields(group)}
        for key, group in settings.groups.items()
    }
    stored["counting"]["region"] = _stored_region(settings.counting.region)
    return {"fits": settings.fits, "smoothed": settings.smoothed, **stored}


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """The settings of a report. Those that it leaves out take their defaults."""
    path = Path(path)
    try:
        if path.stat().st_size > LARGEST_REPORT or not path.is_file():
            raise HistofitError(f"it is not a file of at most {LARGEST_REPORT >> 20} MB.")
        content = path.read_bytes()
        if sum(map(content.count, (b",", b"[", b"{"))) > MOST_VALUES:
            raise HistofitError(f"it holds more than {MOST_VALUES:,} values.")
        # Given bytes, json tells UTF-8 from UTF-16 and skips a byte-order mark, as Windows needs.
        return _settings(json.loads(content, object_pairs_hook=_unique), path.parent)
    except OSError as error:
        cause = f"{error.strerror}."
    except json.JSONDecodeError as error:
        cause = f"it is damaged, or not JSON ({error.msg}: line {error.lineno}, column {error.colno})."
    except UnicodeDecodeError:
        cause = "it is not Unicode text. If it is a report, save it as UTF-8."
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        cause = f"it is damaged ({error})."
    except HistofitError as error:
        cause = str(error)
    raise HistofitError(f"Could not read the settings in {path.name}: {cause}")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found and found[name] != value:
            raise HistofitError(f"{name!r} is given twice, with different values.")
        found[name] = value
    return found


def _settings(content: Any, folder: Path) -> Settings:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise HistofitError("it is not a histofit report.")
    version = content.get("format_version")
    if not isinstance(version, int | float) or not version >= 1:
        raise HistofitError("its format_version is missing or damaged.")
    if version > FORMAT_VERSION:
        raise HistofitError(f"it is from a newer histofit (format version {version}). Update histofit.")
    settings = Settings()
    stored = _known("settings", content.get("settings"), ["fits", "smoothed", *settings.groups])
    for key, group in settings.groups.items():
        fields = _known(key, stored.pop(key, {}), (field.name for field in dataclasses.fields(group)))
        if fields.get("region") is not None:
            fields["region"] = _region(fields["region"], folder)
        settings = settings.changed(key, **fields)
    if not isinstance(stored.get("fits", []), list):
        raise HistofitError('fits must be a list, such as ["lowess", "adaptive"].')
    return dataclasses.replace(settings, **stored)


def _known(section: str, fields: Any, names: Iterable[str]) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise HistofitError(f"the section {section!r} is missing or damaged.")
    require_known(section, fields, names)
    return fields


def _stored_region(region: Region | None) -> dict[str, Any] | None:
    if region is None:
        return None
    if not isinstance(region, Mask):
        return {"kind": type(region).__name__.lower(), **dataclasses.asdict(region)}
    if isinstance(region.source, Path):
        return {"kind": "mask", "path": str(region.source)}
    return {
        "kind": "mask",
        "shape": region.source.shape,
        "bits": base64.b64encode(region.source.packed).decode(),
    }


def _region(stored: Any, folder: Path) -> Region:
    kind = stored.pop("kind", None) if isinstance(stored, dict) else None
    if kind in SHAPES:
        return SHAPES[kind](**stored)
    if kind != "mask":
        raise HistofitError(f"a region's kind must be {', '.join(SHAPES)} or mask.")
    if "path" in stored:
        return Mask(folder / stored["path"])
    return Mask(Bits(tuple(stored["shape"]), base64.b64decode(stored.pop("bits"))))
