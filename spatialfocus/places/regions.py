"""Ways to group an answer: by countries, states, counties, urbanity or the user's polygons."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
lazy import shapely
lazy from scipy.spatial import KDTree

from spatialfocus.places.atlas import outlines, tiles
from spatialfocus.places.own import read_polygons
from spatialfocus.places.people import towns
from spatialfocus.places.polygons import Polygons
from spatialfocus.places.shape_files import AreaSource
from spatialfocus.places.sphere import km_to_chord, to_vectors
from spatialfocus.places.tables import US_TERRITORIES, column
from spatialfocus.runtime.errors import InputError

BUILT_IN = {"countries": "country", "states": "state", "counties": "county"}
# The least number of people within URBAN_RADIUS_KM.
URBANITY = {"large city": 1_000_000, "city": 100_000, "town": 10_000, "rural": 0}
URBAN_RADIUS_KM = 15
_URBAN_STEP_DEGREES = 0.02
# The outlines are coarse, so a position this far out to sea still belongs to the nearest coast.
_OFFSHORE_DEGREES = 0.3
_COAST_STEP_DEGREES = 0.03


@dataclass(frozen=True)
class Regions:
    """`assign(lat, lon)` gives the index of each position's region, or -1.

    `keys` are those of the built-in areas that the regions are.
    """

    names: list[str]
    outlines: np.ndarray | None
    assign: Callable[[ArrayLike, ArrayLike], np.ndarray]
    keys: list[str] | None = None


def regions(spec: AreaSource) -> Regions:
    """The "countries", "states", US "counties", classes of "urbanity", or polygons of a file.

    >>> states = regions("states")
    >>> [states.names[index] for index in states.assign([30.27, 48.14], [-97.74, 11.58])]
    ['Texas, US', 'Bavaria, DE']
    """
    if isinstance(spec, str) and spec.lower() == "urbanity":
        return Regions(list(URBANITY), None, _urbanity)
    if isinstance(spec, str) and (kind := BUILT_IN.get(spec.lower())):
        polygons = outlines(spec.lower(), None)
        keys = [f"{kind}:{code}" for code in column(kind, "id").take(tiles(kind)).tolist()]
        return Regions(polygons.names, polygons.geometries, functools.partial(tile_of, kind), keys)
    if isinstance(spec, str) and not Path(spec).suffix and not Path(spec).exists():
        raise InputError(f"--regions takes {', '.join(BUILT_IN)}, urbanity or a file, not {spec!r}")
    polygons = read_polygons(spec)
    return Regions(polygons.names, polygons.geometries, polygons.assign)


def tile_of(kind: str, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """The position in `tiles(kind)` of the country, state or county of each position, or -1."""
    lat, lon = np.atleast_1d(np.asarray(lat, float), np.asarray(lon, float))
    if kind == "country":  # the states are drawn more finely
        return _country_of_states()[tile_of("state", lat, lon)]
    polygons = outlines("states" if kind == "state" else "counties", None)
    found = polygons.assign(lat, lon)
    left = np.flatnonzero((found < 0) & np.isfinite(lat + lon))
    if kind == "county":
        countries = np.append(column("state", "country").take(tiles("state")), "")
        left = left[countries[tile_of("state", lat[left], lon[left])] == "US"]
    if len(left):
        found[left] = _nearest_coast(polygons, lat[left], lon[left])
    return found


def country_codes(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """The two letters of each position's country, or "" at sea."""
    codes = column("country", "id").take(tiles("country")).tolist()
    return np.array([*codes, ""])[tile_of("country", lat, lon)]


def _nearest_coast(polygons: Polygons, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    west, south = np.divmod(np.unique(np.floor(lon + 180) * 1000 + np.floor(lat + 90)), 1000)
    reach = _OFFSHORE_DEGREES
    boxes = shapely.box(
        west - 180 - reach, south - 90 - reach, west - 179 + reach, south - 89 + reach
    )
    close = np.unique(shapely.STRtree(polygons.geometries).query(boxes)[1])
    coasts = shapely.segmentize(polygons.geometries[close], _COAST_STEP_DEGREES)
    corners, owners = shapely.get_coordinates(coasts, return_index=True)
    tree = KDTree(corners, balanced_tree=False, compact_nodes=False)
    _, nearest = tree.query(np.column_stack([lon, lat]), distance_upper_bound=reach)
    return np.append(close[owners], -1)[nearest]


@functools.cache
def _country_of_states() -> np.ndarray:
    """With -1 at the end, for no state."""
    index = {
        code: at for at, code in enumerate(column("country", "id").take(tiles("country")).tolist())
    }
    scopes = zip(
        *(column("state", name).take(tiles("state")).tolist() for name in ("country", "state")),
        strict=True,
    )
    codes = [
        state if country == "US" and state in US_TERRITORIES else country
        for country, state in scopes
    ]
    return np.array([*(index.get(code, -1) for code in codes), -1])


def _urbanity(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    positions = np.atleast_1d(np.asarray(lat, float) + 1j * np.asarray(lon, float))
    known = np.isfinite(positions)
    steps = np.round(positions[known] / _URBAN_STEP_DEGREES)
    codes, inverse = np.unique((steps.real + 1e4) * 1e5 + steps.imag + 5e4, return_inverse=True)
    north, east = np.divmod(codes, 1e5)
    places = to_vectors((north - 1e4) * _URBAN_STEP_DEGREES, (east - 5e4) * _URBAN_STEP_DEGREES)
    reach = float(km_to_chord(URBAN_RADIUS_KM))
    tree, counts = _towns()
    pairs = KDTree(places).sparse_distance_matrix(tree, reach, output_type="ndarray")
    people = np.bincount(pairs["i"], counts[pairs["j"]], len(places))
    found = np.full(len(positions), -1)
    found[known] = (people[:, None] < list(URBANITY.values())).sum(axis=1)[inverse]
    return found


@functools.cache
def _towns() -> tuple[KDTree, np.ndarray]:
    people = towns()
    return KDTree(to_vectors(people.lat, people.lon), balanced_tree=False), people.counts
