"""What a worker does with one image."""

from dataclasses import dataclass
from pathlib import Path

from histofit.analysis import analyze_image, count_colours
from histofit.batch.ledger import FIGURE, MASKS, REPORT, TABLE, owner, record
from histofit.batch.summary import Row, summarize
from histofit.batch.workers import stop_if_cancelled
from histofit.counting.axis import Extent
from histofit.counting.continuous import HELD_BYTES
from histofit.counting.count import Recounter
from histofit.export.files import Draw, save
from histofit.export.mask import mask_suffix, save_mask
from histofit.formats import open_image, written_by_histofit
from histofit.settings import Settings


@dataclass(frozen=True)
class Job:
    settings: Settings
    output: Path
    draw: Draw | None
    masks: bool
    reports: bool

    @property
    def endings(self) -> list[str]:
        """Of the files that `run` may write."""
        wanted = {TABLE: True, REPORT: self.reports, FIGURE: self.draw} | dict.fromkeys(MASKS, self.masks)
        return [ending for ending, written in wanted.items() if written]

    def memory(self, source: Path) -> int:
        """About how many bytes `run` needs beyond an idle worker's, from the header."""
        image = open_image(source)
        area = image.height * image.width
        held = min(area * image.frames * len(image.channels) * max(image.dtype.itemsize, 2), HELD_BYTES)
        return image.memory + held + 2 * area * self.masks

    def extent(self, source: Path) -> Extent:
        return Recounter(open_image(source)).extent(self.settings.counting, stop_if_cancelled)

    def run(self, source: Path, name: str) -> Row:
        image = open_image(source)
        counter = Recounter(image, hold=self.masks or image.is_colour)
        analysis = analyze_image(counter, self.settings, progress=stop_if_cancelled)
        for ending in self.endings:
            path = self.output / f"{name}{ending}"
            if ending not in MASKS:
                save(analysis, path, draw=self.draw)
            elif ending.endswith(mask_suffix(analysis)) and not analysis.classes.reason:
                save_mask(analysis, counter.image, path, progress=stop_if_cancelled)
            else:
                if written_by_histofit(path):  # An earlier batch's mask would pass for this one's.
                    path.unlink()
                continue
            record(path, owner(source, self.output))
        row = summarize(analysis, count_colours(counter, self.settings.counting, stop_if_cancelled))
        if self.masks and analysis.classes.reason:
            row["note"] += " No mask was written."
        return row
