"""What was observed of a term, to set beside what was fitted: by distance, and window by window."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.special import betaincinv

from spatialfocus.analyses.results import Origin
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.maps.viewport import Viewport
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.places.sphere import KM_PER_DEGREE, destination
from spatialfocus.privacy import Floor
from spatialfocus.runtime.errors import InputError

_RINGS_PER_DECADE = 6
_REGIONAL_KM = 4000
_FEWEST_CELLS = 100


@dataclass(frozen=True)
class Rings:
    """A term's counts and all queries' totals in bands of distance from one center.

    A band is placed at the distance where the model gives its mean rate, so that even a wide one
    lies on the fitted line if the model is right.
    """

    distance_km: np.ndarray
    counts: np.ndarray
    totals: np.ndarray

    def intervals(self) -> np.ndarray:
        """The low ends, then the high ends, of the rates' 95% Jeffreys intervals."""
        misses = np.maximum(self.totals - self.counts, 0)
        return betaincinv(self.counts + 0.5, misses + 0.5, [[0.025], [0.975]])


def rings(model: PowerLaw, cells: Cells, counts: TermCounts, floor: Floor) -> list[Rings]:
    """For each center, the bands of the cells that it explains best. `counts` has the one term."""
    distances = model.distances_km(cells.vectors)
    best = model.rates(distances).argmax(axis=1) if len(model) > 1 else np.zeros(len(cells), int)
    found = []
    for center, alpha in enumerate(model.alpha):
        own, hit = best == center, best[counts.cells] == center
        relative = distances[:, center] / model.min_distance_km
        narrow = np.ceil(np.log10(relative) * _RINGS_PER_DECADE).astype(int)
        by_band = counts.regroup(np.where(hit, narrow[counts.cells], -1))
        bands = _widen(by_band, narrow, floor)[own]
        totals = np.bincount(bands, cells.totals[own])
        falloff = np.bincount(bands, cells.totals[own] * relative[own] ** -alpha)
        hits = np.bincount(_widen(by_band, by_band.cells, floor), by_band.counts, len(totals))
        # The last band is empty or has enough users, unless the whole center has too few.
        shown = (totals > 0) & floor.allows(by_band.term_users[0])
        distance_km = model.min_distance_km * (falloff[shown] / totals[shown]) ** (-1 / alpha)
        found.append(Rings(distance_km, hits[shown], totals[shown]))
    return found


def _widen(by_band: TermCounts, narrow: np.ndarray, floor: Floor) -> np.ndarray:
    """The wider band that each narrow one joins, for each to have enough users or none at all."""
    ends, bits, count = [], 0, 0.0
    for entry, band in enumerate(by_band.cells.tolist()):
        count += by_band.counts[entry]
        if by_band.user_bits is not None:
            bits |= int(by_band.user_bits[entry])
        if floor.allows(count if by_band.user_bits is None else bits.bit_count()):
            ends.append(band)
            bits, count = 0, 0.0
    return np.searchsorted(ends[:-1] if count else ends, narrow)


def viewport_for_data(cells: Cells, model: PowerLaw | None = None) -> Viewport:
    """The bulk of all queries, and any centers."""
    lat, lon = (np.append(getattr(cells, c), getattr(model, c, [])) for c in ("lat", "lon"))
    weights = np.pad(cells.totals, (0, len(lat) - len(cells)))
    least_km = 4 * cells.cell_size * KM_PER_DEGREE
    return Viewport.around(lat, lon, weights, keep=weights == 0, least_km=least_km)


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
    return join_terms(pieces).take([position[key] for key in wanted])


def join_terms(pieces: list[TermCounts]) -> TermCounts:
    return TermCounts.join(pieces)


def in_window(counts: TermCounts, start: pd.Timestamp, end: pd.Timestamp) -> TermCounts:
    """The entries of hourly counts that lie in a row of a track."""
    seconds = counts.layers * 3600.0
    return counts.select((seconds >= start.timestamp()) & (seconds < end.timestamp()))
