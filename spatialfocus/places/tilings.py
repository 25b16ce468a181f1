"""H3 cells and geohashes."""

import re

import numpy as np
lazy import h3
lazy import shapely

from spatialfocus.places.areas import Area
from spatialfocus.places.gazetteer import Place
from spatialfocus.places.people import People, living_in
from spatialfocus.places.polygons import repaired
from spatialfocus.places.sphere import mean_position

_GEOHASH_DIGITS = "0123456789bcdefghjkmnpqrstuvwxyz"
_GEOHASH = re.compile(f"[{_GEOHASH_DIGITS}]{{1,12}}")
_BITS = str.maketrans({digit: f"{value:05b}" for value, digit in enumerate(_GEOHASH_DIGITS)})
_H3 = re.compile(r"(8[0-9a-f]{14})|([56][0-9]{17})")
# From these levels on, a cell is under about 7 km wide, and its people are put at its middle.
_ONE_POINT = {"geohash": 5, "h3": 6}
# From these on, it is under about 200 m wide, and no longer an area but a way to write a position.
_POSITION = {"geohash": 7, "h3": 10}
_MOST_POINTS = 16


def find(kind: str, text: str) -> list[Place]:
    if not (code := _code(kind, text.lower())):
        return []
    people = _people(kind, code)
    lat, lon = people.lat[0], people.lon[0]
    if len(people) > 1:
        lat, lon = mean_position(people.lat, people.lon, people.counts)
    return [Place(code, lat, lon, kind, round(people.counts.sum()), key=f"{kind}:{code}")]


def is_position(place: Place) -> bool:
    return place.kind in _POSITION and _level(place.kind, place.name) >= _POSITION[place.kind]


def area(kind: str, code: str) -> Area:
    return Area(f"{kind}:{code}", code, _outline(kind, code), _people(kind, code))


def _code(kind: str, text: str) -> str | None:
    if kind == "geohash":
        return text if _GEOHASH.fullmatch(text) else None
    if match := _H3.fullmatch(text):
        code = match[1] or f"{int(match[2]):x}"
        return code if h3.is_valid_cell(code) else None
    return None


def _level(kind: str, code: str) -> int:
    return len(code) if kind == "geohash" else int(code[1], 16)


def _people(kind: str, code: str) -> People:
    if _level(kind, code) < _ONE_POINT[kind]:
        return living_in(_outline(kind, code), _MOST_POINTS)
    if kind == "h3":
        return People.at(*h3.cell_to_latlng(code))
    west, south, east, north = _box(code)
    return People.at((south + north) / 2, (west + east) / 2)


def _outline(kind: str, code: str) -> shapely.Geometry:
    if kind == "geohash":
        return shapely.box(*_box(code))
    return repaired(shapely.polygons(np.array(h3.cell_to_boundary(code))[:, ::-1]))


def _box(geohash: str) -> tuple[float, float, float, float]:
    bits = geohash.translate(_BITS)
    across, up = bits[::2], bits[1::2]
    width, height = 360 / 2 ** len(across), 180 / 2 ** len(up)
    west, south = int(across, 2) * width - 180, int(up, 2) * height - 90
    return west, south, west + width, south + height
