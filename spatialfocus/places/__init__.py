"""Place names and outlines, offline."""

from spatialfocus.places.areas import Area, Polygons, area, outlines, read_polygons
from spatialfocus.places.gazetteer import Place, cities, locate
from spatialfocus.places.nearest import nearest_names, nearest_places

__all__ = [
    "Area",
    "Place",
    "Polygons",
    "area",
    "cities",
    "locate",
    "nearest_names",
    "nearest_places",
    "outlines",
    "read_polygons",
]
