"""`rates`: each term's rate and index in each place or region."""

from __future__ import annotations

import functools
from typing import Unpack

lazy import numpy as np
lazy import pandas as pd
lazy import shapely

from spatialfocus.analyses.options import (
    DEFAULT_MAX_Q,
    DEFAULT_MIN_COUNT,
    ByColumn,
    MaxQ,
    MinCount,
    RegionSpec,
)
from spatialfocus.counts.options import Cluster, InputKeywords, Source, Terms
from spatialfocus.runtime.options import with_options
lazy from spatialfocus.analyses.fit_terms import FitSettings
lazy from spatialfocus.analyses.fitting import decide, fit_blocks, new_models
lazy from spatialfocus.analyses.locations import Locations, divide
lazy from spatialfocus.analyses.results import RatesResult
lazy from spatialfocus.counts.matrix import TermCounts
lazy from spatialfocus.counts.terms import as_terms
lazy from spatialfocus.model.smoother import Smoother
lazy from spatialfocus.runtime.cluster import open_workers
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.threads import slices, thread_map
lazy from spatialfocus.stats.chance import Chance
lazy from spatialfocus.stats.significance import poisson_interval, q_values

MAX_ROWS = 30_000_000
_PIECE_ROWS = 200_000
# A region's own rate and its surroundings' weigh the same once it expects this many occurrences.
_PRIOR_COUNT = 3.0
_COLUMNS = [
    *("term", "location", "lat", "lon", "count", "total", "rate", "index", "index_low"),
    *("index_high", "q_value", "home"),
]


@with_options
def rates(
    source: Source,
    terms: Terms = None,
    *,
    regions: RegionSpec = None,
    by: ByColumn = None,
    min_count: MinCount = DEFAULT_MIN_COUNT,
    max_q: MaxQ = DEFAULT_MAX_Q,
    cluster: Cluster = None,
    **counting: Unpack[InputKeywords],
) -> RatesResult:
    """A row for each term and place, or region, with its smoothed `rate` and its `index`.

    An index of 100 is the term's overall rate. `index_low` and `index_high` bound it at 95%, and
    `q_value` says whether it differs from 100. Those and `count` are empty where the term has too
    few users, and the rate there comes from the surroundings.

    >>> import pandas as pd
    >>> table = pd.DataFrame({
    ...     "state": ["WI", "IL", "MN"], "term": "bubbler", "count": [900, 0, 100], "total": 10**5})
    >>> rates(table).set_index("location")["index"].round(-1)["Wisconsin, US"].item()
    270.0
    """
    names = as_terms(terms)
    with open_workers(cluster) as workers:
        counts, locations = divide(source, names, counting, regions=regions, by=by)
        view = locations.view
        found = _shown_terms(locations, names, min_count)
        models = new_models(view)
        settings = FitSettings(
            max_q=1 if counts.settings.is_index else max_q, keep_members=True, name_homes=False
        )
        fits = fit_blocks(models, settings, [found.regroup(found.cells)], workers)
    homes = decide(fits, max_q, counts.settings.is_index)["members"].to_numpy()
    of_piece = functools.partial(_columns, locations, models.smoother, found, homes)
    size = max(_PIECE_ROWS // len(locations.partition.locations), 1)
    pieces = list(thread_map(of_piece, slices(len(found), size)))
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    p, q = columns.pop("p_value"), np.full(len(columns["home"]), np.nan)
    # Where a term is at home most rates are truly high, so those are judged among themselves.
    for stratum in (columns["home"], ~columns["home"]):
        tested = stratum & ~np.isnan(p)
        q[tested] = q_values(p[tested])
    table = pd.DataFrame(columns | _labels(locations, found) | {"q_value": q}, copy=False)
    if counts.settings.is_index:
        table[["count", "total", "rate", "index_low", "index_high", "q_value"]] = np.nan
    return RatesResult.of(table[_COLUMNS + ["geometry"] * ("geometry" in table)])


def _shown_terms(locations: Locations, names: list[str] | None, min_count: float) -> TermCounts:
    view, blocks, rows = locations.view, [], 0
    for block in view.blocks(names, min_count):
        allowed = view.floor.allows(block.term_users)
        for term in np.flatnonzero(~allowed):
            view.floor.say_hidden(f"{block.terms[term]!r} is left out")
        blocks.append(block.take(np.flatnonzero(allowed)))
        if (rows := rows + len(blocks[-1]) * len(locations)) > MAX_ROWS:
            raise InputError(
                f"with {len(locations):,} places, there are more than the limit of {MAX_ROWS:,} "
                "rates: name terms with --term, raise --min-count, or group places with --regions"
            )
    if not rows:
        raise InputError(f"no term has {view.floor.users} users and the uses of --min-count")
    return TermCounts.join(blocks)


def _columns(
    locations: Locations, smoother: Smoother, found: TermCounts, homes: np.ndarray, piece: slice
) -> dict[str, np.ndarray]:
    view, totals, chance = locations.view, locations.totals, Chance.of(locations.view)
    terms = found.take(np.arange(len(found))[piece])
    overall = terms.term_totals[:, None] / view.cells.totals.sum()
    pairs = locations.gather(terms)
    count, users = np.zeros((2, len(terms), len(locations)))
    count[pairs.rows, pairs.cells], users[pairs.rows, pairs.cells] = pairs.counts, pairs.users
    count = view.floor.shown(count, users)
    at_home = np.zeros((len(terms), len(view.cells)))
    for row, members in zip(at_home, homes[piece], strict=True):
        row[[] if members is None else members] = 1
    rate, home = (
        locations.means(smoother.rates(terms.regroup(terms.cells))),
        locations.means(at_home),
    )
    clump = chance.unit * chance.clump
    if not locations.are_places:
        prior = _PRIOR_COUNT * clump
        rate = np.where(np.isnan(count), rate, (count + prior) / (totals + prior / rate))
    index, mean = 100 * rate / overall, totals * overall
    low, high = (100 * clump * end / mean for end in poisson_interval(count / clump))
    steady = locations.steady_counts(terms, count)
    above, below = chance.tails(steady, mean, locations.concentration)
    columns = {
        "count": count,
        "rate": rate,
        "index": index,
        "index_low": np.minimum(low, index),
        "index_high": np.maximum(high, index),
        "p_value": np.where(home > 0.5, above, np.minimum(2 * np.minimum(above, below), 1)),
        "home": home > 0.5,
    }
    return {name: values.ravel() for name, values in columns.items()}


def _labels(locations: Locations, found: TermCounts) -> dict[str, object]:
    term, location = np.divmod(np.arange(len(found) * len(locations)), len(locations))
    lat, lon = locations.positions
    labels = {
        "term": pd.array(found.terms, "str").take(term),
        "location": pd.array(locations.partition.names, "str").take(location),
        "lat": lat[location],
        "lon": lon[location],
        "total": locations.view.floor.shown(locations.totals, locations.users)[location],
    }
    outlines = locations.partition.outlines
    if outlines is not None and not shapely.is_missing(outlines).all():
        shapes = np.where(shapely.is_missing(outlines), shapely.points(lon, lat), outlines)
        labels["geometry"] = shapes[location]
    return labels
