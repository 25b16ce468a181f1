"""Place names and outlines, offline."""

lazy from spatialfocus.places.gazetteer import Place, cities, locate
lazy from spatialfocus.places.nearest import nearest_names, nearest_places
lazy from spatialfocus.places.polygons import Area, Polygons, area, outlines, read_polygons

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
