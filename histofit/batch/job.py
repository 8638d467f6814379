"""What a worker does with one image."""

from dataclasses import dataclass
from pathlib import Path

from histofit.analysis import analyze_image
from histofit.batch.summary import Row, summarize
from histofit.batch.workers import stop_if_cancelled
from histofit.counting.axis import Extent
from histofit.counting.continuous import HELD_BYTES
from histofit.counting.count import Recounter
from histofit.export.files import Draw, save
from histofit.export.mask import mask_suffix, save_mask
from histofit.images import open_image
from histofit.settings import Settings


@dataclass(frozen=True)
class Job:
    settings: Settings
    output: Path
    draw: Draw | None
    masks: bool
    reports: bool

    def memory(self, source: Path) -> int:
        """About how many bytes `run` needs beyond an idle worker's, from the header."""
        image = open_image(source)
        area = image.height * image.width
        held = min(area * image.frames * len(image.channels) * max(image.dtype.itemsize, 2), HELD_BYTES)
        return image.memory + held + 2 * area * self.masks

    def extent(self, source: Path) -> Extent:
        return Recounter(open_image(source)).extent(self.settings.counting, stop_if_cancelled)

    def run(self, source: Path, name: str) -> Row:
        counter = Recounter(open_image(source), hold=self.masks or self.settings.figure.colours)
        analysis = analyze_image(counter, self.settings, progress=stop_if_cancelled)
        save(analysis, self.output / f"{name}.csv")
        if self.reports:
            save(analysis, self.output / f"{name}.json")
        if self.draw:
            save(analysis, self.output / f"{name}-figure.png", draw=self.draw)
        row = summarize(analysis)
        if self.masks and analysis.classes.reason:
            row["note"] += " No mask was written."
        elif self.masks:
            path = self.output / f"{name}-mask{mask_suffix(analysis)}"
            save_mask(analysis, counter.image, path, progress=stop_if_cancelled)
        return row
