"""`histofit`, `histofit fit` and `histofit batch`."""

import glob
import os
import sys
import threading
from pathlib import Path

from histofit.analysis import Analysis, analyze_image
from histofit.cli.flags import Parser, add_settings, as_help, chosen_settings, say
from histofit.cli.stopping import stoppable
from histofit.counting.count import Recounter
from histofit.errors import HistofitError
from histofit.export.files import checked_suffix, save
from histofit.export.mask import TIFF_SUFFIXES, advice, save_mask
from histofit.export.ownership import is_other_picture
from histofit.export.table import histogram_table
from histofit.formats import RGB, open_image
from histofit.gui import draw, run
from histofit.machine import load_solvers, sample_path
from histofit.progress import Progress
from histofit.remarks import remarks
from histofit.version import __version__


def window(words: list[str]) -> int:
    parser = Parser(
        prog="histofit",
        usage="%(prog)s [IMAGE ...] [settings]\n"
        "       %(prog)s fit IMAGE [-o FILE] ...\n       %(prog)s batch PATH ... -o DIR",
        description="Smooth and fit image histograms. With no command, open the window.",
        epilog="See histofit fit --help and histofit batch --help for the commands that need no display.",
    )
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="images, a folder of slices, or a report")
    parser.add_argument("--sample", action="store_true", help="open the sample image")
    parser.add_argument("--version", action="version", version=f"histofit {__version__}")
    add_settings(parser)
    parsed = parser.parse_intermixed_args(words)
    paths = [str(sample_path())] * parsed.sample + parsed.images
    return run(paths, chosen_settings(parser, parsed, paths))


def fit(words: list[str]) -> int:
    parser = Parser(
        prog="histofit fit", usage="%(prog)s IMAGE [-o FILE] ... [settings]", description="Fit one image."
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("image", nargs="?", metavar="IMAGE", help="an image, or a folder of slices")
    source.add_argument("--sample", action="store_true", help="use the sample image")
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a .csv, .png, .svg or .json file; without one, CSV goes to standard output",
    )
    parser.add_argument("--mask", type=Path, metavar="FILE", help="write the label mask, as .png or .tif")
    parser.add_argument("--overwrite", action="store_true", help="replace images that histofit did not write")
    add_settings(parser)
    parsed = parser.parse_args(words)
    source_path = sample_path() if parsed.sample else parsed.image
    settings = chosen_settings(parser, parsed, [source_path])
    try:
        suffixes = set(map(checked_suffix, parsed.output))
    except HistofitError as error:
        parser.error(str(error))
    if parsed.mask and parsed.mask.suffix.lower() not in (".png", *TIFF_SUFFIXES):
        parser.error(f"The name {parsed.mask} must end in .png or .tif.")
    if parsed.mask and parsed.mask.resolve() in map(Path.resolve, parsed.output):
        parser.error("The mask and the figure need different names.")

    for path in () if parsed.overwrite else filter(None, [*parsed.output, parsed.mask]):
        if is_other_picture(path, mask=path is parsed.mask):
            kind, hint = (
                ("mask", " To count inside it, use --region.") if path is parsed.mask else ("figure", "")
            )
            raise HistofitError(
                f"{path} is an image, but no {kind} of histofit's. Add --overwrite to replace it.{hint}"
            )

    def work(progress: Progress) -> tuple[Recounter, Analysis]:
        image = open_image(source_path)
        # A batch lets a grey picture stand for each of its colours, as it may be one among photographs.
        if len(image.channels) == 1 and str(settings.counting.channel).lower() in RGB:
            raise HistofitError(f"{image.name} is grey, and has no channel {settings.counting.channel}.")
        counter = Recounter(image, hold=bool(parsed.mask) or settings.figure.colours)
        # Decoders release the interpreter, so the solvers' libraries can load meanwhile.
        threading.Thread(target=load_solvers).start()
        return counter, analyze_image(counter, settings, progress=progress)

    counter, analysis = stoppable(Path(source_path).name, work)
    for path in parsed.output:
        save(analysis, path, draw=draw)
    if parsed.mask:
        stoppable(parsed.mask.name, lambda p: save_mask(analysis, counter.image, parsed.mask, progress=p))
    if not parsed.output and not parsed.mask:
        _print(histogram_table(analysis))
    _remark(analysis, measured=".json" in suffixes)
    return 0


def batch(words: list[str]) -> int:
    from histofit.batch.run import DEFAULT_MEMORY, JOBS, MEMORY, SWITCHES, run_batch
    from histofit.batch.summary import OK

    parser = Parser(
        prog="histofit batch",
        usage="%(prog)s PATH ... -o DIR [settings]",
        description="Fit many images with the same settings.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="images, and folders to search for images")
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="where NAME.csv and summary.csv go"
    )
    for name, switch in SWITCHES.items():
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=as_help(switch))
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help=f"{as_help(JOBS)} (default: one for each core)"
    )
    parser.add_argument(
        "--memory",
        type=float,
        default=DEFAULT_MEMORY,
        metavar="GB",
        help=f"{as_help(MEMORY)} (default: %(default)g)",
    )
    add_settings(parser)
    parsed = parser.parse_intermixed_args(words)
    paths = expanded(parsed.paths)
    settings = chosen_settings(parser, parsed, paths)
    try:
        JOBS.check("--jobs", parsed.jobs)
        MEMORY.check("--memory", parsed.memory)
    except HistofitError as error:
        parser.error(str(error))

    choices = {name: getattr(parsed, name) for name in (*SWITCHES, "jobs", "memory")}
    choices["draw"] = draw if choices.pop("figures") else None
    rows = stoppable("batch", lambda p: run_batch(paths, parsed.output, settings, progress=p, **choices))
    failed = [row for row in rows if row["status"] != OK]
    for row in failed:
        say(f"{row['file']}: {row['status']}")
    where = f"see {Path(parsed.output, rows.path.name)}" if rows.path else "the earlier summary is unchanged"
    say(f"{len(rows) - len(failed)} of {len(rows)} images done; {where}")
    return 1 if failed else 0


def expanded(words: list[str]) -> list[str]:
    """Windows's shells leave * and ? to the program. Brackets are part of a name."""
    if sys.platform != "win32":
        return words
    return [path for word in words for path in sorted(glob.glob(word.replace("[", "[[]"))) or [word]]  # noqa: PTH207


def _remark(analysis: Analysis, *, measured: bool) -> None:
    lines = remarks(analysis.histogram)
    if measured and analysis.classes.reason:
        lines.append(analysis.classes.reason + advice(analysis))
    if analysis.phases and analysis.phases.caveat:
        lines.append(analysis.phases.caveat)
    for line in lines:
        say(line)


def _print(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise HistofitError(f"Could not write to standard output: {error.strerror}.") from error
