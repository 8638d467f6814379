"""Runs a batch and writes its summary."""

import os
import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from histofit.batch.job import Job
from histofit.batch.ledger import SUMMARY, TABLE, record
from histofit.batch.plan import Names, find_images
from histofit.batch.summary import CANCELLED, OK, Row, summary_table
from histofit.batch.workers import Workers
from histofit.counting.axis import Extent
from histofit.errors import HistofitError, describe
from histofit.export.atomic import write
from histofit.export.files import Draw
from histofit.machine import cores
from histofit.options import Option
from histofit.pixels.regions import mask_files
from histofit.progress import Progress, unwatched
from histofit.settings import Settings

T = TypeVar("T")

JOBS = Option("Jobs", "How many images to work on at once", low=1, high=1024, whole=True, optional=True)
MEMORY = Option("Memory", "The gigabytes that the images under way may take together", above=True, high=1e6)
DEFAULT_MEMORY = 2.0
SWITCHES = {
    "figures": Option("Figures", "Also write NAME-figure.png"),
    "masks": Option("Label masks", "Also write NAME-mask.png, or .tif for a stack"),
    "reports": Option("JSON reports", "Also write NAME.json"),
    "shared_bins": Option("The same bins for every image", "Give every image the same bins"),
    "stacks": Option("Each folder is one stack", "Take each folder as one stack of slices"),
    "overwrite": Option("Replace other files", "Replace files of the results' names that no batch wrote"),
}


class Rows(list[Row]):
    """A batch's summary."""

    #: Where it was written. A batch that did no image leaves an earlier summary as it is.
    path: Path | None = None

    def save(self, path: Path) -> None:
        if not path.exists() or any(row["status"] == OK for row in self):
            write(path, summary_table(self))
            record(path, SUMMARY)
            self.path = path


def run_batch(
    paths: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    draw: Draw | None = None,
    masks: bool = False,
    reports: bool = False,
    shared_bins: bool = False,
    stacks: bool = False,
    overwrite: bool = False,
    jobs: int | None = None,
    memory: float = DEFAULT_MEMORY,
    executor: Executor | None = None,
    progress: Progress = unwatched,
) -> Rows:
    """Write NAME.csv for each image and summary.csv into `output`, and return the summary's rows.

    `draw=histofit.gui.draw` adds figures. `jobs` and `memory` (in GB) apply without an `executor`.
    If `progress` raises, the work stops, and the summary calls the rest cancelled.
    """
    folder, budget = Path(output).absolute(), int(MEMORY.check("memory", memory) * 2**30)
    job = Job(settings or Settings(), folder, draw, masks, reports)
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = find_images(given, stacks=stacks)
    sources = [path.absolute() for path in found]
    count = min(JOBS.check("jobs", jobs) or cores(), max(len(sources), 1))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = Names(folder, [*sources, *mask_files(job.settings.counting.region)], overwrite=overwrite)
    except OSError as error:
        raise HistofitError(f"Could not use the folder {output}: {error.strerror}.") from error
    stems = names.of_images(sources, job.endings)

    rows = Rows({"file": str(path), "status": CANCELLED} for path in found)
    with ExitStack() as stack:
        submit = (executor or stack.enter_context(closing(Workers(count, budget, job.memory)))).submit
        stack.callback(rows.save, names.summary)
        start = 0.5 if shared_bins else 0.0
        if shared_bins:
            futures = [submit(job.extent, source) for source in sources]
            job = _sharing_bins(job, [e for _, e in _outcomes(futures, lambda share: progress(share / 2))])
        running = [submit(job.run, source, stem) for source, stem in zip(sources, stems, strict=True)]
        for index, outcome in _outcomes(running, lambda share: progress(start + (1 - start) * share)):
            if isinstance(outcome, BaseException):
                rows[index]["status"] = describe(outcome)
            else:
                rows[index] |= {"status": OK, "results": stems[index] + TABLE, **outcome}
    return rows


def _sharing_bins(job: Job, outcomes: Sequence[Extent | BaseException]) -> Job:
    extents, counting = [e for e in outcomes if isinstance(e, Extent)], job.settings.counting
    if not extents:
        return job
    # Sorted, so that the bins do not depend on which worker was first.
    edges = Extent.spanning(sorted(extents)).outer_edges(counting.bins, counting.value_range)
    return replace(job, settings=job.settings.changed(counting.key, edges=edges))


def _outcomes(
    futures: list[Future[T]], progress: Callable[[float], Any]
) -> Iterator[tuple[int, T | BaseException]]:
    """Each result or error as it comes. `progress` is called often enough to cancel with."""
    finished: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    waiting = {future: index for index, future in enumerate(futures)}
    for future in futures:
        future.add_done_callback(finished.put)
    try:
        while waiting:
            progress(1 - len(waiting) / len(futures))
            with suppress(queue.Empty):
                future = finished.get(timeout=0.1)
                yield waiting.pop(future), future.exception() or future.result()
    finally:
        for future in waiting:
            future.cancel()
