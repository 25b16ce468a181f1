"""Shapes for GeoJSON, which must be cut where they cross the date line."""

from typing import Any

import numpy as np
lazy import shapely
lazy from shapely.affinity import translate


def within_date_line(shape: Any) -> Any:
    """A shape whose longitudes run past 180 or -180, cut there and moved back into range."""
    west, _, east, _ = shape.bounds
    if shape.is_empty or (west >= -180 and east <= 180):
        return shape
    parts = []
    for turn in range(int((west + 180) // 360), int((east + 180) // 360) + 1):
        inside = shapely.clip_by_rect(translate(shape, -360 * turn), -180, -91, 180, 91)
        parts += list(shapely.get_parts(inside))
    return shapely.multipolygons(parts) if shape.area else shapely.multilinestrings(parts)


def line_through(lat: np.ndarray, lon: np.ndarray) -> Any:
    return within_date_line(shapely.linestrings(np.unwrap(lon, period=360), lat))
