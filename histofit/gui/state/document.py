"""An open image, and how settings carry over to it."""

from dataclasses import dataclass, replace

from histofit.counting.count import ImageSource, Recounter
from histofit.counting.settings import Counting
from histofit.errors import HistofitError
from histofit.formats import Image, open_image
from histofit.gui.image.preview import Preview
from histofit.measure import Thresholds
from histofit.pixels.channels import find_channel
from histofit.pixels.regions import Mask
from histofit.progress import Progress
from histofit.settings import Settings


@dataclass(frozen=True, eq=False)
class Document:
    counter: Recounter
    preview: Preview

    @classmethod
    def load(
        cls, source: ImageSource, settings: Settings, before: Image | None, progress: Progress
    ) -> "Document":
        """Reads every pixel that `settings` count, so that a damaged file never replaces the open one."""
        counter = Recounter(open_image(source), hold=True)
        image = counter.image
        counting = carried_over(settings, image, before).counting
        unrestricted = replace(counting, region=None, ignore=())
        try:
            counter.histogram(counting, progress=progress)
        except HistofitError:
            # An image opens even if its region or ignored values leave nothing, so they can be mended.
            if counting == unrestricted:
                raise
            counting = unrestricted
            counter.histogram(counting, progress=progress)
        frame = image.frames // 2 if counting.frame is None else counting.frame
        return cls(counter, read_preview(image, counting, frame, lambda _: progress(1)))


def read_preview(image: Image, counting: Counting, frame: int, progress: Progress) -> Preview:
    return Preview.read(image, find_channel(image, counting.channel), frame, mask_of(counting), progress)


def mask_of(counting: Counting) -> Mask | None:
    return counting.region if isinstance(counting.region, Mask) else None


def carried_over(settings: Settings, image: Image, before: Image | None) -> Settings:
    """Drops the settings that `image` lacks, or that were for a `before` of another size or depth."""
    counting = settings.counting
    try:
        find_channel(image, counting.channel)
    except HistofitError:
        counting = replace(counting, channel=None)
    if (counting.frame or 0) >= image.frames:
        counting = replace(counting, frame=None)
    if before and (before.width, before.height) != (image.width, image.height):
        counting = replace(counting, region=None)
    if before and before.dtype != image.dtype:
        counting = replace(counting, value_range=None, edges=None, ignore=())
        if settings.thresholds.method == "manual":
            settings = settings.using(Thresholds())
    return settings.using(counting)
