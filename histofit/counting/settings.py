"""Which pixels are counted, and into which bins."""

from dataclasses import dataclass, field, replace
from numbers import Integral

from histofit.errors import HistofitError
from histofit.formats import Image
from histofit.options import Auto, Options, numbers, option
from histofit.pixels.channels import as_stored
from histofit.pixels.prepare import Preparation, Sizes
from histofit.pixels.regions import Mask, Region
from histofit.pixels.selection import Selection
from histofit.progress import Progress, unwatched


@dataclass(frozen=True)
class Counting(Options):
    """Which pixels are counted, and into which bins. The fields are the arguments of `histogram`.

    >>> settings = Settings().using(Counting(bins=64, ignore=[0]))
    >>> analyze_image(sample_path(), settings).smoothed.shape
    (64,)
    """

    key = "counting"
    title = "The histogram's"

    #: "luma", a channel's name or its index. None is luma for colour, and otherwise the first channel.
    channel: str | int | None = None
    #: From 0. None counts every frame.
    frame: int | None = None
    bins: int = option(256, "Bins", "The number of bins", low=2, high=4096, whole=True)
    #: The lowest and the highest value to bin. None is automatic.
    value_range: tuple[float, float] | None = None
    region: Region | None = None
    #: Values to leave out.
    ignore: tuple[float, ...] = ()
    #: The first and the last bin edge, used exactly as given. This is how images share their bins.
    edges: tuple[float, float] | None = None
    #: The width and height of the image that the region was drawn on, if that is known. It is not stored.
    drawn_on: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    denoise: float | Auto = option(
        0.0, "Denoise", "Blur noise away over this many pixels; 0 is off", high=20, slider=(0, 5), auto=True
    )
    flatten: float | Auto = option(
        0.0,
        "Flatten",
        "Even out shading that is wider than this many pixels; 0 is off",
        high=100_000,
        slider=(0, 500),
        auto=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.channel, str):
            self._set("channel", _index("channel", self.channel, "a name such as luma or red, or "))
        self._set("frame", _index("frame", self.frame))
        self._set("value_range", _interval("value_range", self.value_range))
        self._set("edges", _interval("edges", self.edges))
        self._set("ignore", tuple(sorted(set(numbers("ignore", self.ignore)))))
        if self.region is not None and not isinstance(self.region, Region):
            self._set("region", Mask(self.region))

    def select(self, image: Image) -> Selection:
        """The pixels to count. Nothing is read until they are asked for."""
        selection = Selection.of(image, self.channel, self.frame, self.region)
        if not (self.denoise or self.flatten):
            return selection
        ignore = as_stored(self.ignore, image.dtype)
        preparation = Preparation(image, selection.channel, self.denoise, self.flatten, ignore)
        return replace(selection, preparation=preparation)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


def advice(image: Image, counting: Counting, progress: Progress = unwatched) -> tuple[str, ...]:
    """Which of "denoise" and "flatten" would do something on "auto", judged from a sample.

    Args:
        image: As it was opened.
        counting: Its channel and ignored values matter; its own `denoise` and `flatten` do not.
        progress: May raise `Cancelled`.

    >>> from histofit.formats import open_image
    >>> advice(open_image(sample_path()), Counting())
    ()
    """
    sizes = replace(counting, denoise="auto", flatten="auto").select(image).sizes(progress)
    return tuple(name for name, size in zip(Sizes._fields, sizes, strict=True) if size)


def _index(name: str, value: object, alternative: str = "") -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 0:
        raise HistofitError(f"{name} must be {alternative}a whole number from 0 up, not {value!r}.")
    return int(value)


def _interval(name: str, value: object) -> tuple[float, ...] | None:
    if value is None:
        return None
    ends = numbers(name, value)
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise HistofitError(f"{name} must be two numbers, the lower one first, not {value!r}.")
    return ends
