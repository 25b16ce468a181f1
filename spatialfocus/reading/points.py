"""Positions written as one value: WKT, WKB, GeoJSON, a pair of numbers or a bounding box."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import shapely

from spatialfocus.places.sphere import KM_PER_DEGREE, wrap_longitude
from spatialfocus.reading.values import floats, is_text, mostly_match, present, to_degrees, to_text

type Position = tuple[np.ndarray, np.ndarray]

_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_PAIR = rf"(?P<first>{_NUMBER})[\"']?\s*[,; ]\s*[\"']?(?P<second>{_NUMBER})"
_POINT = (
    r"(?is)^\s*(?:(?:SRID=4326;)?\s*POINT\s*Z?M?\s*\(|\{.*coordinates[\"']\s*:\s*\[|[\[(])?"
    rf"\s*[\"']?{_PAIR}(?:[\"']?[, ]\s*{_NUMBER})?[\"']?\s*(?:[\])]|\].*\}})?\s*$"
)
_LONGITUDE_FIRST = r"(?i)^\s*(?:SRID|POINT|[\[{])"
_GEOMETRY = r"""(?i)^(?:(?:SRID=4326;)?POINT\s*Z?M?\s*\(|\{.*["']Point["'])"""
_HEX_WKB = r"^0[01][0-9A-Fa-f]{40,}$"


def read_points(values: pa.Array) -> Position:
    """The two numbers of each point in the order written; NaN for anything else.

    >>> np.column_stack(read_points(pa.array(["POINT (-71 42)", '["-71.5", "42"]']))).tolist()
    [[-71.0, 42.0], [-71.5, 42.0]]
    """
    if pa.types.is_struct(values.type):
        x, y, *_ = values.flatten()
        return floats(x), floats(y)
    if _is_wkb(values):
        shapes = shapely.from_wkb(values.to_numpy(zero_copy_only=False), on_invalid="ignore")
        shapes[shapely.is_empty(shapes)] = None
        return shapely.get_x(shapes), shapely.get_y(shapes)
    first, second = pc.extract_regex(to_text(values), _POINT).flatten()
    return to_degrees(first), to_degrees(second)


def are_geometries(sample: pa.Array) -> bool:
    """Whether text is WKT or GeoJSON points, which can be nothing else whatever their heading."""
    return is_text(sample) and mostly_match(present(sample).drop_null(), _GEOMETRY)


def implies_longitude_first(sample: pa.Array) -> bool:
    """Whether the points are in one of the standard forms, which all put longitude first."""
    if pa.types.is_nested(sample.type) or _is_wkb(sample):
        return True
    return bool(pc.match_substring_regex(to_text(sample), _LONGITUDE_FIRST).true_count)


def read_boxes(values: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Latitude and longitude of the middle of each box, and half its diagonal in km.

    A box is west, south, east and north, or a ring of corners.
    """
    numbers = [f"(?P<n{index}>{_NUMBER})" for index in range(6)]
    pattern = r"[^-\d]+".join(numbers[:4]) + r"(?:[^-\d]+{}[^-\d]+{})?".format(*numbers[4:])
    west, south, *others = map(to_degrees, pc.extract_regex(to_text(values), pattern).flatten())
    east, north = np.where(np.isnan(others[2]), others[:2], others[2:])
    east, lat = wrap_longitude(east, west), (south + north) / 2
    diagonal = np.hypot(north - south, (east - west) * np.cos(np.radians(lat)))
    return lat, wrap_longitude((west + east) / 2), diagonal * KM_PER_DEGREE / 2


def _is_wkb(values: pa.Array) -> bool:
    if pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type):
        return True
    return bool(pc.match_substring_regex(to_text(values.drop_null()[:50]), _HEX_WKB).true_count)
