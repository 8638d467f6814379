"""The window's controls show one `Settings`: the active series'. These take it from a project, and back."""

from dataclasses import replace

from histofit.errors import HistofitError
from histofit.formats import RGB, Image
from histofit.formats.table import Table
from histofit.measure import Thresholds
from histofit.pixels.channels import find_channel
from histofit.project import Project
from histofit.settings import Settings

#: In the window, each series has these for itself, so that a change to one leaves the others alone.
PERSONAL = ("channel", "frame", "region")


def active_settings(project: Project) -> Settings:
    if not project.series:
        return project.settings
    series, counting = project.series[project.active], project.settings.counting
    return project.settings.using(replace(counting, **series.pixels(counting)), project.rule(series))


def with_settings(project: Project, settings: Settings) -> Project:
    """The project whose `active_settings` these are."""
    if not project.series:
        return replace(project, settings=settings)
    series, counting, rule = project.series[project.active], settings.counting, settings.thresholds
    own = {name: getattr(counting, name) for name in PERSONAL}
    counting = replace(counting, channel=None, frame=None, region=None, drawn_on=None)
    if series.ignore is not None:
        own["ignore"], counting = counting.ignore, replace(counting, ignore=project.settings.counting.ignore)
    if not project.shared_classes:
        changed = replace(rule, names=()) != replace(project.rule(series), names=())
        by_hand = rule.rule.cut is None
        if changed:
            own["thresholds"] = rule.values if by_hand else None
        rule = rule if changed and not by_hand else replace(project.settings.thresholds, names=rule.names)
    return replace(project.edited(project.active, **own), settings=settings.using(counting, rule))


def personal(project: Project) -> Project:
    """The same project, with the channel, frame and region of its settings handed to each series."""
    counting = project.settings.counting
    series = tuple(
        replace(each, **{name: each.pixels(counting)[name] for name in PERSONAL}) for each in project.series
    )
    settings = project.settings.changed(counting.key, **dict.fromkeys(PERSONAL))
    return replace(project, series=series, settings=settings)


def carried_over(settings: Settings, opened: Image | Table, before: Image | Table | None) -> Settings:
    """Drops the settings that `opened` lacks, or that were for a `before` of another size or depth."""
    counting = settings.counting
    if isinstance(opened, Table):
        counting = replace(
            counting,
            channel=counting.channel if counting.channel in opened.columns else None,
            frame=None,
            region=None,
        )
    else:
        try:
            find_channel(opened, counting.channel)
        except HistofitError:
            counting = replace(counting, channel=None)
        if (counting.frame or 0) >= opened.frames:
            counting = replace(counting, frame=None)
        if isinstance(before, Image) and (before.width, before.height) != (opened.width, opened.height):
            counting = replace(counting, region=None)
    if before and str(getattr(before, "dtype", "")) != str(getattr(opened, "dtype", "")):
        counting = replace(counting, value_range=None, edges=None, ignore=())
        if settings.thresholds.method == "manual":
            settings = settings.using(Thresholds())
        settings = settings.changed("phases", seeds=(), locked=())
    return settings.using(counting)


def colour_series(project: Project) -> list[int]:
    """The red, green and blue of the active series' source, if all three are there beside another series."""
    source = project.series[project.active].source if project.series else None
    found = {each.channel: index for index, each in enumerate(project.series) if each.source == source}
    indices = [found[name] for name in RGB if name in found]
    return indices if len(indices) == len(RGB) < len(project.series) else []


def hand_work(project: Project) -> object:
    """What it would take more than opening a file to get back. It is empty if there is nothing."""
    series = project.removed(colour_series(project)).series
    rule = project.settings.thresholds
    phases = project.settings.phases
    values = (
        (
            *(rule.values if rule.rule.cut is None else ()),
            *filter(None, rule.names),
            *phases.seeds,
            *phases.locked,
        )
        if series
        else ()
    )
    made = [(each.source, each.label, each.colour, each.region, each.thresholds) for each in series]
    return (made, values) if values or len(made) > 1 or any(any(fields[1:]) for fields in made) else ()
