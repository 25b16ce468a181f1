"""The part of the map that `--within` names."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import shapely

from spatialfocus.places.atlas import outline_of, tiles
from spatialfocus.places.gazetteer import Place, choose, find_regions, locate
from spatialfocus.places.own import read_polygons
from spatialfocus.places.polygons import Polygons
from spatialfocus.places.regions import tile_of
from spatialfocus.places.shape_files import SUFFIXES
from spatialfocus.places.sphere import distance_km
from spatialfocus.places.tables import column
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath

SURROUNDINGS_KM = 50.0


@dataclass(frozen=True)
class Extent:
    """A part of the map. `contains(lat, lon)` gives a boolean array."""

    name: str
    contains: Callable[[ArrayLike, ArrayLike], np.ndarray]


def area(place: StrPath | tuple[float, float], radius_km: float = SURROUNDINGS_KM) -> Extent:
    """The polygons of a file, a country, state or county, or `radius_km` around any other place.

    >>> area("Texas").contains([29.76, 42.36], [-95.37, -71.06]).tolist()
    [True, False]
    """
    if isinstance(place, tuple | list):
        return _surroundings(locate(place), radius_km)
    name = str(place)
    if not isinstance(place, str) or name.lower().endswith(SUFFIXES):
        return Extent(name, functools.partial(_in_polygons, read_polygons(place)))
    # New York and Washington are the states here, but São Paulo and Berlin the cities.
    regions = find_regions(name.split(","))
    first = [region for region in regions if region.kind == "country" or region.country == "US"]
    found = choose(name, first) if first else locate(name)
    if found.key is None:
        return _surroundings(found, radius_km)
    kind, _, code = found.key.partition(":")
    codes = column(kind, "id").take(tiles(kind)).tolist()
    if code in codes:
        return Extent(found.name, functools.partial(_in_tile, kind, codes.index(code)))
    outline = outline_of(found.key)
    if outline is None:
        raise InputError(f"there is no outline of {found.name}: give its polygon as a GeoJSON file")
    coastal = np.array([shapely.buffer(outline, 0.02)])
    return Extent(found.name, functools.partial(_in_polygons, Polygons([found.name], coastal)))


def any_of(places: Any) -> Extent:
    """The `area` of one place, or of several together."""
    if not isinstance(places, tuple | list) or any(isinstance(one, Real) for one in places):
        return area(places)
    if not places:
        raise InputError("the list of areas is empty")
    extents = list(map(area, places))
    return Extent(" or ".join(one.name for one in extents), functools.partial(_in_any, extents))


def _in_any(extents: list[Extent], lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return np.any([one.contains(lat, lon) for one in extents], axis=0)


def _surroundings(place: Place, radius_km: float) -> Extent:
    return Extent(
        f"{radius_km:g} km around {place.name}", functools.partial(_near, place, radius_km)
    )


def _near(place: Place, radius_km: float, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return np.atleast_1d(distance_km(place.lat, place.lon, lat, lon) <= radius_km)


def _in_polygons(polygons: Polygons, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return polygons.assign(lat, lon) >= 0


def _in_tile(kind: str, index: int, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return tile_of(kind, lat, lon) == index
