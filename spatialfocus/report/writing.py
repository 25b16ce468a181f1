"""`write_report`: run the analyses once, and write what a colleague can explore in a browser."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack

lazy import pandas as pd

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    DEFAULT_MIN_COUNT,
    Background,
    Centers,
    MaxQ,
    MinCount,
    MinDistance,
)
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.counts.counts import Counts
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.settings import Settings
lazy from spatialfocus.counts.terms import LONGEST_PHRASE, as_terms, spell
lazy from spatialfocus.report.assembly import write_page
lazy from spatialfocus.report.compact import text
lazy from spatialfocus.report.contents import Request, gather
lazy from spatialfocus.report.findings import MAX_RIVALS
lazy from spatialfocus.report.timeline import MAX_TRACKS
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.files import StrPath, check_folder
lazy from spatialfocus.runtime.progress import each_note_once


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

    `terms` head the list, and are the first to be compared as spheres; `tracked` are the first to
    be followed through time. Named or not, nothing is shown that rests on too few users.
    """
    names, tracked = as_terms(terms) or [], as_terms(tracked or None) or []
    _check(output, names, tracked)
    counts = _shareable(load_counts(source, **counting))
    _check_lengths([*names, *tracked], counts.settings)
    if tracked:
        counts.require_times("--track")
    model = {"centers": centers, "background": background, "min_distance": min_distance}
    with each_note_once():
        data, fits = gather(counts, Request(names, tracked, min_count, model | {"max_q": max_q}))
    write_page(data | {"title": text(title or _default_title(source))}, output)
    return fits


def _check(output: StrPath, names: Sequence[str], tracked: Sequence[str]) -> None:
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write {output}: a report is a .html file")
    check_folder(output)
    if len(names) > MAX_RIVALS or len(tracked) > MAX_TRACKS:
        raise InputError(
            f"a report takes at most {MAX_RIVALS} of --term and {MAX_TRACKS} of --track"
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


def _default_title(source: Any) -> str:
    """With the file's name if there is just one, but never its folders."""
    sources = source if isinstance(source, list | tuple) else [source]
    is_file = len(sources) == 1 and isinstance(sources[0], str | os.PathLike) and sources[0] != "-"
    return "Where the terms belong" + (f": {Path(sources[0]).resolve().name}" if is_file else "")
