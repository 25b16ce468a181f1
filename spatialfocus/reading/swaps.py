"""Noticing latitudes and longitudes that have changed places, in all of an input or a part."""

import functools
from dataclasses import dataclass, field

import numpy as np

lazy from spatialfocus.places.gazetteer import read_cities

_ROWS_JUDGED = 1000  # of each batch
_MANY_POSITIONS = 10  # fewer may be placeholders, or one odd sender
_LEAST_SHARE = 0.01


@dataclass
class Swaps:
    """The rows with coordinates, those far from any town, and those of them that a swap mends."""

    rows: float = 0
    remote: float = 0
    mended: float = 0
    polar: float = 0  # of those: in Antarctica, or beyond a pole
    positions: set[complex] = field(default_factory=set)  # some of the mended ones

    @classmethod
    def among(cls, lat: np.ndarray, lon: np.ndarray) -> Swaps:
        known = np.flatnonzero(np.isfinite(lat))
        step = len(known) // _ROWS_JUDGED + 1
        known = known[::step]
        known = known[np.isfinite(lon[known]) & (lat[known] != 0) & (lon[known] != 0)]
        lat, lon = lat[known], lon[known]
        remote = ~_is_near_a_town(lat, lon)
        mended = remote & _is_near_a_town(lon, lat)
        polar = mended & ((lat < -60) | (lat > 90))
        positions = set(np.unique((lat + 1j * lon)[mended])[:_MANY_POSITIONS].tolist())
        rows, *sums = (
            step * int(part) for part in (len(lat), remote.sum(), mended.sum(), polar.sum())
        )
        return cls(rows, sums[0], sums[1], sums[2], positions)

    def add(self, other: Swaps) -> None:
        self.rows += other.rows
        self.remote += other.remote
        self.mended += other.mended
        self.polar += other.polar
        if len(self.positions) < _MANY_POSITIONS:
            self.positions |= other.positions

    @property
    def are_evident(self) -> bool:
        """Ships and pranks are far from towns too, but a swap brings few of them near one."""
        widespread = (
            len(self.positions) >= _MANY_POSITIONS and self.mended >= _LEAST_SHARE * self.rows
        )
        return 3 * self.mended > 2 * self.remote and (
            widespread or self.polar > max(1, self.rows / 2)
        )


def _is_near_a_town(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    valid = (abs(lat) <= 90) & (abs(lon) <= 180)
    rows, columns = (np.where(valid, at, 0).astype(int) for at in (lat + 90, lon + 180))
    return valid & _settled_degrees()[rows, columns]


@functools.cache
def _settled_degrees() -> np.ndarray:
    """The squares of a degree that have a town, or lie next to one that has."""
    towns, settled = read_cities(0, []), np.zeros((181, 361), bool)
    settled[
        (towns["lat"].to_numpy() + 90).astype(int), (towns["lon"].to_numpy() + 180).astype(int)
    ] = True
    for axis in (0, 1):
        settled = settled | np.roll(settled, 1, axis) | np.roll(settled, -1, axis)
    return settled
