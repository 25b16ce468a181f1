"""Where each row is: which columns say so, and what they say."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from spatialfocus.reading import points, report
from spatialfocus.reading.addresses import CLIENT
from spatialfocus.reading.columns import Columns, column_key, unit_of
from spatialfocus.reading.geoip import PRECISE_RADIUS_KM, Locator
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.points import Position
from spatialfocus.reading.values import present, to_degrees
from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.places.gazetteer import find_states
lazy from spatialfocus.reading.place_names import NameLocator

# Null Island, and where MaxMind, Google and the USGS put "somewhere in the US".
_PLACEHOLDERS = ((0, 0), (37.751, -97.822), (37.09024, -95.712891), (39.8283, -98.5795))
_TWEET_POINTS = {"coordinates.coordinates": True, "geo.coordinates.coordinates": True}
_TWEET_POINTS |= {"geo.coordinates": False}
_TWEET_BOX = "place.bounding_box.coordinates"
_LEVELS = ("city", "state", "country")
# Some country has a state of each such name.
_COMPASS = re.compile(r"(?i)(?:(?:north|south|east|west)(?:ern)?|central|cent(?:er|re)|region|\W)+")


class Locators:
    """The look-ups that all files of one input share."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.addresses = Locator(options.geoip) if options.geoip else None

    @cached_property
    def names(self) -> NameLocator:
        return NameLocator(self.options.keep_imprecise)


@dataclass
class PositionColumns:
    """The columns that give a position. A row takes it from the first that has one."""

    lat: str | None = None
    lon: str | None = None
    points: dict[str, bool] = field(default_factory=dict)  # is the longitude first?
    box: str | None = None
    ip: str | None = None
    names: dict[str, str] = field(default_factory=dict)
    known_city: str | None = None  # empty where the coordinates are only a country's
    tweets: bool = False
    to_360: bool = False  # longitudes run from 0 to 360
    signs: tuple[int, int] = (1, 1)  # -1 where a column counts degrees south, or west

    @classmethod
    def find(cls, columns: Columns) -> PositionColumns:
        options = columns.options
        found = cls(ip=CLIENT if options.geoip and columns.addresses() else None)
        asked = {role for role in ("lat", "lon", "point", "ip", *_LEVELS) if columns.is_named(role)}
        by_name, by_address = asked & set(_LEVELS), options.geoip and "ip" in asked
        if asked & {"lat", "lon"} or not ("point" in asked or by_name or by_address):
            found.lat, found.lon = columns.find("lat"), columns.find("lon")
            if bool(found.lat) != bool(found.lon):
                lacking = "lon" if found.lat else "lat"
                raise columns.missing(f"{lacking} column", f"name it with --{lacking}-column")
        if found.lat:
            assert found.lon
            found.signs = _sign(columns, found.lat, "south"), _sign(columns, found.lon, "west")
            found.known_city = columns.named("ClientCity")
            found.to_360 = _run_to_360(
                *found._coordinates(columns.first_rows([found.lat, found.lon]).__getitem__)
            )
        elif "point" in asked or not (by_name or by_address):
            found._find_points(columns)
        if not (found.lat or found.points or found.box) and (by_name or not found.ip):
            found.names |= {level: name for level in _LEVELS if (name := columns.find(level))}
            found.ip = None
            if "state" not in asked and _is_other_region(columns, found.names.get("state", "")):
                del found.names["state"]
            if not (by_name or "city" in found.names) and columns.addresses():
                found.names = {}  # the addresses would tell much more than a country does
        if not found.columns():
            if addresses := columns.addresses():
                raise InputError(
                    f"{columns.source} has IP addresses in {addresses[0]} but no coordinates: "
                    "pass a city database such as GeoLite2 City with --geoip DATABASE.mmdb"
                )
            advice = "name them with --lat-column and --lon-column, or use --city-column"
            raise columns.missing("lat and lon columns", advice)
        if not (asked & {"lat", "lon"} or options.point_order):
            found._check_order(columns)
        return found

    def _find_points(self, columns: Columns) -> None:
        if columns.are_tweets and not columns.is_named("point"):
            self.tweets = True
            self.points = {name: first for name, first in _TWEET_POINTS.items() if name in columns}
            self.box = _TWEET_BOX if _TWEET_BOX in columns else None
        if self.points or self.box or not (name := columns.find("point")):
            return
        sample = columns.sample(name)
        first, second = points.read_points(sample)
        if np.isnan(first).all() and not columns.is_named("point"):
            if column_key(name) == "location" and present(sample).drop_null():
                self.names = {"city": name}
            if present(sample).drop_null() or columns.find("city"):
                return
        key = column_key(name.rpartition(".")[2])
        if order := columns.options.point_order:
            self.points[name] = order == "lon,lat"
        elif key.startswith(("lat", "lon", "lng")):
            self.points[name] = not key.startswith("lat")
        elif points.implies_longitude_first(sample):
            self.points[name] = True
        elif (abs(first) > 90).any() != (abs(second) > 90).any():
            self.points[name] = bool((abs(first) > 90).any())
        else:
            raise InputError(
                f"the pairs in {name} of {columns.source} could be in either order: "
                "pass --point-order lat,lon or --point-order lon,lat"
            )

    def _check_order(self, columns: Columns) -> None:
        """Refuse coordinates that make sense only the other way round."""
        if self.tweets or not (self.lat or self.points):
            return
        lat, lon = self._coordinates(
            columns.first_rows([n for n in self.columns() if n != CLIENT]).__getitem__
        )
        fits_swapped = (abs(lon) <= 85) & (abs(lat) <= 180)
        rows = np.count_nonzero(np.isfinite(lat + lon) & (lat != 0))
        impossible = np.count_nonzero(fits_swapped & (abs(lat) > 90))
        antarctic = np.count_nonzero(fits_swapped & (lat < -60) & (lon > -56))
        if fits_swapped.sum() < rows * 0.99 or np.sum(lon < -60) >= impossible + antarctic:
            return
        if impossible > max(1, rows * 0.15) or impossible + antarctic > rows * 0.9:
            advice = f"pass --lat-column {self.lon} --lon-column {self.lat}"
            if not self.lat:
                advice = (
                    f"pass --point-order {'lat,lon' if all(self.points.values()) else 'lon,lat'}"
                )
            evidence = "are out of range" if impossible else "lie in Antarctica"
            raise InputError(
                f"latitude and longitude look swapped in {columns.source}, as latitudes "
                f"{evidence}: {advice} (or name them as they are, if they are right)"
            )

    def columns(self) -> list[str]:
        names = [self.lat, self.lon, *self.points, self.box, self.ip, *self.names.values()]
        return [name for name in (*names, self.known_city) if name]

    def read(
        self, raw: Mapping[str, pa.Array], row_filter: report.RowFilter, locators: Locators
    ) -> Position:
        """The positions, with the rows that have no good one dropped from the row_filter."""
        if self.names:
            named = {level: raw[name] for level, name in self.names.items()}
            lat, lon = locators.names.locate(named, row_filter)
            row_filter.drop(np.isnan(lat), report.NO_POSITION)
            return lat, lon
        if self.lat or self.points:
            lat, lon = self._coordinates(raw.__getitem__)
        else:
            lat = lon = np.full(len(row_filter.alive), np.nan)
        coarse = np.zeros(len(lat), bool)
        if self.known_city:
            coarse = np.isfinite(lat) & present(raw[self.known_city]).is_null().to_numpy(False)
        if self.box:
            *middle, radius_km = points.read_boxes(raw[self.box])
            coarse |= np.isnan(lat) & (radius_km > PRECISE_RADIUS_KM)
            lat, lon = np.where(np.isnan(lat), middle, (lat, lon))
        if self.ip and locators.addresses:
            rows = np.flatnonzero(
                row_filter.alive & (np.isnan(lat + lon) | ((lat == 0) & (lon == 0)))
            )
            lat, lon = lat.copy(), lon.copy()
            lat[rows], lon[rows], coarse[rows] = locators.addresses.locate(raw[self.ip].take(rows))
        if not locators.options.keep_imprecise:
            row_filter.drop(coarse, report.IMPRECISE)
            for place_lat, place_lon in _PLACEHOLDERS:
                if (suspects := lon == place_lon).any():
                    row_filter.drop(suspects & (lat == place_lat), report.PLACEHOLDER)
        if not (valid := (abs(lat) <= 90) & (abs(lon) <= 180)).all():
            missing = report.NOT_GEOTAGGED if self.tweets else report.NO_POSITION
            row_filter.drop(np.isnan(lat + lon), report.UNKNOWN_ADDRESS if self.ip else missing)
            row_filter.drop(~valid, report.OUT_OF_RANGE)
        return lat, lon

    def _coordinates(self, column: Callable[[str], pa.Array]) -> Position:
        if self.lat and self.lon:
            lat, lon = to_degrees(column(self.lat)), to_degrees(column(self.lon))
            if self.signs != (1, 1):
                lat, lon = lat * self.signs[0], lon * self.signs[1]
            if self.to_360:
                lon = np.where((lon > 180) & (lon <= 360), np.round(lon - 360, 10), lon)
            return lat, lon
        pairs = [
            points.read_points(column(name))[:: -1 if longitude_first else 1]
            for name, longitude_first in self.points.items()
        ]
        lat, lon = pairs[0]
        for pair in pairs[1:]:
            lat, lon = np.where(np.isnan(lat), pair, (lat, lon))
        return lat, lon


def _sign(columns: Columns, name: str, direction: str) -> int:
    """-1 for a column such as "Longitude (W)", unless its values have their own signs."""
    unit = re.sub(r"deg(?:rees?)?|[\W_º]", "", unit_of(name).casefold())
    if unit not in (direction, direction[0]):
        return 1
    return 1 if (to_degrees(columns.sample(name)) < 0).any() else -1


def _run_to_360(lat: np.ndarray, lon: np.ndarray) -> bool:
    """Whether longitudes above 180 are the file's habit, rather than slips or another unit."""
    strays = int(np.count_nonzero((lon < 0) | (lon > 360) | (abs(lat) > 90)))
    return bool(np.count_nonzero(lon > 180) > max(1, 0.02 * len(lon), 50 * strays))


def _is_other_region(columns: Columns, name: str) -> bool:
    """Whether a column called region holds no states, as with sales territories."""
    if column_key(name.rpartition(".")[2]) != "region":
        return False
    values = present(columns.sample(name)).drop_null().unique().tolist()
    states = (find_states(value) for value in values if not _COMPASS.fullmatch(value))
    return bool(values) and not any(states)
