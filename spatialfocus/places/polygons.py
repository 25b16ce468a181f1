"""Parts of the map: countries, US states, a city's surroundings, and the user's own polygons."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import ArrayLike
lazy import shapely

from spatialfocus.places.gazetteer import DATA, Place, choose, dominant, find_regions, locate
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath

SURROUNDINGS_KM = 50.0
# The outlines are coarse, so a position this far out to sea still belongs to the nearest coast.
_OFFSHORE_DEGREES = 0.3
_NAME_PROPERTIES = ("name", "name_en", "region", "label", "title", "admin", "id")


@dataclass(frozen=True)
class Polygons:
    """Named shapely geometries, with longitude as x."""

    names: list[str]
    geometries: np.ndarray

    def assign(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        """The index of the first polygon that holds each position, its edge included, or -1."""
        lat, lon = np.atleast_1d(np.asarray(lat, float), np.asarray(lon, float))
        shapely.prepare(self.geometries)
        order = np.argsort(lon)
        x, y = lon[order], lat[order]
        found = np.full(len(x), -1)
        for index, (west, south, east, north) in enumerate(shapely.bounds(self.geometries)):
            start, stop = np.searchsorted(x, west), np.searchsorted(x, east, "right")
            band = y[start:stop]
            near = start + np.flatnonzero((band >= south) & (band <= north))
            near = near[found[order[near]] < 0]
            inside = shapely.intersects_xy(self.geometries[index], x[near], y[near])
            found[order[near[inside]]] = index
        return found


@dataclass(frozen=True)
class Area:
    """A part of the map. `contains(lat, lon)` gives a boolean array."""

    name: str
    contains: Callable[[ArrayLike, ArrayLike], np.ndarray]


def area(place: StrPath | tuple[float, float], radius_km: float = SURROUNDINGS_KM) -> Area:
    """The polygons of a GeoJSON file, a country, a US state, or `radius_km` around any other place.

    >>> area("Texas").contains([29.76, 42.36], [-95.37, -71.06]).tolist()
    [True, False]
    """
    if isinstance(place, tuple | list):
        return _surroundings(locate(place), radius_km)
    name = str(place)
    if not isinstance(place, str) or name.lower().endswith((".geojson", ".json")):
        return Area(name, functools.partial(_in_polygons, read_polygons(place)))
    regions = find_regions(name.split(","))
    outlined = [region for region in regions if region.kind == "country" or region.country == "US"]
    found = choose(name, outlined) if outlined else locate(name)
    if found.kind == "country" and found.name in outlines("countries").names:
        return Area(found.name, functools.partial(_in_outline, "countries", found.name))
    if found.kind == "state" and found.country == "US":
        state = found.name.removesuffix(", US")
        return Area(found.name, functools.partial(_in_outline, "states", state))
    if found.kind in ("state", "country") and found == dominant(regions):
        raise InputError(f"there is no outline of {found.name}: give its polygon as a GeoJSON file")
    return _surroundings(found, radius_km)


def any_of(places: Any) -> Area:
    """The `area` of one place, or of several together."""
    if not isinstance(places, tuple | list) or any(isinstance(one, Real) for one in places):
        return area(places)
    if not places:
        raise InputError("the list of areas is empty")
    areas = list(map(area, places))
    return Area(" or ".join(one.name for one in areas), functools.partial(_in_any, areas))


def _in_any(areas: list[Area], lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return np.any([one.contains(lat, lon) for one in areas], axis=0)


def _surroundings(place: Place, radius_km: float) -> Area:
    return Area(f"{radius_km:g} km around {place.name}", functools.partial(_near, place, radius_km))


@functools.cache
def outlines(kind: Literal["countries", "states"]) -> Polygons:
    """The world's countries (Natural Earth, 1:50m) or the US states (Census Bureau, 1:10m)."""
    with pq.ParquetFile(DATA / f"{kind}.parquet") as file:
        table = file.read()
    return Polygons(table["name"].to_pylist(), shapely.from_wkb(table["outline"].to_numpy()))


def read_polygons(path: StrPath) -> Polygons:
    """The polygons of a GeoJSON file, repaired, and cut at the date line.

    Each is named by its `name` property or the like, or else by its number. Features that share a
    name become one polygon.
    """
    try:
        document = json.loads(Path(path).read_bytes())
        features = document.get("features", [document])
        geometries = [feature.get("geometry", feature) for feature in features]
        shapes = [_polygon(geometry) for geometry in geometries]
        names = _feature_names(features)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error.with_flags}") from error
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not valid GeoJSON: {error}") from error
    parts: dict[str, list[Any]] = {}
    for name, shape in zip(names, shapes, strict=True):
        if not shape.is_empty:
            parts.setdefault(name, []).append(shape)
    if not parts:
        raise InputError(f"{path} holds no polygon: give a GeoJSON Polygon or MultiPolygon")
    return Polygons(list(parts), np.array([shapely.union_all(part) for part in parts.values()]))


def polygon_from_rings(rings: list[Any]) -> Any:
    """A valid shape between longitudes -180 and 180, from an outer ring and its holes."""
    shell, *holes = map(_ring_shape, rings)
    return shell.difference(shapely.union_all(holes)) if holes else shell


def _ring_shape(ring: Any) -> Any:
    lon, lat = np.array([position[:2] for position in ring], float).reshape(-1, 2).T
    if not (np.all(np.abs(lat) <= 90.001) and np.all(np.abs(lon) <= 540)):
        raise InputError(
            "its coordinates are not longitude, latitude in degrees: export it as WGS 84"
        )
    if len(lon) < 3:
        return shapely.Polygon()
    lon, lat = np.append(lon, lon[0]), np.append(lat, lat[0])
    # An edge takes the short way round, unless it spans the map from side to side.
    steps = np.diff(lon)
    crossings = np.where(np.abs(steps) == 360, 0, np.round(steps / 360))
    if crossings.any() and (crossings.sum() == 0 or np.abs(steps).max() > 270):
        lon[1:] -= 360 * np.cumsum(crossings)
    if lon[-1] != lon[0]:  # the ring goes round a pole
        lon, lat = np.append(lon, lon[[-1, 0]]), np.append(lat, [np.copysign(90, lat.mean())] * 2)
    shape = shapely.Polygon(np.column_stack([lon, lat]))
    shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    if lon.min() >= -180 and lon.max() <= 180:
        return shape
    world = shapely.box(-180, -90, 180, 90)
    copies = [shapely.transform(shape, functools.partial(np.add, [x, 0])) for x in (-360, 0, 360)]
    pieces = shapely.get_parts(shapely.intersection(copies, world))
    return shapely.union_all(pieces[shapely.area(pieces) > 0])


def _polygon(geometry: dict[str, Any] | None) -> Any:
    match geometry:
        case {"type": "Polygon", "coordinates": [_, *_] as rings}:
            return polygon_from_rings(rings)
        case {"type": "MultiPolygon", "coordinates": polygons}:
            return shapely.union_all([polygon_from_rings(rings) for rings in polygons if rings])
        case {"type": "GeometryCollection", "geometries": members}:
            return shapely.union_all(list(map(_polygon, members)))
    return shapely.Polygon()


def _feature_names(features: list[dict[str, Any]]) -> list[str]:
    properties = [
        {"id": feature.get("id")}
        | {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
        for feature in features
    ]
    keys = [*_NAME_PROPERTIES, *(key for row in properties[:1] for key in row if "name" in key)]
    for key in keys:
        if all(row.get(key) is not None for row in properties):
            return [str(row[key]) for row in properties]
    return [str(row.get("name") or number) for number, row in enumerate(properties, 1)]


def _near(place: Place, radius_km: float, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return np.atleast_1d(distance_km(place.lat, place.lon, lat, lon) <= radius_km)


def _in_polygons(polygons: Polygons, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    return polygons.assign(lat, lon) >= 0


def _in_outline(
    kind: Literal["countries", "states"], name: str, lat: ArrayLike, lon: ArrayLike
) -> np.ndarray:
    lat, lon = np.atleast_1d(np.asarray(lat, float), np.asarray(lon, float))
    polygons = outlines(kind)
    index = polygons.names.index(name)
    outline = polygons.geometries[index]
    surroundings = shapely.buffer(shapely.simplify(outline, 0.05), _OFFSHORE_DEGREES)
    shapely.prepare([outline, surroundings])
    inside = shapely.intersects_xy(outline, lon, lat)
    near = np.flatnonzero(~inside & shapely.intersects_xy(surroundings, lon, lat))
    near = near[polygons.assign(lat[near], lon[near]) < 0]
    if kind == "states":
        world = outlines("countries")
        country = world.assign(lat[near], lon[near])
        near = near[~np.isin(country, [world.names.index("Canada"), world.names.index("Mexico")])]
    tree = shapely.STRtree(polygons.geometries)
    inside[near] = tree.nearest(shapely.points(lon[near], lat[near])) == index
    return inside
