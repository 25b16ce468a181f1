"""The land that maps are drawn on."""

import functools
from pathlib import Path
from typing import Any

import shapely

from spatialfocus.places import outlines, read_polygons

# From Natural Earth (public domain), by scripts/build_lakes.py.
LAKES = Path(__file__).with_name("lakes.geojson")


@functools.cache
def land_by_country(with_states: bool) -> dict[str, list[Any]]:
    """Each country's shapes, without the large lakes."""
    countries, (lakes,) = outlines("countries"), read_polygons(LAKES).geometries
    shapely.prepare(lakes)
    land = {
        name: [shape.difference(lakes) if lakes.intersects(shape) else shape]
        for name, shape in zip(countries.names, countries.geometries, strict=True)
    }
    return land | {"United States": list(outlines("states").geometries)} if with_states else land
