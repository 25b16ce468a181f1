"""A term's observed rate in bands of distance from its centers, to set beside the fitted law."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import betaincinv

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.privacy import Floor

_BANDS_PER_DECADE = 6
_LINE_POINTS = 24


@dataclass(frozen=True)
class Decay:
    """One center's bands, each with enough users or with no count at all, and its fitted line.

    A band is placed at the distance where the model gives its mean rate, so that even a wide one
    lies on the line if the model is right.
    """

    distance_km: np.ndarray
    counts: np.ndarray
    totals: np.ndarray
    line_km: np.ndarray
    line: np.ndarray

    @property
    def rates(self) -> np.ndarray:
        return self.counts / self.totals

    def intervals(self) -> np.ndarray:
        """The low ends, then the high ends, of the rates' 95% Jeffreys intervals."""
        misses = np.maximum(self.totals - self.counts, 0)
        return betaincinv(self.counts + 0.5, misses + 0.5, [[0.025], [0.975]])


def decays(model: PowerLaw, cells: Cells, hits: TermCounts, floor: Floor) -> list[Decay]:
    """For each center, the bands of the cells that it explains best. `hits` has the one term."""
    distances, level_km = model.distances_km(cells.vectors), model.min_distance_km
    best = model.rates(distances).argmax(axis=1) if len(model) > 1 else np.zeros(len(cells), int)
    found = []
    for center, alpha in enumerate(model.alpha):
        own, relative = best == center, distances[:, center] / level_km
        narrow = np.ceil(np.log10(relative) * _BANDS_PER_DECADE).astype(int)
        by_band = hits.regroup(np.where(own, narrow, -1)[hits.cells])
        ends = _ends_of_bands(by_band, floor)
        bands = np.searchsorted(ends, narrow[own])
        totals = np.bincount(bands, cells.totals[own])
        falloff = np.bincount(bands, cells.totals[own] * relative[own] ** -alpha)
        counts = np.bincount(np.searchsorted(ends, by_band.cells), by_band.counts, len(totals))
        shown = (totals > 0) & floor.allows(by_band.term_users[0])
        km = level_km * (falloff[shown] / totals[shown]) ** (-1 / alpha)
        nearest = km.min(initial=np.inf) if len(km) else level_km
        along = np.geomspace(nearest / 2, 1.3 * km.max(initial=5 * nearest), _LINE_POINTS)
        along = np.union1d(along, np.clip(level_km, along[0], along[-1]))
        line = model.rates(along[:, None])[:, center]
        found.append(Decay(km, counts[shown], totals[shown], along, line))
    return found


def _ends_of_bands(by_band: TermCounts, floor: Floor) -> list[int]:
    """The narrow bands that end wide ones. What is left over joins the last."""
    ends, start = [], 0
    for stop, band in enumerate(by_band.cells.tolist(), 1):
        if floor.allows(by_band.users_of(slice(start, stop))):
            ends.append(band)
            start = stop
    return ends if start == len(by_band.cells) else ends[:-1]
