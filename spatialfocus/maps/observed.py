"""Finding the counts behind a result, in all or in a period, and the part of the map they fill."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from spatialfocus.analyses.results import Origin
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.view import View
from spatialfocus.maps.viewport import Viewport
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.model.smoother import Smoother
from spatialfocus.places.sphere import destination
from spatialfocus.runtime.errors import InputError
from spatialfocus.stats.chance import FEW_PLACES

_REGIONAL_KM = 4000
_FEWEST_CELLS = 100


def close_viewport(
    model: PowerLaw, cells: Cells, counts: TermCounts, whole: Viewport
) -> Viewport | None:
    """Most of a term, with room to see it fade; or None if that is much of the `whole`."""
    if not (len(model) and len(counts.cells)):
        return None
    distances = model.distances_km(cells.vectors).min(axis=1)
    half = np.quantile(distances[counts.cells], 0.5, weights=counts.counts, method="inverted_cdf")
    few = min(_FEWEST_CELLS, len(cells) - 1)
    km = max(3.5 * half, np.partition(distances, few)[few], 25 * model.min_distance_km)
    lat, lon = destination(model.lat[:, None], model.lon[:, None], np.arange(0, 360, 30), km)
    close = Viewport.around(lat.ravel(), lon.ravel(), keep=True, margin=0)
    return close if km < _REGIONAL_KM and close.width_km < whole.width_km / 2.5 else None


def hits_of(origin: Origin, fits: pd.DataFrame) -> TermCounts:
    """The counts by cell of the first row's term."""
    view, row = origin.counts.by_cell, fits.head(1)
    if origin.names is None:
        return find_terms(view.vocabulary(row["count"].item() - 1e-3), row)
    return find_terms([view.lookup(origin.names)], row)


def find_terms(blocks: Iterable[TermCounts], fits: pd.DataFrame) -> TermCounts:
    """From the blocks, the counts of each row's term."""
    # Two terms can read alike, as Japanese is written without spaces; their counts tell them apart.
    wanted = list(zip(fits["term"].tolist(), fits["count"].round(3).tolist(), strict=True))
    sought, pieces, keys = set(wanted), [], []
    for block in blocks:
        own = list(zip(block.terms, block.term_totals.round(3).tolist(), strict=True))
        rows = [row for row, key in enumerate(own) if key in sought]
        pieces.append(block.take(rows))
        keys += [own[row] for row in rows]
    position = {key: number for number, key in enumerate(keys)}
    if missing := [term for term, count in wanted if (term, count) not in position]:
        raise InputError(f"{missing[0]!r} is not as it was fitted: draw a result before editing it")
    return TermCounts.join(pieces).take([position[key] for key in wanted])


def too_rare(view: View, hits: TermCounts) -> np.ndarray:
    """By term and place, where a map should say nothing.

    Among a few large areas, neighbours say little of one in which the term has too few users.
    """
    rare = np.full(
        (len(hits), len(view.cells)), bool(view.cells.areas and len(view.cells) <= FEW_PLACES)
    )
    rare[hits.rows, hits.cells] &= ~view.floor.allows(hits.users)
    return rare


def rates_between(
    view: View, smoother: Smoother, hits: TermCounts, start: pd.Timestamp, end: pd.Timestamp
) -> tuple[np.ndarray, np.ndarray]:
    """From hourly counts, the terms' smoothed rates in a period, and their overall rates then.

    A rate is NaN where there is too little use to say.
    """

    def within(counts: TermCounts) -> TermCounts:
        seconds = counts.layers * 3600.0
        inside = (seconds >= start.timestamp()) & (seconds < end.timestamp())
        return counts.regroup(np.where(inside, counts.cells, -1))

    totals, own = within(view.volume).dense(0, len(view.cells)), within(hits)
    own = own.select(view.floor.allows(own.term_users)[own.rows])
    if not len(own.cells):
        return np.full((len(own), len(totals)), np.nan), np.ones(len(own))
    overall = np.maximum(own.term_totals / totals.sum(), 1e-300)
    return np.where(too_rare(view, own), np.nan, smoother.with_totals(totals).rates(own)), overall
