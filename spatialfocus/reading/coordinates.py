"""The columns that give a row's exact position, and the order and signs of their numbers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spatialfocus.reading import points
from spatialfocus.reading.columns import Columns, column_key, is_of_a_profile, listing, unit_of
from spatialfocus.reading.points import Position
from spatialfocus.reading.swaps import Swaps
from spatialfocus.reading.values import to_degrees
from spatialfocus.runtime.errors import InputError

_LIKE_A_POINT = re.compile(
    r"(?i).*(?:coord(?:inate)?s?|geom(?:etry)?|geo(?:tag)?|point|position|location)"
)
_MOST_SEARCHED = 200  # columns, for points under another heading


@dataclass
class Coordinates:
    """A row takes its position from the first of these that has one."""

    lat: str | None = None
    lon: str | None = None
    points: dict[str, bool] = field(default_factory=dict)  # is the longitude first?
    to_360: bool = False  # longitudes run from 0 to 360
    signs: tuple[int, int] = (1, 1)  # -1 where a column counts degrees south, or west
    is_order_sure: bool = False  # the user or the maker has told it

    @classmethod
    def find(cls, columns: Columns) -> Coordinates:
        found, order = cls(), columns.options.point_order
        named = columns.is_named("lat") or columns.is_named("lon")
        if named or not columns.is_named("point"):
            found._find_pair(columns)
        if not (named or columns.options.point_column):
            for first in ("lon,lat", "lat,lon"):
                found.points |= dict.fromkeys(columns.declared(first), first == "lon,lat")
        found.is_order_sure = bool(named or order or (found.points and not found.lat))
        try:
            if not named and (name := _point_column(columns, search=not found.columns)):
                found.points[name] = _is_longitude_first(columns, name)
                found.is_order_sure = bool(order)
        except InputError:
            if not found.columns:  # or else the points were only to fill gaps
                raise
        return found

    def _find_pair(self, columns: Columns) -> None:
        self.lat, self.lon = columns.find("lat"), columns.find("lon")
        if bool(self.lat) != bool(self.lon):
            lacking = "lon" if self.lat else "lat"
            raise columns.missing(f"{lacking} column", f"name it with --{lacking}-column")
        if self.lat and self.lon:
            self.signs = _sign(columns, self.lat, "south"), _sign(columns, self.lon, "west")
            self.to_360 = _run_to_360(*self.read(columns.first_rows([self.lat, self.lon])))

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.lat, self.lon, *self.points) if name]

    def read(self, raw: Mapping[str, pa.Array]) -> Position:
        found = []
        if self.lat and self.lon:
            lat, lon = to_degrees(raw[self.lat]), to_degrees(raw[self.lon])
            if self.signs != (1, 1):
                lat, lon = lat * self.signs[0], lon * self.signs[1]
            if self.to_360:
                lon = np.where((lon > 180) & (lon <= 360), np.round(lon - 360, 10), lon)
            found.append((lat, lon))
        for name, longitude_first in self.points.items():
            if not found or np.isnan(found[0][0]).any():
                first, second = points.read_points(raw[name])
                found.append((second, first) if longitude_first else (first, second))
        (lat, lon), *others = found
        for other in others:
            lat, lon = np.where(np.isnan(lat + lon), other, (lat, lon))
        return lat, lon

    def check(self, swaps: Swaps, source: str) -> None:
        """Refuse coordinates that make sense only the other way round."""
        if not swaps.are_evident:
            return
        longitude_first = all(self.points.values())
        as_read, other = ("lon,lat", "lat,lon") if longitude_first else ("lat,lon", "lon,lat")
        keep, swap = f"--point-order {as_read}", f"--point-order {other}"
        if self.lat:
            keep = f"--lat-column {self.lat} --lon-column {self.lon}"
            swap = f"--lat-column {self.lon} --lon-column {self.lat}"
        where = (
            "in Antarctica or out of range"
            if 2 * swaps.polar > swaps.mended
            else "at sea or in the wild"
        )
        raise InputError(
            f"latitude and longitude look swapped in {source}, as {swaps.mended / swaps.rows:.0%} "
            f"of the rows lie {where} but would be near towns: if all are swapped, pass {swap}; "
            f"if some are, mend those; if none is, pass {keep}"
        )


def _point_column(columns: Columns, *, search: bool) -> str | None:
    """The column of points, by its name and content; or with `search`, by its content."""
    name = columns.find("point")
    if columns.options.point_column or (name and _has_points(columns, name)):
        return name
    if not search:
        return None
    rows = columns.first_rows(columns.file.columns[:_MOST_SEARCHED]) if columns.file.columns else {}
    found = [
        name
        for name, values in rows.items()
        if not is_of_a_profile(name)
        and (
            _has_points(columns, name)
            if _LIKE_A_POINT.fullmatch(name)
            else points.are_geometries(values)
        )
    ]
    if len(found) > 1:
        raise InputError(
            f"{columns.source} has several columns of points ({listing(found)}): "
            "choose with --point-column"
        )
    return next(iter(found), None)


def _has_points(columns: Columns, name: str) -> bool:
    """Some people type coordinates where a place's name is asked for, but not most."""
    first, second = points.read_points(columns.sample(name)[:1000])
    return bool(4 * np.count_nonzero(np.isfinite(first + second)) > len(first))


def _is_longitude_first(columns: Columns, name: str) -> bool:
    key = column_key(name.rpartition(".")[2])
    if order := columns.options.point_order:
        return order == "lon,lat"
    if key.startswith(("lat", "lon", "lng")):
        return not key.startswith("lat")
    if points.implies_longitude_first(columns.sample(name)):
        return True
    for values in columns.scan(name):
        first, second = ((abs(part) > 90).any() for part in points.read_points(values))
        if first != second:
            return bool(first)
    raise InputError(
        f"the pairs in {name} of {columns.source} could be in either order: "
        "pass --point-order lat,lon or --point-order lon,lat"
    )


def _sign(columns: Columns, name: str, direction: str) -> int:
    """-1 for a column such as "Longitude (W)", unless its values have their own signs."""
    unit = re.sub(r"deg(?:rees?)?|[\W_º]", "", unit_of(name).casefold())
    if unit not in (direction, direction[0]):
        return 1
    return 1 if any((to_degrees(values) < 0).any() for values in columns.scan(name)) else -1


def _run_to_360(lat: np.ndarray, lon: np.ndarray) -> bool:
    """Whether longitudes above 180 are the file's habit, rather than slips or another unit."""
    strays = int(np.count_nonzero((lon < 0) | (lon > 360) | (abs(lat) > 90)))
    return bool(np.count_nonzero(lon > 180) > max(1, 0.02 * np.isfinite(lon).sum(), 50 * strays))
