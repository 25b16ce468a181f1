"""`distinctive`: the terms that a place searches for far more than everyone else does."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy from scipy.special import betainc, gammainc, ndtr

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    DEFAULT_RADIUS_KM,
    MaxQ,
    MinCount,
    Top,
)
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.privacy import DEFAULT_MIN_USERS as MIN_USERS
from spatialfocus.runtime.options import Option, with_options
lazy from spatialfocus.analyses.unevenness import Unevenness
lazy from spatialfocus.counts import partition as partitions
lazy from spatialfocus.counts.counts import Counts
lazy from spatialfocus.counts.load import load_counts
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.partition import Partition
lazy from spatialfocus.counts.phrases import without_fragments
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.places.sphere import to_lat_lon
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.files import StrPath
lazy from spatialfocus.runtime.progress import note, progress_bar
lazy from spatialfocus.runtime.threads import thread_map
lazy from spatialfocus.stats.repeats import discount_repeats
lazy from spatialfocus.stats.significance import binomial_log_probability, q_values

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
    by: Annotated[
        str | None, Option("Take this column's values as the locations.", "COLUMN")
    ] = None,
    regions: Annotated[
        StrPath | None, Option("Take these polygons as the locations.", "GEOJSON")
    ] = None,
    places: Annotated[
        int, Option("The busiest to list; 0 for all.", "N", within=(0, math.inf))
    ] = DEFAULT_PLACES,
    top: Top = DEFAULT_TOP,
    min_count: MinCount = MIN_USERS,
    max_q: MaxQ = DEFAULT_MAX_Q,
    **counting: Unpack[InputKeywords],
) -> pd.DataFrame:
    """Each location's `top` terms, ranked by how unlikely their counts are at the overall rate.

    Locations are the busiest named `places` (0 for all), or the rows within `radius` km of each
    of `near`, or the values of the column `by`, or the polygons in the GeoJSON file `regions`.
    Only `terms` are considered, if given.
    """
    if sum(map(bool, (near, by, regions))) > 1:
        raise InputError("choose the locations with only one of --near, --by and --regions")
    if by:
        counting["keep"] = [*counting.get("keep", ()), by]
    names = as_terms(terms)
    counts = load_counts(source, names, **counting)
    partition = _partition(counts, near, radius, by, regions, places)
    table = _significant_pairs(partition, partition.view.blocks(names, min_count), max_q)
    table["log_probability"] = binomial_log_probability(
        table["count"], table["total"], table["expected"] / table["total"]
    )
    table = table.sort_values(["location", "log_probability", "term"])
    table = table.groupby("location").head(top * _CANDIDATES_PER_ROW).reset_index(drop=True)
    if names is None and not counts.settings.is_table:
        table = table.loc[_whole_phrases(table)]
    table = table.groupby("location").head(top).reset_index(drop=True)
    if table.empty:
        note("no location searches for any term beyond what chance would give")
    totals, location = partition.view.totals, table["location"].to_numpy(int)
    vectors = partition.view.cells.vectors[totals.cells] * totals.counts[:, None]
    lat, lon = to_lat_lon(np.stack([partition.sums(axis) for axis in vectors.T], axis=1)[location])
    return table.assign(
        location=pd.array(np.array(partition.names, object)[location], "string"),
        lat=lat,
        lon=lon,
        rank=table.groupby("location").cumcount() + 1,
        lift=table["count"] / table["expected"],
    )[_COLUMNS]


def _partition(
    counts: Counts,
    near: str | Sequence[str] | None,
    radius: float,
    by: str | None,
    regions: StrPath | None,
    places: int,
) -> Partition:
    if near:
        return partitions.by_circle(
            counts,
            [near] if isinstance(near, str) or not isinstance(near[0], str | tuple) else near,
            radius,
        )
    if by:
        return partitions.by_column(counts, by)
    return (
        partitions.by_polygon(counts, regions)
        if regions
        else partitions.by_place(counts, radius, places)
    )


def _significant_pairs(
    partition: Partition, blocks: Iterable[TermCounts], max_q: float
) -> pd.DataFrame:
    queries = partition.view.totals.counts
    totals = partition.sums(queries)
    unevenness = Unevenness(partition)
    examine = functools.partial(_examine, partition, unevenness, totals, max_q)
    tables, moments, tested = [], [], 0
    with progress_bar("comparing", unit=" terms") as bar:
        for table, more in thread_map(examine, blocks):
            tables.append(table.assign(row=table["row"] + tested))
            moments.append(more)
            tested += len(more)
            bar.update(len(more))
    if not tables:
        return pd.DataFrame(columns=_COLUMNS, dtype=float)
    pairs = pd.concat(tables, ignore_index=True)
    kappa = unevenness.kappas(np.concatenate(moments), pairs["row"], pairs["location"])
    p = _upper_tail(pairs["steady"].to_numpy(), pairs["expected"].to_numpy(), kappa)
    pairs["q_value"] = q_values(p, tested * int(np.count_nonzero(totals)))
    return pairs[pairs["q_value"] <= max_q].assign(total=lambda kept: totals[kept["location"]])


def _examine(
    partition: Partition,
    unevenness: Unevenness,
    totals: np.ndarray,
    max_q: float,
    block: TermCounts,
) -> tuple[pd.DataFrame, np.ndarray]:
    """A block's pairs of term and location that could be significant, and its terms' moments."""
    units, steady = partition.units(block), discount_repeats(block)
    locations = partition.locations[units]
    pairs = block.regroup(locations)
    rates = block.term_totals / partition.view.totals.counts.sum()
    expected = rates[pairs.rows] * totals[pairs.cells]
    unrepeated = pairs.counts if steady is block else steady.regroup(locations).counts
    over = np.flatnonzero((pairs.counts > expected) & (pairs.users >= MIN_USERS))
    over = over[_upper_tail(unrepeated[over], expected[over], 0.0) <= max_q]
    table = pd.DataFrame(
        {
            "row": pairs.rows[over],
            "term": pa.array(block.terms, pa.string()).take(pairs.rows[over]).to_pandas(),
            "location": pairs.cells[over],
            "count": pairs.counts[over],
            "steady": unrepeated[over],
            "expected": expected[over],
        }
    )
    return table, unevenness.moments(steady, units)


def _upper_tail(count: np.ndarray, mean: np.ndarray, kappa: np.ndarray | float) -> np.ndarray:
    """P(X >= count) for a count X with variance mean + kappa mean^2.

    It is the larger of a negative binomial's tail and that of a log-normal rate, which is longer.
    """
    tail, wide = gammainc(count, mean), kappa * mean > 1e-6
    count, mean, spread = count[wide], mean[wide], (kappa * mean)[wide]
    variance = np.log1p(spread / mean)
    log_normal = ndtr(-(np.log(count / mean) + variance / 2) / np.sqrt(variance + 1 / count))
    tail[wide] = np.maximum(betainc(count, mean / spread, spread / (1 + spread)), log_normal)
    return tail


def _whole_phrases(table: pd.DataFrame) -> list[int]:
    terms, excess = table["term"].tolist(), (table["count"] - table["expected"]).tolist()
    edges = [0, *(np.flatnonzero(np.diff(table["location"])) + 1), len(table)]
    return [
        start + index
        for start, stop in itertools.pairwise(edges)
        for index in without_fragments(terms[start:stop], excess[start:stop])
    ]
