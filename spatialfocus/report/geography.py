"""What the report's maps are drawn on, and its list of places."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
lazy from scipy.spatial import KDTree

from spatialfocus.maps.land import land_by_country
from spatialfocus.maps.pooling import Dots
from spatialfocus.maps.viewport import Viewport
from spatialfocus.places import cities
from spatialfocus.places.sphere import KM_PER_DEGREE, chord_to_km
from spatialfocus.report.compact import box, position, rounded, text

MAX_TOWNS = 2500
_STEPS_PER_DEGREE = 256
_TOLERANCE_DEGREES = 0.004


def describe_ground(dots: Dots, whole: Viewport) -> dict[str, Any]:
    cells, towns = dots.cells, cities(1000, districts=False)
    towns = towns[whole.contains(towns["lat"], towns["lon"])].head(MAX_TOWNS)
    gaps = KDTree(cells.vectors).query(cells.vectors, [2])[0] if len(dots) > 1 else [0]
    shapes = [shape for own in land_by_country(True).values() for shape in own]
    polygons = shapely.simplify(shapely.get_parts(shapes), _TOLERANCE_DEGREES)
    return {
        "frame": box(whole),
        "steps": _STEPS_PER_DEGREE,
        "land": [list(map(_steps, shapely.get_rings(polygon))) for polygon in polygons],
        "towns": [[t.name, *position(t.lat, t.lon, cells.cell_size)] for t in towns.itertuples()],
        "dots": [
            [*position(lat, lon, cells.cell_size), rounded(total)]
            for lat, lon, total in zip(cells.lat, cells.lon, cells.totals, strict=True)
        ],
        "spacing": rounded(float(np.median(chord_to_km(gaps))) / KM_PER_DEGREE),
    }


def _steps(ring: Any) -> list[int]:
    """Whole steps east and north, the first from 0, 0."""
    corners = np.rint(shapely.get_coordinates(ring) * _STEPS_PER_DEGREE).astype(int)
    return np.diff(corners, axis=0, prepend=0).ravel().tolist()


def describe_places(lists: pd.DataFrame, cell_size: float) -> list[dict[str, Any]]:
    """An entry for each location in a result of `distinctive`, busiest first."""
    places: dict[str, dict[str, Any]] = {}
    for row in lists.to_dict("records"):
        about = {
            "at": position(row["lat"], row["lon"], cell_size),
            "total": rounded(row["total"], 6),
        }
        place = places.setdefault(row["location"], {"name": row["location"], "terms": []} | about)
        numbers = [rounded(row["count"], 6), rounded(row["expected"], 2), rounded(row["lift"], 2)]
        place["terms"].append([text(row["term"]), *numbers])
    return list(places.values())
