"""Dividing counts among locations: named places, a circle, a column's values or polygons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatialfocus.counts.counts import Counts
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.view import View
from spatialfocus.places import locate, nearest_places, read_polygons
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath


@dataclass(frozen=True)
class Partition:
    """`locations` has a position in `names`, or -1, for each entry of `view.totals`: a *unit*."""

    view: View
    names: list[str]
    locations: np.ndarray

    def units(self, counts: TermCounts) -> np.ndarray:
        """The unit of each entry."""
        totals, cell_count = self.view.totals, len(self.view.cells)
        if len(totals.cells) == cell_count and not totals.layers.any():
            return counts.cells
        keys = totals.layers.astype(np.int64) * cell_count + totals.cells
        return np.searchsorted(keys, counts.layers.astype(np.int64) * cell_count + counts.cells)

    def sums(self, by_unit: np.ndarray) -> np.ndarray:
        return np.bincount(self.locations + 1, by_unit, len(self.names) + 1)[1:]


def by_place(counts: Counts, radius_km: float, most: int | None) -> Partition:
    """The busiest places. A cell goes with its well-known place, if within the radius of it."""
    cells = counts.by_cell.cells
    towns = nearest_places(cells.lat, cells.lon)
    names, places = np.unique(towns["label"].to_numpy(str), return_inverse=True)
    near = distance_km(cells.lat, cells.lon, towns["lat"], towns["lon"]) <= radius_km
    totals = np.bincount(places, cells.totals * near, len(names))
    busiest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)][: most or None]
    if not len(busiest):
        raise InputError(f"no rows lie within {radius_km:g} km of a town: give a larger --radius")
    rank = np.full(len(names), -1)
    rank[busiest] = np.arange(len(busiest))
    return Partition(counts.by_cell, names[busiest].tolist(), np.where(near, rank[places], -1))


def by_circle(counts: Counts, near: Sequence[str], radius_km: float) -> Partition:
    """A circle round each named place or "lat,lon". A cell in several goes with the nearest."""
    places, cells = [locate(name) for name in near], counts.by_cell.cells
    distances = np.array([distance_km(p.lat, p.lon, cells.lat, cells.lon) for p in places])
    for place, nearest in zip(places, distances.min(axis=1), strict=True):
        if nearest > radius_km:
            raise InputError(
                f"no rows lie within {radius_km:g} km of {place.name}: the nearest are "
                f"{nearest:,.0f} km away, so give a larger --radius"
            )
    locations = np.where(distances.min(axis=0) <= radius_km, distances.argmin(axis=0), -1)
    return Partition(counts.by_cell, [place.name for place in places], locations)


def by_column(counts: Counts, column: str) -> Partition:
    view = counts.by_segment(column)
    return Partition(view, counts.split_by(column).segment_values(), view.totals.layers)


def by_polygon(counts: Counts, path: StrPath) -> Partition:
    polygons, cells = read_polygons(path), counts.by_cell.cells
    locations = polygons.assign(cells.lat, cells.lon)
    if (locations < 0).all():
        raise InputError(f"no rows lie in the polygons of {path}: are they longitude first?")
    return Partition(counts.by_cell, list(polygons.names), locations)
