"""A flag for every setting, derived from the settings themselves."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from histofit.counting.regions import SHAPES, Mask, Polygon, Region
from histofit.errors import HistofitError
from histofit.export.stored import load_settings
from histofit.options import Option, typed, typed_list
from histofit.settings import FITS, SMOOTHED, Settings


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        # The full usage is a screenful of flags, which would bury the message.
        self.exit(2, f"{self.prog}: {message}\nSee {self.prog} --help.\n")

    def _parse_optional(self, word: str) -> Any:
        # argparse takes -1e30, a usual no-data value, for a flag.
        return None if word[1:2].isdigit() or word[1:2] == "." else super()._parse_optional(word)


def add_settings(parser: argparse.ArgumentParser) -> None:
    general = parser.add_argument_group("Settings", argument_default=argparse.SUPPRESS)
    general.add_argument("--settings", metavar="REPORT", help="start from a JSON report's settings")
    general.add_argument(
        "--fits", type=typed_list, metavar="A,B", help=f"the fits that are on: {', '.join(FITS.choices)}"
    )
    _add(general, "--smoothed", "smoothed", SMOOTHED, Settings().smoothed)
    for key, group in Settings().groups.items():
        title = "Counting" if key == "counting" else group.title
        section = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
        for name, spec in group.options().items():
            flag = f"--{name}" if key == "counting" else f"--{key}-{name}"
            _add(section, flag, f"{key}.{name}", spec, getattr(group, name))
        for (owner, name), details in _BY_HAND.items():
            if owner == key:
                flag = f"--{name.replace('_', '-')}" if key == "counting" else f"--{key}-{name}"
                section.add_argument(flag, dest=f"{key}.{name}", **details)


def chosen_settings(parser: argparse.ArgumentParser, parsed: argparse.Namespace) -> Settings:
    """The defaults, then the report's settings, then the flags."""
    given = vars(parsed)
    settings = load_settings(given["settings"]) if "settings" in given else Settings()
    if "thresholds.values" in given:
        given.setdefault("thresholds.method", "manual")
    try:
        settings = replace(settings, **{name: given[name] for name in ("fits", "smoothed") if name in given})
        for key in settings.groups:
            fields = {
                name.split(".")[1]: value for name, value in given.items() if name.startswith(key + ".")
            }
            settings = settings.changed(key, **fields)
    except HistofitError as error:
        parser.error(str(error))
    return settings.switched("phases", True) if "phases.count" in given else settings


def as_help(spec: Option) -> str:
    return (spec.help[0].lower() + spec.help[1:]).rstrip(".").replace("%", "%%")


def _add(section: Any, flag: str, dest: str, spec: Option, default: object) -> None:
    if spec.switch:
        details: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        text = f"{as_help(spec)} (default: {'on' if default else 'off'})"
    else:
        details = {"type": _value, "metavar": "NAME" if spec.choices else "N"}
        text = f"{as_help(spec)}: {spec.allowed} (default: {str(default).lower()})"
    section.add_argument(flag, dest=dest, help=text, **details)


def _value(text: str) -> object:
    return None if text.lower() in ("none", "all") else typed(text)


def _region(text: str) -> Region | None:
    kind, _, rest = text.partition(":")
    if kind not in SHAPES:
        return None if text == "none" else Mask(Path(text))
    values: list[Any] = typed_list(rest)
    try:
        if kind == "polygon":
            return Polygon([values[i : i + 2] for i in range(0, len(values), 2)])
        if len(values) != 4:
            raise HistofitError(f"write it as {kind}:X,Y,WIDTH,HEIGHT")
        return SHAPES[kind](*values)
    except HistofitError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


_BY_HAND: dict[tuple[str, str], dict[str, Any]] = {
    ("counting", "channel"): {
        "type": _value,
        "metavar": "NAME",
        "help": "luma, red, green, blue, or a channel's name or index from 0",
    },
    ("counting", "frame"): {
        "type": _value,
        "metavar": "N",
        "help": "one frame of a stack, from 0 (default: all)",
    },
    ("counting", "value_range"): {
        "type": _value,
        "nargs": 2,
        "metavar": ("LOW", "HIGH"),
        "help": "the values to bin (default: automatic)",
    },
    ("counting", "region"): {
        "type": _region,
        "metavar": "REGION",
        "help": "rectangle:X,Y,WIDTH,HEIGHT, ellipse:X,Y,WIDTH,HEIGHT, polygon:X,Y,X,Y,... or a mask file",
    },
    ("counting", "ignore"): {
        "type": typed_list,
        "action": "extend",
        "metavar": "A,B",
        "help": "values to leave out, such as padding",
    },
    ("figure", "caption"): {"metavar": "TEXT", "help": "the title (default: the name of the image)"},
    ("thresholds", "values"): {
        "type": typed_list,
        "metavar": "A,B",
        "help": "thresholds by hand; each belongs to the class below it",
    },
}
