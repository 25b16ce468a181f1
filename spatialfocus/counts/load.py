"""The ways in: from logs, tables or stored counts to the `Counts` that analyses read."""

import dataclasses
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd

from spatialfocus.counts import store
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.options import (
    DEFAULT_MEMORY_LIMIT,
    Aliases,
    Cluster,
    CountKeywords,
    InputKeywords,
    Source,
    Terms,
)
from spatialfocus.counts.part import HOURS, KIND, VERSION, count_tokenized, hourly_totals
from spatialfocus.counts.pipeline import count_runs, sort_rows
from spatialfocus.counts.scratch import ContainerRef, Scratch
from spatialfocus.counts.selection import Part
from spatialfocus.counts.settings import Settings, parse_bytes
from spatialfocus.counts.terms import as_terms, read_aliases, spell
from spatialfocus.privacy import Floor
from spatialfocus.reading import ReadKeywords, ReadOptions, Rows, open_rows
from spatialfocus.runtime.cluster import Workers, open_workers
from spatialfocus.runtime.errors import InputError, flag_of
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option, keywords_of, with_options
lazy from spatialfocus.places.polygons import any_of
lazy from spatialfocus.text.words import Tokens

_FOR_RESULTS = 0.2  # of the memory limit
_MOST_LOST_IN_RECOUNT = 0.1
_TRAITS = {
    "has_user": "user column",
    "is_table": "table of counts",
    "dates_only": "date-only column",
}
_SLICING = {"since", "until", "where", "timezone"}


@with_options
def load_counts(source: Source, terms: Terms = None, **keywords: Unpack[InputKeywords]) -> Counts:
    """Count logs or a table of counts, or open stored counts, to run several analyses on them.

    `source` is a path, glob, folder or DataFrame, a list of those, or earlier `Counts`. With
    `terms`, only those terms of a log are counted, and they may have any number of words.
    """
    terms, whole, within = as_terms(terms), keywords.get("whole"), keywords.get("within")
    options, chosen, aliases = _reading(keywords), _chosen(keywords), keywords.get("aliases")
    if whole:
        chosen["unit"] = "query"
    counts = _already_counted(source)
    if counts is None:
        base = Settings(keep=tuple(keywords.get("keep", ())))
        rows = open_rows(source, options, keep=base.keep)
        settings = _settings(rows, base, chosen, aliases)
        if terms is not None and not (whole or settings.is_table):
            settings = replace(settings, only_terms=tuple(spell(terms, settings, whole=False)))
        counts = _count_for_now(rows, settings, _memory_limit(keywords))
    else:
        if terms is not None and not whole:
            del chosen["unit"]  # a named term means the same in every unit
        counts = _sliced(_as_asked(counts, chosen, aliases), options)
    if within is not None:
        counts = replace(counts, areas=(*counts.areas, any_of(within)))
    if (min_users := keywords.get("min_users")) is not None:
        counts = replace(counts, floor=Floor(min_users))
    return replace(counts, whole=True) if whole else counts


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
    """Count logs into the folder `output`, and return the `n` of each day that was counted.

    `append` adds new UTC days, counted as the stored ones were. `overwrite` replaces the stored
    counts or, with `append`, just the days that are counted again.
    """
    if _already_counted(source) is not None:
        raise InputError("the input is counted already: give `count` logs or a table of counts")
    limit, chosen, aliases = _memory_limit(keywords), _chosen(keywords), keywords.get("aliases")
    with open_workers(cluster) as workers, store.writing(output) as stored:
        if stored and not (append or overwrite):
            raise InputError(f"{output} holds counts already: add --append or --overwrite")
        earlier = stored if append else None
        base = earlier.settings if earlier else Settings()
        base = replace(base, keep=tuple(keywords.get("keep", ())) or base.keep)
        rows = open_rows(source, _reading(keywords), keep=base.keep)
        settings = _settings(rows, base, chosen, aliases)
        if earlier:
            _check_appendable(settings, earlier.settings, output)
        spill = Path(output, store.SPILL).resolve()
        runs = sort_rows(rows, settings, spill, limit, workers)
        days = {day for run in runs for day in run.memory_by_day}
        if earlier and not overwrite and (repeated := sorted(days & set(earlier.days))):
            names = ", ".join(np.array(repeated[:5], "M8[D]").astype(str))
            raise InputError(
                f"{output} already has {names}{' and more' * (len(repeated) > 5)} (UTC): leave "
                "that out with --since, or recount it from all its logs with --append --overwrite"
            )
        parts = count_runs(runs, settings, Scratch(spill, 0), limit, workers)
        kept = [part for part in earlier.parts if part.day not in days] if earlier else []
        totals = _totals_by_hour(Counts(settings, parts), "daily")
        if earlier and None in rows.options.time_range():
            replaced = [part for part in earlier.parts if part.day in days]
            _check_recount(Counts(settings, parts), Counts(settings, replaced))
        store.commit(output, settings, kept + parts)
    dates = np.array(list(totals), "M8[D]").astype(str) if settings.has_time else ["all"]
    return pd.DataFrame({"day": dates, "total": map(np.sum, totals.values())})


def count_tokens(tokens: Tokens, lat: np.ndarray, lon: np.ndarray) -> Counts:
    """Counts of texts that are tokenized already, each taken as one user's query."""
    settings = Settings(unit="query")
    rows = {"lat": np.asarray(lat, float), "lon": np.asarray(lon, float)}
    counted = count_tokenized(rows, tokens, np.arange(len(tokens)), settings)
    part = Part(0, None, len(counted.arrays["slots"]), ContainerRef(counted, KIND, VERSION))
    return Counts(settings, [part], whole=True)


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
        where={
            column.casefold(): sorted(map(str.casefold, values))
            for column, values in rows.options.conditions().items()
        },
        has_time=rows.has_time,
        dates_only=rows.dates_only,
        has_user=rows.has_user and not rows.is_table,
    )
    if settings.is_table:
        settings = replace(settings, unit="query")
    if aliases is None:
        return settings
    return replace(settings, aliases=read_aliases(aliases, whole=settings.unit == "query"))


def _count_for_now(rows: Rows, settings: Settings, limit: int) -> Counts:
    results = Scratch.temporary(int(limit * _FOR_RESULTS))
    with tempfile.TemporaryDirectory(prefix="spatialfocus-", ignore_cleanup_errors=True) as spill:
        runs = sort_rows(rows, settings, Path(spill), limit, Workers())
        return Counts(
            settings, count_runs(runs, settings, results, limit, Workers()), owner=results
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
                f"these counts were made with {_as_flag(name, getattr(settings, name))}, not "
                f"{_as_flag(name, value)}: leave the option out, or count the log again with it"
            )
    return counts


def _sliced(counts: Counts, options: ReadOptions) -> Counts:
    for name, default in vars(ReadOptions()).items():
        value = getattr(options, name)
        if name not in _SLICING and (type(value) is not type(default) or value != default):
            raise InputError(
                f"{flag_of(name)} is for reading logs, and the input is counted already"
            )
    ends = options.time_range()
    if any(end is not None for end in ends):
        counts.require_times("--since or --until")
        if counts.settings.dates_only:
            ends = options.for_whole_days("the input").time_range()
        if any(end and end % 3600 for end in ends):
            raise InputError("stored counts go by whole UTC hours, so --since and --until must too")
        counts = counts.between(*(None if end is None else int(end) // 3600 for end in ends))
    for column, values in options.conditions().items():
        counts = counts.where(column, values)
    return counts


def _check_appendable(new: Settings, old: Settings, output: StrPath) -> None:
    if not (new.has_time and old.has_time):
        raise InputError(f"--append adds days, so both the input and {output} must have times")
    for field in dataclasses.fields(new):
        ours, theirs = getattr(new, field.name), getattr(old, field.name)
        if ours != theirs:
            raise InputError(
                f"{output} was counted with {_as_flag(field.name, theirs)}, and cannot take days "
                f"with {_as_flag(field.name, ours)}: count these into another folder"
            )


def _as_flag(setting: str, value: Any) -> str:
    if setting in _TRAITS:
        return f"{'a' if value else 'no'} {_TRAITS[setting]}"
    flag = f"--{setting.replace('_', '-')}"
    if setting == "where":
        value = " ".join(f"{column}={one}" for column, values in value.items() for one in values)
    if isinstance(value, dict):
        return f"{flag} of {len(value)} spellings"
    if isinstance(value, tuple):
        value = ", ".join(value)
    return f"no {flag}" if not value else flag if value is True else f"{flag} {value}"


def _totals_by_hour(counts: Counts, kind: str) -> dict[int, np.ndarray]:
    totals = {day: np.zeros(HOURS) for day in counts.days}
    for part in counts.sliced_parts:
        totals[part.day] += hourly_totals(part.stored.open(), kind)
    return totals


def _check_recount(new: Counts, old: Counts) -> None:
    """Stray rows, or the rest of a day that was stored in part, must not replace that day."""
    recounted = _totals_by_hour(new, "hourly")
    for day, stored in _totals_by_hour(old, "hourly").items():
        lost = np.maximum(stored - recounted[day], 0).sum() / stored.sum()
        if lost > _MOST_LOST_IN_RECOUNT:
            raise InputError(
                f"recounting would cut {lost:.0%} of what is stored for {np.datetime64(day, 'D')}: "
                "give all of that day's logs, or name the days to recount with --since and --until"
            )
