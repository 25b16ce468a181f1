"""The `place` column: a position in words, no finer than the data can show."""

import numpy as np
from numpy.typing import ArrayLike
lazy import shapely
lazy from scipy.spatial import KDTree

from spatialfocus.places.areas import Areas
from spatialfocus.places.atlas import tiles
from spatialfocus.places.gazetteer import areas_of_kind
from spatialfocus.places.names import label
from spatialfocus.places.nearest import landmarks, nearest_landmarks
from spatialfocus.places.polygons import Polygons
from spatialfocus.places.regions import country_codes, tile_of
from spatialfocus.places.sphere import KM_PER_DEGREE, distance_km, to_vectors
from spatialfocus.places.tables import FILES

FAR_KM = 50  # from its city, a position is said to be so far from it
_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


def place_names(lat: ArrayLike, lon: ArrayLike, areas: Areas | None = None) -> list[str | None]:
    """A name that ends in the country's code, or None where the position is missing.

    >>> place_names([42.37, 32.5], [-71.11, -75.9])
    ['Boston, MA, US', '270 km SE of Wilmington, NC, US']
    """
    lat, lon = np.atleast_1d(np.asarray(lat, float), np.asarray(lon, float))
    known = np.flatnonzero(np.isfinite(lat + lon))
    names = np.full(len(lat), None)
    if len(known) and areas is not None and is_coarse(areas):
        names[known] = _by_area(lat[known], lon[known], areas)
    elif len(known):
        names[known] = _by_city(lat[known], lon[known])
    return names.tolist()


def is_coarse(areas: Areas) -> bool:
    """Whether the areas are too large to say which city a position is in."""
    if areas.kind in (*FILES, "market"):
        return areas.kind != "zip"
    drawn = areas.outlines[shapely.is_geometry(areas.outlines)]
    return bool(len(drawn)) and np.sqrt(np.median(shapely.area(drawn))) * KM_PER_DEGREE > 2 * FAR_KM


def _by_city(lat: np.ndarray, lon: np.ndarray) -> list[str]:
    cities = landmarks().take(
        nearest_landmarks(to_vectors(lat, lon), countries=country_codes(lat, lon))
    )
    labels = map(label, *(cities[c].to_pylist() for c in ("name", "state", "country")), strict=True)
    from_lat, from_lon = cities["lat"].to_numpy(), cities["lon"].to_numpy()
    km, there = distance_km(from_lat, from_lon, lat, lon), to_vectors(lat, lon)
    north, east = (
        (axis * there).sum(axis=1)
        for axis in (to_vectors(from_lat + 90, from_lon), to_vectors(0, from_lon + 90))
    )
    points = np.round(np.arctan2(east, north) / (np.pi / 4)).astype(int)
    return [
        f"{round(far, -1):.0f} km {_COMPASS[point]} of {name}" if far > FAR_KM else name
        for name, far, point in zip(labels, km.tolist(), points.tolist(), strict=True)
    ]


def _by_area(lat: np.ndarray, lon: np.ndarray, areas: Areas) -> list[str]:
    held = Polygons(areas.names, areas.outlines).assign(lat, lon)
    points = KDTree(areas.vectors).query(to_vectors(lat, lon))[1]
    index = np.where(held < 0, np.searchsorted(areas.starts, points, "right") - 1, held)
    if areas.kind in ("h3", "geohash"):
        states = [areas_of_kind("state")[row].name for row in tiles("state")]
        found = zip(tile_of("state", lat, lon), _by_city(lat, lon), strict=True)
        return [states[state] if state >= 0 else far for state, far in found]
    if areas.kind == "country":
        return [f"{areas.names[at]}, {areas.keys[at][-2:]}" for at in index]
    if areas.kind == "own":
        cities = _by_city(*areas.middles)
        return [f"{areas.names[at]}, {cities[at][-2:]}" for at in index]
    names = [areas.names[at] for at in index]
    if areas.kind != "market" and len(outside := np.flatnonzero(held < 0)):
        # The data may lack the very state that holds the position.
        for at, tile in zip(outside, tile_of(areas.kind, lat[outside], lon[outside]), strict=True):
            place = areas_of_kind(areas.kind)[tiles(areas.kind)[tile]]
            if tile >= 0 and names[at].endswith(place.country):
                names[at] = place.name
    return names
