"""`fit`: where each term belongs, and how local it is (Backstrom et al. 2008)."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Annotated, Unpack

lazy import numpy as np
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
from spatialfocus.counts.options import Cluster, InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.fit_terms import FitSettings, Models
lazy from spatialfocus.analyses.fitting import (
    decide,
    fit_blocks,
    new_fitter,
    new_models,
    strongest_first,
)
lazy from spatialfocus.analyses.grouping import find_patterns
lazy from spatialfocus.analyses.pieces import once_a_phrase
lazy from spatialfocus.analyses.results import FitResult, Origin
lazy from spatialfocus.counts.counts import PERIODS, Counts
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.counts.units import EmptySlice
lazy from spatialfocus.counts.view import View
lazy from spatialfocus.model.centers import MAX_CENTERS
lazy from spatialfocus.model.fitter import Fitter
lazy from spatialfocus.model.likelihood import MAX_ALPHA
lazy from spatialfocus.model.smoother import Smoother
lazy from spatialfocus.places.naming import place_names
lazy from spatialfocus.privacy import Floor
lazy from spatialfocus.runtime.cluster import Workers, open_workers
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note, warn
lazy from spatialfocus.stats.chance import Chance

_FULL_RATE = 0.999
_COLUMNS = [
    *("term", "center", "lat", "lon", "place", "alpha", "C", "peak_rate", "background", "count"),
    *("share", "log_likelihood", "gain", "evidence", "q_value", "radius_km", "alpha_low"),
    *("alpha_high", "alpha_capped", "discounted", "min_distance_km"),
    *("locality", "home", "home_share", "home_lift", "explained"),
]
_OF_ANY_TERM = ["term", "center", "min_distance_km", "alpha_capped"]


@with_options
def fit(
    source: Source,
    terms: Terms = None,
    *,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    centers: Centers = 1,
    background: Background = False,
    min_distance: MinDistance = None,
    max_q: MaxQ = DEFAULT_MAX_Q,
    by: Annotated[
        str | None,
        Option("Fit each value of a column, or each period, apart.", "COLUMN|year|month|day"),
    ] = None,
    seed: Annotated[
        int, Option("Of the restarts for several centers.", "S", within=(0, math.inf))
    ] = 0,
    patterns: Annotated[bool, Option("Add each term's pattern.")] = False,
    all_phrases: Annotated[bool, Option("List each piece of a phrase, not just one.")] = False,
    cluster: Cluster = None,
    **counting: Unpack[InputKeywords],
) -> FitResult:
    """Find where named terms belong and how local they are, or all terms of `min_count` uses.

    Returns a row per term and center: named terms in their order, and otherwise the most clearly
    regional first. A term whose `q_value` is above `max_q` has no position and no home.

    >>> import pandas as pd
    >>> log = pd.DataFrame({
    ...     "lat": [42.36, 40.71, 41.88, 34.05] * 2, "lon": [-71.06, -74.01, -87.63, -118.24] * 2,
    ...     "query": ["red sox"] * 4 + ["weather"] * 4, "count": [900, 40, 9, 3] + [5000] * 4})
    >>> fit(log, "red sox", max_q=1)["place"].tolist()
    ['Boston, MA, US']
    """
    names = as_terms(terms)
    center_count = _center_count(centers, background)
    if patterns and by:
        raise InputError("--patterns are of the whole input, so they do not go with --by")
    if by is not None and by not in PERIODS:
        counting["keep"] = [*counting.get("keep", ()), by]
    with open_workers(cluster) as workers:
        counts = load_counts(source, names, **counting)
        view, max_p = counts.by_cell, 1 if counts.settings.is_index else max_q
        settings = FitSettings(center_count, background, max_p, seed)
        if by is None:
            models, blocks = new_models(view, min_distance), view.blocks(names, min_count)
            blocks = list(blocks) if patterns else blocks
            table = fit_blocks(models, settings, blocks, workers)
            table = table if names else strongest_first(table)
        else:
            table = _fit_segments(counts, by, names, min_count, min_distance, settings, workers)
    if table.empty:
        warn(f"no term has {min_count:g} uses and {counts.floor.users} users: lower --min-count")
    table = decide(table, max_q, counts.settings.is_index)
    if not (names or by or all_phrases) and counts.settings.unit == "phrase":
        table = once_a_phrase(table).reset_index(drop=True)
    if names:
        _remark(table, counts.floor, max_q)
    unused = ["background"] * (not background) + ["share"] * (settings.centers == 1)
    unused += ["discounted"] * (not counts.settings.has_user)
    shown = _as_shown(table, view).drop(columns=unused)
    if patterns and len(table):
        shown["pattern"], found = find_patterns(models, table, TermCounts.join(list(blocks)))
        shown.attrs["patterns"] = found.drop(columns="members").to_dict("records")
    if by is None:
        return FitResult.of(shown, Origin(counts, names))
    return FitResult.of(shown.rename(columns={"segment": _segment_column(by)}))


def _as_shown(table: pd.DataFrame, view: View) -> pd.DataFrame:
    hidden = ~view.floor.allows(table["users"])
    table = table[["segment"] * ("segment" in table) + [c for c in _COLUMNS if c in table]].copy()
    table.loc[hidden, table.columns.difference([*_OF_ANY_TERM, "segment"])] = None
    places = place_names(table["lat"], table["lon"], view.cells.areas)
    table = table.assign(place=pd.array(places, "string"), alpha_capped=table["alpha"] >= MAX_ALPHA)
    table = table.astype({"term": str, "center": int, "home": "string"})
    return table[["segment"] * ("segment" in table) + _COLUMNS]


def _remark(table: pd.DataFrame, floor: Floor, max_q: float) -> None:
    """Say what is not plain from the rows of named terms."""
    few = ~floor.allows(table["users"]) | (table["too_few"] & (table["q_value"] <= max_q))
    for term in table.loc[few, "term"].unique()[:10]:
        floor.say_hidden(f"a position of {term!r} is not shown")
    single = table.drop_duplicates("term", keep=False)
    if len(full := single[single["lat"].notna() & (single["peak_rate"] > _FULL_RATE)]):
        note(
            f"the model gives {full['term'].iloc[0]!r} every query at its center: if it is level "
            "across a whole city, a larger --min-distance fits better"
        )


def _fit_segments(
    counts: Counts,
    by: str,
    names: list[str] | None,
    min_count: float,
    min_distance: float | None,
    settings: FitSettings,
    workers: Workers,
) -> pd.DataFrame:
    # One d0 for all, or their alphas could not be compared.
    min_distance = new_fitter(counts.by_cell, min_distance).min_distance
    if names is not None:
        counts.by_cell.named(names)  # reports the terms that are nowhere
    tables = []
    for segment, sliced in counts.segments(by):
        try:
            view = sliced.by_cell
        except EmptySlice:
            continue
        if not view.floor.allows(view.totals.term_users[0]):
            continue  # its very name could be a user's
        blocks: Iterable[TermCounts]
        if names is None:
            blocks = view.vocabulary(min_count)
        else:
            found = view.lookup(names)
            blocks = [found.take(np.flatnonzero(found.term_totals))]
        fitter = Fitter(view.cells, min_distance, chance=Chance.of(view))
        models = Models(view.cells, view.floor, fitter, Smoother.of(view))
        table = fit_blocks(models, settings, blocks, workers).assign(segment=segment)
        # Not even the periods in which a few users searched for a term are shown.
        table = table[view.floor.allows(table["users"])]
        tables.append(table if names else strongest_first(table))
    if not tables:
        raise InputError(
            f"no value of {by!r} has {counts.floor.users} users: choose a coarser column"
        )
    table = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    # A term's segments go together, for comparison.
    return table.iloc[np.argsort(pd.factorize(table["term"])[0], kind="stable")]


def _segment_column(by: str) -> str:
    return f"by_{by}" if by in _COLUMNS else by


def _center_count(centers: int | str, background: bool) -> int | None:
    if str(centers) != "1" and background:
        raise InputError("--background is for one center: with several, a wide one plays its part")
    if str(centers).lower() == "auto":
        return None
    if not (str(centers).isdecimal() and 1 <= int(centers) <= MAX_CENTERS):
        raise InputError(f"--centers must be auto or from 1 to {MAX_CENTERS}, not {centers}")
    return int(centers)
