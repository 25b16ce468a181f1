"""`distinctive`: the terms that a place searches for far more than everyone else does."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Unpack

lazy import numpy as np
lazy import pandas as pd

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    DEFAULT_RADIUS_KM,
    ByColumn,
    MaxQ,
    MinCount,
    RegionSpec,
    Top,
)
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.locations import Locations, divide
lazy from spatialfocus.analyses.standing_out import significant_pairs
lazy from spatialfocus.counts import partition as partitions
lazy from spatialfocus.counts.counts import Counts
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.partition import Partition
lazy from spatialfocus.counts.phrases import without_fragments
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.places.names import name_key
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.progress import note
lazy from spatialfocus.stats.significance import binomial_log_probability

DEFAULT_TOP = 10
DEFAULT_PLACES = 250
_CANDIDATES_PER_ROW = 30
_COLUMNS = [
    *("location", "lat", "lon", "rank", "term", "count", "expected", "lift", "log_probability"),
    *("q_value", "total"),
]


@with_options
def distinctive(
    source: Source,
    terms: Terms = None,
    *,
    near: Annotated[
        str | Sequence[str] | None, Option("A circle round this place.", "PLACE|LAT,LON")
    ] = None,
    radius: Annotated[
        float, Option("Round each place.", "KM", within=(0.001, math.inf))
    ] = DEFAULT_RADIUS_KM,
    by: ByColumn = None,
    regions: RegionSpec = None,
    places: Annotated[
        int, Option("The busiest to list; 0 for all.", "N", within=(0, math.inf))
    ] = DEFAULT_PLACES,
    top: Top = DEFAULT_TOP,
    hide_own_name: Annotated[bool, Option("Leave out the terms that name the location.")] = False,
    min_count: MinCount = 5,
    max_q: MaxQ = DEFAULT_MAX_Q,
    **counting: Unpack[InputKeywords],
) -> pd.DataFrame:
    """Each location's `top` terms, ranked by how unlikely their counts are at the overall rate.

    Locations are the busiest named `places` (0 for all), or the rows within `radius` km of each
    of `near`, or the values of the column `by`, or `regions`.
    Only `terms` are considered, if given.
    """
    if sum(choice is not None for choice in (near, by, regions)) > 1:
        raise InputError("choose the locations with only one of --near, --by and --regions")
    names = as_terms(terms)
    if by or regions is not None:
        counts, locations = divide(source, names, counting, regions=regions, by=by)
    else:
        counts = load_counts(source, names, **counting)
        locations = Locations(_round_places(counts, near, radius, places))
    blocks = locations.view.blocks(names, min_count)
    table = significant_pairs(locations, blocks, max_q, counts.settings.is_index)
    table["log_probability"] = binomial_log_probability(
        table["count"], table["total"], table["expected"] / table["total"]
    )
    table = table.sort_values(["location", "log_probability", "term"])
    table = table.groupby("location").head(top * _CANDIDATES_PER_ROW).reset_index(drop=True)
    if names is None and not counts.settings.is_table:
        table = table.loc[_whole_phrases(table)]
    if hide_own_name:
        table = table[~_is_own_name(table, locations.partition.names)]
    table = table.groupby("location").head(top).reset_index(drop=True)
    if table.empty:
        note("no location searches for any term beyond what chance would give")
    location = table["location"].to_numpy(int)
    lat, lon = (degrees[location] for degrees in locations.positions)
    return table.assign(
        location=pd.array(np.array(locations.partition.names, object)[location], "string"),
        lat=lat,
        lon=lon,
        rank=table.groupby("location").cumcount() + 1,
        lift=table["count"] / table["expected"],
    )[_COLUMNS]


def _round_places(
    counts: Counts, near: str | Sequence[str] | None, radius: float, places: int
) -> Partition:
    if near:
        is_one = isinstance(near, str) or not isinstance(near[0], str | tuple)
        return partitions.by_circle(counts, [near] if is_one else near, radius)  # type: ignore[list-item]
    cells = counts.by_cell.cells
    if cells.areas is None:
        return partitions.by_place(counts, radius, places)
    busiest = np.argsort(-cells.totals, kind="stable")[: places or None]
    ranks = np.full(len(cells), -1)
    ranks[busiest] = np.arange(len(busiest))
    return Partition(counts.by_cell, [cells.areas.names[area] for area in busiest], ranks)


def _is_own_name(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Whether each term holds its location's name, or is a part of it."""
    own = [f" {name_key(name.partition(',')[0]).removesuffix(' city')} " for name in names]
    terms = (f" {name_key(term)} " for term in table["term"])
    pairs = zip(terms, table["location"].tolist(), strict=True)
    return np.array([term in own[at] or own[at] in term for term, at in pairs], bool)


def _whole_phrases(table: pd.DataFrame) -> list[int]:
    terms, excess = table["term"].tolist(), (table["count"] - table["expected"]).tolist()
    edges = [0, *(np.flatnonzero(np.diff(table["location"])) + 1), len(table)]
    return [
        start + index
        for start, stop in itertools.pairwise(edges)
        for index in without_fragments(terms[start:stop], excess[start:stop])
    ]
