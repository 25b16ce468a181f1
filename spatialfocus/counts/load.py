"""The ways in: from logs, tables or stored counts to the `Counts` that analyses read."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd

from spatialfocus.counts import appending, store
from spatialfocus.counts.counting import count_tokenized
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.default_points import find_default_points
from spatialfocus.counts.options import (
    DEFAULT_MEMORY_LIMIT,
    Aliases,
    Cluster,
    CountKeywords,
    InputKeywords,
    Source,
    Terms,
)
from spatialfocus.counts.part import KIND, VERSION, Part
from spatialfocus.counts.pipeline import REGION, count_runs, sort_rows
from spatialfocus.counts.scratch import ContainerRef, Scratch
from spatialfocus.counts.settings import Settings, as_flag, parse_bytes
from spatialfocus.counts.shuffle import Run
from spatialfocus.counts.survey import survey
from spatialfocus.counts.terms import as_terms, read_aliases, read_lines, spell
from spatialfocus.privacy import Floor
from spatialfocus.reading import ReadKeywords, ReadOptions, Rows, open_rows
from spatialfocus.runtime.cluster import Workers, open_workers
from spatialfocus.runtime.errors import InputError, flag_of
from spatialfocus.runtime.files import StrPath, private_folder
from spatialfocus.runtime.options import Option, keywords_of, with_options
from spatialfocus.runtime.progress import note
lazy from spatialfocus.places.areas import Areas
lazy from spatialfocus.places.regions import Regions
lazy from spatialfocus.places.within import any_of
lazy from spatialfocus.text.words import Tokens

_FOR_RESULTS = 0.2  # of the memory limit
_SLICING = {"since", "until", "where", "timezone", "keep_imprecise"}


@with_options
def load_counts(source: Source, terms: Terms = None, **keywords: Unpack[InputKeywords]) -> Counts:
    """Count logs or a table of counts, or open stored counts, to run several analyses on them.

    `source` is a path, glob, folder or DataFrame, a list of those, or earlier `Counts`. With
    `terms`, only those terms of a log are counted, and they may have any number of words.
    """
    return open_counts(source, terms, keywords)


def open_counts(
    source: Source, terms: Terms, keywords: Mapping[str, Any], regions: Regions | None = None
) -> Counts:
    """`load_counts`, which with `regions` counts rows with positions by the column `REGION`."""
    terms, whole, within = as_terms(terms), keywords.get("whole"), keywords.get("within")
    options, chosen, aliases = _reading(keywords), _chosen(keywords), keywords.get("aliases")
    excluded = _excluded(keywords)
    if whole:
        chosen["unit"] = "query"
    counts = _already_counted(source)
    if counts is None:
        base = Settings(keep=tuple(keywords.get("keep", ())), timezone=options.timezone)
        rows = open_rows(source, options, keep=base.keep)
        settings = _settings(rows, base, chosen, aliases)
        if terms is not None and not (whole or settings.is_table):
            settings = replace(settings, only_terms=tuple(spell(terms, settings, whole=False)))
        counts = _count_for_now(rows, settings, keywords, regions)
    else:
        if terms is not None and not whole:
            del chosen["unit"]  # a named term means the same in every unit
        counts = _sliced(_as_asked(counts, chosen, aliases), options)
    if options.keep_imprecise or counts.settings.keep_imprecise:
        counts = replace(counts, set_aside=())
    elif counts.set_aside is None:
        counts = replace(counts, set_aside=find_default_points(counts))
    if within is not None:
        counts = replace(counts, within=(*counts.within, any_of(within)))
    if counts.settings.is_index:
        counts = replace(counts, floor=Floor(0))
    elif (min_users := keywords.get("min_users")) is not None:
        counts = replace(counts, floor=Floor(min_users))
    return replace(counts, whole=bool(whole or counts.whole), excluded=counts.excluded + excluded)


@with_options
def count(
    source: Source,
    output: StrPath,
    *,
    append: Annotated[bool, Option("Add new days to stored counts.")] = False,
    overwrite: Annotated[bool, Option("Replace the counts, or with --append those days.")] = False,
    cluster: Cluster = None,
    **keywords: Unpack[CountKeywords],
) -> pd.DataFrame:
    """Count logs into the folder `output`, and return the user-days of each day that was counted.

    `append` adds new days, counted as the stored ones were. `overwrite` replaces the stored
    counts or, with `append`, just the days that are counted again.
    """
    if _already_counted(source) is not None:
        raise InputError("the input is counted already: give `count` logs or a table of counts")
    limit, chosen, aliases = _memory_limit(keywords), _chosen(keywords), keywords.get("aliases")
    with open_workers(cluster) as workers, store.writing(output) as stored:
        if stored and not (append or overwrite):
            raise InputError(f"{output} holds counts already: add --append or --overwrite")
        earlier = stored if append else None
        options = _reading(keywords)
        base = earlier.settings if earlier else Settings(timezone=options.timezone)
        base = replace(base, keep=tuple(keywords.get("keep", ())) or base.keep)
        options = copy.replace(options, timezone=options.timezone or base.timezone)
        rows = open_rows(source, options, keep=base.keep)
        settings = _settings(rows, base, chosen, aliases)
        if earlier:
            if any(part.is_first_format for part in earlier.parts):
                # It took an area for a point, and a month for its first midnight.
                dates_only = settings.dates_only and earlier.settings.dates_only
                settings = replace(settings, has_area=False, dates_only=dates_only)
            appending.check_settings(settings, earlier.settings, output)
        spill = Path(output, store.SPILL).resolve()
        runs = sort_rows(rows, settings, spill, limit, workers)
        days = {day for run in runs for day in run.memory_by_day}
        if earlier and not overwrite:
            appending.check_days_are_new(days, earlier, output)
        settings = survey(runs, settings, workers, not (earlier or chosen["cell_size"]))
        areas = _areas(rows, runs, settings)
        if earlier and earlier.areas and areas:
            areas = appending.joined_areas(areas, earlier.areas, output)
        counted = Counts(settings, count_runs(runs, settings, spill, limit, workers))
        kept = [part for part in earlier.parts if part.day not in days] if earlier else []
        totals = appending.totals_by_hour(counted, hourly=False)
        if earlier and None in rows.options.time_range():
            replaced = [part for part in earlier.parts if part.day in days]
            appending.check_recount(counted, Counts(settings, replaced))
        store.commit(output, Counts(settings, [*kept, *counted.parts], areas))
    note(f"stored by {'area' if areas else f'cells of {settings.cell_size:g} degrees'}")
    dates = np.array(list(totals), "M8[D]").astype(str) if settings.has_time else ["all"]
    return pd.DataFrame({"day": dates, "total": map(np.sum, totals.values())})


def count_tokens(tokens: Tokens, lat: np.ndarray, lon: np.ndarray) -> Counts:
    """Counts of texts that are tokenized already, each taken as one user's query."""
    settings = Settings(unit="query")
    rows = {"lat": np.asarray(lat, float), "lon": np.asarray(lon, float)}
    counted = count_tokenized(rows, tokens, np.arange(len(tokens)), settings)
    part = Part(0, None, len(counted.arrays["slots"]), ContainerRef(counted, KIND, VERSION))
    return Counts(settings, [part], whole=True, set_aside=())


def _reading(keywords: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(
        **{name: keywords[name] for name in keywords_of(ReadKeywords) & keywords.keys()}
    )


def _chosen(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the user chose, with None for the rest."""
    chosen = {name: keywords.get(name) for name in ("unit", "cell_size")}
    return chosen | {"keep_contacts": keywords.get("keep_contacts") or None}


def _memory_limit(keywords: Mapping[str, Any]) -> int:
    return parse_bytes(keywords.get("memory_limit", DEFAULT_MEMORY_LIMIT))


def _already_counted(source: Any) -> Counts | None:
    sources = list(source) if isinstance(source, list | tuple) else [source]
    counted = [one for one in sources if isinstance(one, Counts) or store.is_store(one)]
    if counted and len(sources) > 1:
        raise InputError("stored counts must be the only input: join days with `count --append`")
    if not counted:
        return None
    return counted[0] if isinstance(counted[0], Counts) else store.open_store(counted[0])


def _settings(
    rows: Rows, base: Settings, chosen: dict[str, Any], aliases: Aliases | None
) -> Settings:
    settings = replace(
        base,
        **{name: value for name, value in chosen.items() if value is not None},
        is_table=rows.is_table,
        is_index=rows.is_index,
        has_area=rows.has_area,
        where={
            column.casefold() + sign: sorted(map(str.casefold, values))
            for sign, columns in [("", rows.options.conditions()), ("!", rows.options.exclusions())]
            for column, values in columns.items()
        },
        keep_imprecise=base.keep_imprecise or rows.options.keep_imprecise,
        # A date is the same day everywhere.
        timezone=base.timezone if rows.has_time and not rows.dates_only else None,
        has_time=rows.has_time,
        dates_only=rows.dates_only,
        has_user=rows.has_user and not rows.is_table,
    )
    if settings.is_table:
        settings = replace(settings, unit="query")
    if aliases is None:
        return settings
    return replace(settings, aliases=read_aliases(aliases, whole=settings.unit == "query"))


def _count_for_now(
    rows: Rows, settings: Settings, keywords: Mapping[str, Any], regions: Regions | None
) -> Counts:
    limit, workers = _memory_limit(keywords), Workers()
    results = Scratch.temporary(int(limit * _FOR_RESULTS))
    with private_folder() as spill:
        runs = sort_rows(rows, settings, spill, limit, workers)
        settings = survey(runs, settings, workers, keywords.get("cell_size") is None)
        located = regions if not settings.has_area else None
        parts = count_runs(runs, settings, results, limit, workers, located)
    counts = Counts(settings, parts, _areas(rows, runs, settings), owner=results)
    if located:
        return replace(counts, settings=replace(settings, keep=(REGION,)), column=REGION)
    return counts


def _areas(rows: Rows, runs: list[Run], settings: Settings) -> Areas | None:
    keys = sorted({key for run in runs for key in run.area_keys})
    return rows.areas(keys) if settings.has_area and keys else None


def _excluded(keywords: Mapping[str, Any]) -> tuple[str, ...]:
    named, file = keywords.get("exclude") or (), keywords.get("exclude_file")
    return (
        *([named] if isinstance(named, str) else map(str, named)),
        *(read_lines(file) if file else ()),
    )


def _as_asked(counts: Counts, chosen: dict[str, Any], aliases: Aliases | None) -> Counts:
    """Refuse a question that the counts cannot answer exactly."""
    settings = counts.settings
    if settings.is_table:
        chosen.pop("unit", None)
    if chosen.get("unit") == "word" and settings.unit == "phrase":
        counts, chosen = replace(counts, words_only=True), chosen | {"unit": None}
    if aliases is not None:
        chosen["aliases"] = read_aliases(aliases, whole=settings.unit == "query")
    for name, value in chosen.items():
        if value is not None and value != getattr(settings, name):
            raise InputError(
                f"these counts were made with {as_flag(name, getattr(settings, name))}, not "
                f"{as_flag(name, value)}: leave the option out, or count the log again with it"
            )
    return counts


def _sliced(counts: Counts, options: ReadOptions) -> Counts:
    for name, default in vars(ReadOptions()).items():
        value = getattr(options, name)
        if name not in _SLICING and (type(value) is not type(default) or value != default):
            raise InputError(
                f"{flag_of(name)} is for reading logs, and the input is counted already"
            )
    options = copy.replace(options, timezone=options.timezone or counts.settings.timezone)
    if options.time_range() != (None, None):
        counts.require_times("--since or --until")
        if counts.settings.dates_only:
            options = options.for_whole_days("the input")
        counts = counts.during(*options.time_range())
    for column, values in options.conditions().items():
        counts = counts.where(column, values)
    for column, values in options.exclusions().items():
        counts = counts.where(column, values, negated=True)
    return counts
