"""Place names and outlines, offline."""

lazy from spatialfocus.places.atlas import outlines
lazy from spatialfocus.places.gazetteer import Place, cities, locate
lazy from spatialfocus.places.naming import place_names
lazy from spatialfocus.places.nearest import nearest_names, nearest_places
lazy from spatialfocus.places.own import read_polygons
lazy from spatialfocus.places.polygons import Polygons
lazy from spatialfocus.places.within import area

__all__ = [
    "Place",
    "Polygons",
    "area",
    "cities",
    "locate",
    "nearest_names",
    "nearest_places",
    "outlines",
    "place_names",
    "read_polygons",
]
