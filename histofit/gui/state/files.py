"""Brings files into the session: images and tables, projects, and reports."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from histofit.api import find_series
from histofit.counting.sources import Origin, SourceLike, as_origin, name_of
from histofit.errors import HistofitError
from histofit.export.project_file import SUFFIX, load_project
from histofit.formats import Image
from histofit.formats.table import Table, parse_table
from histofit.gui.state.edits import carried_over, colour_series, personal
from histofit.gui.state.history import History
from histofit.gui.state.session import OPENING, Session
from histofit.progress import Progress
from histofit.project import Project, Series
from histofit.settings import Settings


class Files(QObject):
    #: A file or folder was opened, and is worth remembering.
    opened = Signal(object)
    #: A folder did not open as a stack.
    unstackable = Signal(object)

    def __init__(self, session: Session, history: History) -> None:
        super().__init__(session)
        self._session, self._history = session, history
        #: Where the project was last opened from or saved.
        self.project_path: Path | None = None
        #: A report's settings, while they are unchanged. They apply whole to the next image.
        self._applied: Settings | None = None

    @property
    def missing(self) -> list[Path]:
        comparison = self._session.results.comparison
        pairs = zip(comparison.series, comparison.results, strict=True) if comparison else ()
        failed = {series.source: None for series, result in pairs if isinstance(result, HistofitError)}
        return [source for source in failed if isinstance(source, Path) and not os.path.lexists(source)]

    def open(self, sources: Sequence[SourceLike], *, add: bool = False) -> None:
        """In place of the series that are open or, with `add`, beside them."""
        session, origins = self._session, list(map(as_origin, sources))
        if not origins:
            return
        stored = [o for o in origins if isinstance(o, Path) and o.suffix.lower() in (".json", SUFFIX)]
        session.scheduler.cancel(lambda name: name == OPENING)
        session.moved_on.emit()
        if stored:
            others = [origin for origin in origins if origin not in stored]
            session.start(
                OPENING,
                lambda _: load_project(stored[-1]),
                lambda project: self._take_stored(stored[-1], project, others, add),
                title=f"Opening {stored[-1].name}",
            )
        else:
            self._open_images(origins, add and bool(session.series))

    def open_with(self, source: str, settings: Settings) -> None:
        """An image of a batch, as the batch saw it."""
        self._replace(personal(Project((Series(source),), settings.changed("figure", colours=False))))
        self.project_path = None

    def open_text(self, text: str, *, add: bool) -> None:
        self._session.start(OPENING, lambda _: parse_table(text), lambda table: self.open([table], add=add))

    def relocate(self, old: Path, new: Path) -> None:
        """Other missing files are looked for where they would be, had they moved with this one."""
        moved = {
            path: Path(os.path.normpath(new.parent / os.path.relpath(path, old.parent)))
            for path in self.missing
            if path.anchor == old.anchor
        }
        found: dict[Origin, Path] = {path: there for path, there in moved.items() if there.exists()}
        found[old] = new
        series = self._session.project.series
        self._session.edit(
            series=tuple(
                replace(s, source=found[s.source], given="") if s.source in found else s for s in series
            )
        )

    def _take_stored(self, path: Path, project: Project, others: list[Origin], add: bool) -> None:
        session, is_project = self._session, path.suffix.lower() == SUFFIX
        if add and is_project and session.series:
            session.show(session.project.added(personal(project).series))
        elif project.series and (is_project or not (session.series or others)):
            session.reader.forget(series.source for series in project.series)
            self._replace(personal(project))
            session.use(session.settings)  # An RGB overlay in the settings becomes three series.
            self.project_path = path if is_project else None
            self.opened.emit(path)
        else:
            session.use(project.settings)
            self._applied = session.settings
            session.told.emit(f"Applied the settings in {path.name}.")
        if others:
            self._open_images(others, add or is_project)

    def _open_images(self, origins: list[Origin], add: bool) -> None:
        session, reader, settings = self._session, self._session.reader, self._session.settings
        before = None if settings == self._applied else session.opened

        def work(progress: Progress) -> tuple[list[Series], Image | Table | None]:
            reader.forget([origin for origin in origins if reader.changed(origin)])
            series = find_series(origins, reader, stacks=True)
            if len(origins) > 1:  # One that fails is a row with its error.
                with suppress(HistofitError):
                    return series, reader.open(origins[0], progress)
                return series, None
            # Every pixel is read, so that a damaged file never replaces the open one.
            opened = reader.open(origins[0], progress)
            counting = (Settings() if add else carried_over(settings, opened, before)).counting
            try:
                reader.count(origins[0], counting, False, progress)
            except HistofitError:
                # It opens even if its region or ignored values leave nothing, so that they can be mended.
                reader.count(origins[0], replace(counting, region=None, ignore=()), False, progress)
            return series, opened

        def show(found: tuple[list[Series], Image | Table | None]) -> None:
            series, opened = found
            if add:
                session.show(session.project.added(series))
            else:
                self._start_project(series, opened, before)
            if len(origins) == 1 and isinstance(origins[0], Path):
                self.opened.emit(origins[0])

        def fail(message: str) -> None:
            session.failed.emit(
                message + (f" {name_of(session.series.source)} is still shown." if session.series else "")
            )
            if isinstance(origins[0], Path) and os.path.isdir(origins[0]):  # noqa: PTH112 - it never raises.
                self.unstackable.emit(origins[0])

        session.start(OPENING, work, show, fail, title=f"Opening {name_of(origins[0])}")

    def _start_project(
        self, series: list[Series], opened: Image | Table | None, before: Image | Table | None
    ) -> None:
        session, old = self._session, self._session.settings
        coloured = bool(colour_series(session.project)) or old.figure.colours
        settings = carried_over(old, opened, before) if opened else old
        project = personal(Project(tuple(series), settings.changed("figure", colours=False)))
        if coloured and len(series) == 1 and isinstance(opened, Image) and opened.is_colour:
            project = project.with_colours()
        self._replace(project)
        self.project_path = self._applied = None
        if settings != old:
            session.told.emit("Settings that do not suit this image were reset.")

    def _replace(self, project: Project) -> None:
        unsaved = self._history.unsaved
        self._session.show(project)
        self._session.refresh()
        self._history.mark_saved(project)
        if unsaved:
            self._session.told.emit("Undo brings back what was open before.")
