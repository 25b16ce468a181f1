"""Finding the counts behind a result, in all or in a period, and the part of the map they fill."""

from collections.abc import Iterator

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


def find_terms(origin: Origin, fits: pd.DataFrame) -> TermCounts:
    """The counts by cell of each row's term."""
    view = origin.counts.by_cell
    # Two terms can read alike, as Japanese is written without spaces; their counts tell them apart.
    wanted = list(zip(fits["term"], fits["count"].round(3), strict=True))
    if origin.names is None:
        blocks: Iterator[TermCounts] = view.vocabulary(fits["count"].min() - 1e-3)
    else:
        blocks = iter([view.lookup(origin.names)])
    pieces, keys = [], []
    for block in blocks:
        own = list(zip(block.terms, block.term_totals.round(3), strict=True))
        rows = np.flatnonzero(pd.MultiIndex.from_tuples(own).isin(wanted))
        pieces.append(block.take(rows))
        keys += [own[row] for row in rows]
    position = {key: number for number, key in enumerate(keys)}
    if missing := [term for term, count in wanted if (term, count) not in position]:
        raise InputError(f"{missing[0]!r} is not as it was fitted: draw a result before editing it")
    return TermCounts.join(pieces).take([position[key] for key in wanted])


def rates_between(
    view: View, smoother: Smoother, hits: TermCounts, start: pd.Timestamp, end: pd.Timestamp
) -> tuple[np.ndarray, np.ndarray]:
    """From hourly counts, the terms' smoothed rates in a period, and their overall rates then."""

    def within(counts: TermCounts) -> TermCounts:
        seconds = counts.layers * 3600.0
        inside = (seconds >= start.timestamp()) & (seconds < end.timestamp())
        return counts.regroup(np.where(inside, counts.cells, -1))

    totals, own = within(view.volume).dense(0, len(view.cells)), within(hits)
    own = own.select(view.floor.allows(own.term_users)[own.rows])
    if not len(own.cells):
        return np.zeros((len(own), len(totals))), np.ones(len(own))
    overall = np.maximum(own.term_totals / totals.sum(), 1e-300)
    return smoother.with_totals(totals).rates(own), overall
