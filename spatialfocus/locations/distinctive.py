"""`distinctive`: the terms that a place searches for far more than everyone else does."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spatialfocus.counting.counts import Counts
from spatialfocus.counting.load import load_counts
from spatialfocus.counting.matrix import MIN_USERS, TermCounts
from spatialfocus.counting.phrases import without_fragments
from spatialfocus.counting.repeats import discount_repeats
from spatialfocus.counting.terms import as_terms
from spatialfocus.errors import InputError
from spatialfocus.locations import partition as partitions
from spatialfocus.locations.partition import DEFAULT_RADIUS_KM, Partition
from spatialfocus.locations.unevenness import Unevenness
from spatialfocus.parallel import thread_map
from spatialfocus.progress import note, progress_bar
from spatialfocus.significance import (
    DEFAULT_MAX_Q,
    binomial_log_probability,
    check_max_q,
    q_values,
)
from spatialfocus.sphere import to_lat_lon
from spatialfocus.storage import StrPath

DEFAULT_TOP = 10
DEFAULT_PLACES = 250
_CANDIDATES_PER_ROW = 30
_COLUMNS = [
    *("location", "lat", "lon", "rank", "term", "count", "expected", "lift", "log_probability"),
    *("q_value", "total"),
]


def distinctive(
    source: Any,
    terms: str | Sequence[str] | None = None,
    *,
    near: str | Sequence[str] | None = None,
    radius: float = DEFAULT_RADIUS_KM,
    by: str | None = None,
    regions: StrPath | None = None,
    places: int = DEFAULT_PLACES,
    top: int = DEFAULT_TOP,
    min_count: float = MIN_USERS,
    max_q: float = DEFAULT_MAX_Q,
    **counting: Any,
) -> pd.DataFrame:
    """Each location's `top` terms, ranked by how unlikely their counts are at the overall rate.

    Locations are the busiest named `places` (0 for all), or the rows within `radius` km of each
    of `near`, or the values of the column `by`, or the polygons in the GeoJSON file `regions`.
    Only `terms` are considered, if given.
    """
    check_max_q(max_q)
    if sum(map(bool, (near, by, regions))) > 1:
        raise InputError("choose the locations with only one of --near, --by and --regions")
    if not radius > 0 or top < 1 or places < 0:
        raise InputError("--radius and --top must be above 0, and --places at least 0")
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
    from scipy.special import betainc, gammainc, ndtr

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
