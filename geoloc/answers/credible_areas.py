"""Credible areas: the ground around the likeliest sites, as polygons."""

from typing import Any

import numpy as np
lazy import shapely

from geoloc.answers.sites import Sites
from spatialfocus.places.sphere import KM_PER_DEGREE, wrap_longitude


def area_levels(
    sites: Sites, posterior: np.ndarray, lat: np.ndarray, lon: np.ndarray
) -> np.ndarray:
    """How much of each row of `posterior` it takes for the credible area to hold a position."""
    height, width = _half_sides(sites)
    levels = np.ones(len(posterior))
    for row, masses in enumerate(posterior):
        near = np.flatnonzero(np.abs(sites.lat - lat[row]) <= height)
        near = near[np.abs(wrap_longitude(sites.lon[near] - lon[row])) <= width[near]]
        if len(near):
            levels[row] = min(masses @ (masses > masses[near].max()), 1)
    return levels


def credible_area(sites: Sites, masses: np.ndarray, level: float) -> Any:
    """The squares around the likeliest sites that hold `level` of the mass, as one shape."""
    ranked = np.sort(masses)[::-1]
    last = min(
        int(np.searchsorted(np.cumsum(ranked, dtype=float), level, "right")), len(ranked) - 1
    )
    chosen = np.flatnonzero((masses >= ranked[last]) & (masses > 0))
    height, width = (side[chosen] for side in _half_sides(sites))
    lat, lon = sites.lat[chosen], sites.lon[chosen]
    south, north = np.maximum(lat - height, -90), np.minimum(lat + height, 90)
    squares = []
    for turn in (-360, 0, 360):  # a square over the date line is cut in two
        west, east = np.maximum(lon - width + turn, -180), np.minimum(lon + width + turn, 180)
        squares.append(shapely.box(*np.round([west, south, east, north], 4)[:, west < east]))
    return shapely.union_all(np.concatenate(squares))


def _half_sides(sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    height = sites.reach_km / KM_PER_DEGREE
    return height, np.minimum(height / np.cos(np.radians(sites.lat)), 180)
