"""`write_report`: run the analyses once, and write what a colleague can explore in a browser."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack

lazy import numpy as np
lazy import pandas as pd

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    DEFAULT_MIN_COUNT,
    DEFAULT_RADIUS_KM,
    Background,
    Centers,
    MaxQ,
    MinCount,
    MinDistance,
)
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.distinctive import distinctive
lazy from spatialfocus.analyses.fit import fit
lazy from spatialfocus.analyses.results import Origin
lazy from spatialfocus.analyses.spheres import palette
lazy from spatialfocus.counts.counts import Counts
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.settings import Settings
lazy from spatialfocus.counts.terms import LONGEST_PHRASE, as_terms, spell
lazy from spatialfocus.maps.observed import find_terms, join_terms, viewport_for_data
lazy from spatialfocus.maps.pooling import Dots
lazy from spatialfocus.report import timeline
lazy from spatialfocus.report.assembly import write_page
lazy from spatialfocus.report.compact import rounded, text
lazy from spatialfocus.report.geography import describe_ground, describe_places
lazy from spatialfocus.report.terms import MAX_ROWS, choose_rows, describe_terms, mark_variants
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.files import StrPath, check_folder
lazy from spatialfocus.runtime.progress import each_note_once, warn

MAX_NAMED = 40
MAX_PLACES = 1000
TERMS_PER_PLACE = 10


@with_options
def write_report(
    source: Source,
    output: StrPath,
    terms: Terms = None,
    *,
    tracked: Annotated[Sequence[str], Option("Follow this term through time.", "TERM")] = (),
    title: Annotated[str | None, Option("The page's heading.", "TEXT")] = None,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    centers: Centers = 1,
    background: Background = False,
    min_distance: MinDistance = None,
    max_q: MaxQ = DEFAULT_MAX_Q,
    **counting: Unpack[InputKeywords],
) -> pd.DataFrame:
    """Write one self-contained HTML file, and return the fit of the whole vocabulary behind it.

    `terms` are sure of a place in the table, and are the first to be compared as spheres;
    `tracked` are the first to be followed through time. Named or not, nothing is shown of a term,
    in all or in any place or window, unless five users stand behind it.
    """
    names, tracked = as_terms(terms) or [], as_terms(tracked or None) or []
    _check(output, names, tracked)
    counts = _shareable(load_counts(source, **counting))
    _check_lengths([*names, *tracked], counts.settings)
    dots = Dots.of(counts.by_cell)
    if not len(dots):
        raise InputError(f"no place has {counts.floor.users} users, so a report could show nothing")
    limits: dict[str, Any] = {"min_distance": min_distance, "max_q": max_q}
    model: dict[str, Any] = {"centers": centers, "background": background, **limits}
    with each_note_once():
        chosen, chosen_counts = _fit_named(counts, names, model)
        fits = fit(counts, min_count=min_count, **model)
        if fits.empty and chosen.empty:
            raise InputError("there is no term to report on: lower --min-count")
        lists = _distinctive(counts, max_q)
        time = _time(
            counts, dots, tracked, names or fits["term"].head(1).tolist(), min_count, limits
        )
    mentioned = [event["term"] for event in (time or {}).get("events", [])]
    mentioned += lists.sort_values("rank", kind="stable")["term"].tolist()
    others = choose_rows(
        fits[~fits["term"].isin(chosen["term"])], mentioned, MAX_ROWS - len(chosen)
    )
    rows = pd.concat([table for table in (chosen, others) if len(table)])
    found = [find_terms(Origin(counts), others[others["center"] == 1])] if len(others) else []
    whole = viewport_for_data(dots.cells)
    entries = describe_terms(rows, join_terms(chosen_counts + found), dots, whole)
    named = int((chosen["center"] == 1).sum())
    if counts.settings.unit == "phrase":
        mark_variants(entries, named)
    settings = {"minCount": min_count, "maxQ": max_q, "d0": rows["min_distance_km"].iloc[0]}
    data = {
        "title": text(title or _default_title(source)),
        "summary": _summary(counts, fits, dots) | settings | {"named": named},
        "ground": describe_ground(dots, whole),
        "terms": entries,
        "places": describe_places(lists, counts.settings.cell_size),
        "palette": palette(MAX_NAMED),
        "time": time,
    }
    write_page(data, output)
    return fits


def _check(output: StrPath, names: Sequence[str], tracked: Sequence[str]) -> None:
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write {output}: a report is a .html file")
    check_folder(output)
    if len(names) > MAX_NAMED or len(tracked) > timeline.MAX_TRACKS:
        raise InputError(
            f"a report takes at most {MAX_NAMED} of --term and {timeline.MAX_TRACKS} of --track"
        )


def _check_lengths(names: list[str], settings: Settings) -> None:
    """A report counts the whole vocabulary, which has no longer terms than its unit."""
    if longest := {"word": 1, "phrase": LONGEST_PHRASE}.get(settings.unit):
        for term in spell(names, settings, whole=False) if names else []:
            if term.count(" ") >= longest and term not in settings.aliases.values():
                raise InputError(
                    f"{term!r} is too long for a report of --unit {settings.unit}, whose terms "
                    f"have at most {longest} words: name a part of it, or use `spatialfocus map`"
                )


def _shareable(counts: Counts) -> Counts:
    if counts.settings.keep_contacts:
        raise InputError(
            "a report is for sharing, so it holds no handles, addresses or phone numbers: "
            "count without --keep-contacts"
        )
    return replace(counts, whole=True) if counts.settings.unit == "query" else counts


def _fit_named(
    counts: Counts, names: list[str], model: dict[str, Any]
) -> tuple[pd.DataFrame, list[TermCounts]]:
    """The rows and the counts of the named terms that have enough users."""
    if not names:
        return pd.DataFrame(columns=["term", "center"]), []
    fits = fit(counts, names, **model)
    found = find_terms(Origin(counts, names), fits[fits["center"] == 1])
    common = _have_enough_users(found, counts)
    return fits[common[np.cumsum(fits["center"] == 1) - 1]], [found.take(np.flatnonzero(common))]


def _have_enough_users(named: TermCounts, counts: Counts) -> np.ndarray:
    common = counts.floor.allows(named.term_users)
    for term in np.array(named.terms, object)[~common]:
        counts.floor.say_hidden(f"the report leaves out {term!r}")
    return common


def _distinctive(counts: Counts, max_q: float) -> pd.DataFrame:
    try:
        return distinctive(counts, places=MAX_PLACES, top=TERMS_PER_PLACE, max_q=max_q)
    except InputError:
        warn(f"no rows lie within {DEFAULT_RADIUS_KM:g} km of a town: the report lists no places")
        return pd.DataFrame(columns=["term", "rank"])


def _time(
    counts: Counts,
    dots: Dots,
    tracked: list[str],
    spare: list[str],
    min_count: float,
    limits: dict[str, Any],
) -> dict[str, Any] | None:
    """The slider's data. `tracked` and then the events get tracks, or else the `spare` terms."""
    if tracked:
        counts.require_times("--track")
    if not counts.settings.has_time:
        return None
    view = counts.by_time()
    if tracked:
        _have_enough_users(view.named(tracked), counts)  # reports those that will be missing
    schedule = timeline.Schedule.of(counts, view)
    described: dict[str, Any] = {"windows": [], "tracks": [], "events": []}
    if schedule.span >= 2 * schedule.window:
        events = timeline.find_events(counts, schedule, min_count=min_count, **limits)
        candidates = [*tracked, *events["term"]] or spare
        described = timeline.describe_time(
            counts, view, schedule, events, candidates, dots, limits["min_distance"]
        )
    return described | {"span": [schedule.first * 3600, (schedule.first + schedule.span) * 3600]}


def _summary(counts: Counts, fits: pd.DataFrame, dots: Dots) -> dict[str, Any]:
    settings, cells, terms = counts.settings, counts.by_cell.cells, fits[fits["center"] == 1]
    return {
        "counted": "table" if settings.is_table else "users" if settings.has_user else "rows",
        "unit": settings.unit,
        "total": round(cells.totals.sum()),
        "cells": len(cells),
        "cellSize": settings.cell_size,
        "fitted": len(terms),
        "focused": int(terms["lat"].notna().sum()),
        "unmapped": rounded(cells.totals[dots.of_cell < 0].sum() / cells.totals.sum(), 2),
        "minUsers": counts.floor.users,
        "radius": DEFAULT_RADIUS_KM,
        "most": {
            "places": MAX_PLACES,
            "placeTerms": TERMS_PER_PLACE,
            "events": timeline.MAX_EVENTS,
            "tracks": timeline.MAX_TRACKS,
        },
    }


def _default_title(source: Any) -> str:
    """With the file's name if there is just one, but never its folders."""
    sources = source if isinstance(source, list | tuple) else [source]
    is_file = len(sources) == 1 and isinstance(sources[0], str | os.PathLike) and sources[0] != "-"
    return "Where the terms belong" + (f": {Path(sources[0]).resolve().name}" if is_file else "")
