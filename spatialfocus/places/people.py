"""Where people live, as weighted points."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import shapely

from spatialfocus.places.sphere import km_to_chord, to_vectors
from spatialfocus.places.tables import (
    US_TERRITORIES,
    WELL_KNOWN_POPULATION,
    column,
    degrees,
    read_cities,
)

_SAME_POINT = float(km_to_chord(0.05))
_OUTSIDE_TOWNS = 500  # the list of towns stops at 1,000 people


@dataclass(frozen=True)
class People:
    lat: np.ndarray
    lon: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.lat)

    def __getitem__(self, chosen: np.ndarray | slice) -> People:
        return People(self.lat[chosen], self.lon[chosen], self.counts[chosen])

    @classmethod
    def at(cls, lat: float, lon: float, count: float = 1.0) -> People:
        return cls(np.array([lat]), np.array([lon]), np.array([count]))

    @classmethod
    def join(cls, parts: list[People]) -> People:
        columns = ([getattr(part, name) for part in parts] for name in ("lat", "lon", "counts"))
        return cls(*(np.concatenate([np.empty(0), *arrays]) for arrays in columns))

    def gathered(self, most: int) -> People:
        """The same people at no more than `most` of the points.

        Each next point kept is the one whose people would have to move furthest in all, so a large
        city stays where it is.
        """
        if len(self) <= most:
            return self
        vectors = to_vectors(self.lat, self.lon)
        kept: list[int] = []
        nearest, apart = np.zeros(len(self), np.intp), np.full(len(self), 2.0)
        while len(kept) < most and apart[point := (self.counts * apart).argmax()] > _SAME_POINT:
            to_point = np.linalg.norm(vectors - vectors[point], axis=1)
            nearest[to_point < apart] = len(kept)
            np.minimum(apart, to_point, out=apart)
            kept.append(int(point))
        return People(self.lat[kept], self.lon[kept], np.bincount(nearest, self.counts))


def towns(without: tuple[str, ...] = ()) -> People:
    """The world's towns, but for the boroughs of cities, and for the countries `without`."""
    table = read_cities(1, ["country", "landmark"])
    apart = pc.or_(table["landmark"], pc.less(table["population"], WELL_KNOWN_POPULATION))
    table = table.filter(pc.and_not(apart, pc.is_in(table["country"], pa.array(without, "str"))))
    return People(*(table[name].to_numpy() for name in ("lat", "lon", "population")))


def living_in(outline: Any, most: int) -> People:
    """The towns in an outline, and a thin spread over it, which is all where it has no town."""
    west, south, east, north = outline.bounds
    people = _by_latitude()
    band = people[slice(*np.searchsorted(people.lat, [south, north]))]
    band = band[(band.lon >= west) & (band.lon <= east)]
    shapely.prepare(outline)
    held = band[shapely.intersects_xy(outline, band.lon, band.lat)]
    steps = (np.arange(3) + 0.5) / 3
    lon, lat = np.meshgrid(west + steps * (east - west), south + steps * (north - south))
    if (inside := shapely.intersects_xy(outline, lon, lat)).any():
        lon, lat = lon[inside], lat[inside]
    else:
        lon, lat = shapely.get_coordinates(outline.representative_point()).T
    # A town's point stands for its whole extent, which a small outline only samples.
    others = _OUTSIDE_TOWNS + held.counts.sum() / max(len(held), 1)
    return People.join([held, People(lat, lon, np.full(len(lat), others / len(lat)))]).gathered(
        most
    )


@functools.cache
def americans() -> People:
    """By ZIP code."""
    lat, lon = degrees(column("zip", "lat")), degrees(column("zip", "lon"))
    return People(lat, lon, column("zip", "population").to_numpy())


@functools.cache
def _by_latitude() -> People:
    everyone = People.join([towns(without=("US", *US_TERRITORIES)), americans()])
    return everyone[np.argsort(everyone.lat)]
