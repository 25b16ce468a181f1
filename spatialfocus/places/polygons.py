"""Named polygons, and which of them holds a position."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import shapely

from spatialfocus.runtime.errors import InputError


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
        west, south, east, north = shapely.bounds(self.geometries).T
        starts, stops = np.searchsorted(x, west), np.searchsorted(x, east, "right")
        for index in np.flatnonzero(stops > starts):
            band = y[starts[index] : stops[index]]
            near = starts[index] + np.flatnonzero((band >= south[index]) & (band <= north[index]))
            if not len(near := near[found[order[near]] < 0]):
                continue
            inside = shapely.intersects_xy(self.geometries[index], x[near], y[near])
            found[order[near[inside]]] = index
        return found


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


def repaired(geometry: Any) -> Any:
    """The polygons of any shapely geometry, valid, and cut at the date line."""
    if geometry is None or geometry.is_empty or shapely.get_dimensions(geometry) < 2:
        return shapely.Polygon()
    west, south, east, north = geometry.bounds
    in_range = max(-west, east) <= 180 and max(-south, north) <= 90 and east - west < 180
    if in_range and geometry.geom_type.endswith("Polygon") and geometry.is_valid:
        return shapely.force_2d(geometry)
    if geometry.geom_type == "Polygon":
        return polygon_from_rings([ring.coords for ring in shapely.get_rings(geometry)])
    return shapely.union_all(list(map(repaired, geometry.geoms)))
