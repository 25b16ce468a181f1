"""Where each row is. The most exact that a row has wins: a point, a box, its address, names."""

import contextlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spatialfocus.reading import points, report
from spatialfocus.reading.addresses import CLIENT, are_proxies, client_addresses
from spatialfocus.reading.columns import Columns, is_of_a_profile, listing
from spatialfocus.reading.coordinates import Coordinates
from spatialfocus.reading.geoip import PRECISE_RADIUS_KM, Locator
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.place_names import PlaceNames, name_columns
from spatialfocus.reading.swaps import Swaps
from spatialfocus.reading.values import present, to_text
from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.places.areas import Areas
lazy from spatialfocus.places.own import OwnAreas, read_areas

# Null Island, and where MaxMind, Google and the USGS put "somewhere in the US".
PLACEHOLDERS = ((0, 0), (37.751, -97.822), (37.09024, -95.712891), (39.8283, -98.5795))
PLACEHOLDER_DEGREES = 1e-4  # they are written with more digits or fewer
_STANDS_FOR_A_POINT = ("h3", "geohash", "zip", "city")


class Locators:
    """What one reading of an input looks up, on any thread."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.addresses = Locator(options.geoip) if options.geoip else None
        self._spare_names: dict[tuple[str, ...], PlaceNames | None] = {}
        self._lock = threading.Lock()

    def spare_names(self, columns: Columns, names: dict[str, str]) -> PlaceNames | None:
        """For the rows that lack coordinates, and so not learned until one does."""
        with self._lock:
            if (key := tuple(names.values())) not in self._spare_names:
                self._spare_names[key] = None
                with contextlib.suppress(InputError):
                    self._spare_names[key] = PlaceNames.learn(columns, names)
            return self._spare_names[key]


@dataclass
class Located:
    """The rows' positions, as they are filled in from one kind of column after another."""

    lat: np.ndarray
    lon: np.ndarray
    causes: dict[str, np.ndarray]  # why the rows still `open` are, the most telling first
    open: np.ndarray
    keep_imprecise: bool

    def fill(self, lat: np.ndarray, lon: np.ndarray, faults: Mapping[str, np.ndarray]) -> None:
        good = self.open & (abs(lat) <= 90) & (abs(lon) <= 180)
        if (outside := self.open & ~good & ~np.isnan(lat + lon)).any():
            faults = {**faults, report.OUT_OF_RANGE: outside}
        for cause, rows in faults.items():
            if not (self.keep_imprecise and cause in (report.IMPRECISE, report.PLACEHOLDER)):
                self.causes[cause] = self.causes.get(cause, False) | rows
                good &= ~rows
        if good.all():
            self.lat, self.lon = lat, lon
        else:
            self.lat, self.lon = np.where(good, lat, self.lat), np.where(good, lon, self.lon)
        self.open = self.open & ~good


@dataclass
class Positions:
    """The columns that give a position. With `names` there are no others, as in data by area."""

    coordinates: Coordinates
    box: str | None = None
    ip: str | None = None
    known_city: str | None = None  # empty where the coordinates are only a country's
    names: PlaceNames | None = None
    spare_names: Mapping[str, str] = frozendict()
    polygons: OwnAreas | None = None  # the user's, which rows with coordinates are put in

    @classmethod
    def find(cls, columns: Columns) -> Positions:
        options, found = columns.options, cls(Coordinates())
        by_point = any(map(columns.is_named, ("lat", "lon", "point")))
        by_name = not by_point and any(map(columns.is_named, ("area", "city", "state", "country")))
        by_address = not by_point and options.geoip and columns.is_named("ip")
        if not (by_name or by_address):
            found.coordinates = Coordinates.find(columns)
            found.box = None if by_point else columns.find("box")
            found.known_city = columns.find("known city") if found.coordinates.lat else None
        if options.geoip and not by_name and columns.addresses():
            found.ip = CLIENT
        exact = [name for name in found.columns() if name != CLIENT]
        if found.ip or not all(map(columns.is_blank, exact)):
            if not (by_point or by_address):
                found.spare_names = _spare_names(columns, exact)
            found._check_addresses(columns)
            found.polygons = None if options.areas is None else read_areas(options.areas)
            return found
        names = name_columns(columns)
        if exact and not names.keys() - {"place"}:
            return found
        if (addresses := columns.addresses()) and not (
            by_name or names.keys() - {"state", "country"}
        ):
            raise InputError(  # they would tell much more than a country does
                f"{columns.source} has IP addresses in {addresses[0]} but no coordinates: "
                "pass a city database such as GeoLite2 City with --geoip DATABASE.mmdb"
            )
        if not names:
            advice = "name them with --lat-column and --lon-column, or name an --area-column"
            profiles = [n for n in columns.names if is_of_a_profile(n) and "location" in n.lower()]
            advice += f" ({listing(profiles)} is a profile's, and used only if named)" * bool(
                profiles
            )
            raise columns.missing("lat and lon columns", advice)
        return cls(Coordinates(), names=PlaceNames.learn(columns, names))

    def _check_addresses(self, columns: Columns) -> None:
        if self.columns()[0] != CLIENT or columns.is_named("ip"):
            return
        names, agent = columns.addresses(), columns.find("agent")
        rows = columns.first_rows([*names, *filter(None, [agent])])
        browsers = len(to_text(rows[agent]).unique()) if agent else 0
        if are_proxies(client_addresses([rows[name] for name in names]), browsers):
            raise InputError(
                f"the addresses in {names[-1]} of {columns.source} are a proxy's: "
                f"log X-Forwarded-For too, or pass --ip-column {names[-1]} if they are right"
            )

    def columns(self) -> list[str]:
        named = self.names.columns if self.names else self.spare_names
        names = [*self.coordinates.columns, self.box, self.ip, *named.values(), self.known_city]
        return list(filter(None, names))

    @property
    def has_area(self) -> bool:
        return bool(self.polygons or (self.names and self.names.matcher.has_areas))

    def areas(self, keys: list[str]) -> Areas:
        if self.names:
            return self.names.matcher.areas(keys)
        assert self.polygons
        return Areas.of(list(map(self.polygons.area, keys)))

    def read(
        self,
        raw: Mapping[str, pa.Array],
        row_filter: report.RowFilter,
        locators: Locators,
        columns: Columns,
    ) -> dict[str, pa.Array | np.ndarray]:
        """`lat` and `lon`, and for names `people` and perhaps `area`. Drops the rows without."""
        nowhere = np.full(len(row_filter.alive), np.nan)
        located = Located(nowhere, nowhere, {}, row_filter.alive, locators.options.keep_imprecise)
        result: dict[str, pa.Array | np.ndarray] = {}
        if self.coordinates.columns:
            self._from_coordinates(raw, located, row_filter.report)
        if self.box and located.open.any():
            lat, lon, radius_km = points.read_boxes(raw[self.box])
            located.fill(lat, lon, {report.IMPRECISE: radius_km > PRECISE_RADIUS_KM})
        if self.ip and locators.addresses and len(rows := np.flatnonzero(located.open)):
            lat, lon, coarse = nowhere.copy(), nowhere.copy(), np.zeros(len(nowhere), bool)
            lat[rows], lon[rows], coarse[rows] = locators.addresses.locate(raw[self.ip].take(rows))
            faults = {report.IMPRECISE: coarse, report.PLACEHOLDER: _are_placeholders(lat, lon)}
            located.fill(lat, lon, faults | {report.UNKNOWN_ADDRESS: np.isnan(lat)})
        if self.names:
            named = self.names.locate(raw, located.open, row_filter)
            located.fill(named.lat, named.lon, named.causes)
            result = {"people": named.people} | ({"area": named.keys} if self.has_area else {})
        elif self.spare_names and located.open.any():
            spare = locators.spare_names(columns, dict(self.spare_names))
            if spare and spare.matcher.kind in _STANDS_FOR_A_POINT:
                named = spare.locate(raw, located.open, row_filter)
                located.fill(named.lat, named.lon, named.causes)
        if located.open.any():
            for cause, rows in located.causes.items():
                row_filter.drop(rows & located.open, cause)
            row_filter.drop(located.open, report.NOT_GEOTAGGED)
        result |= {"lat": located.lat, "lon": located.lon}
        if self.polygons:
            inside, rows = np.full(len(nowhere), -1), np.flatnonzero(row_filter.alive)
            inside[rows] = self.polygons.assign(located.lat[rows], located.lon[rows])
            row_filter.drop(inside < 0, report.OUTSIDE_AREAS)
            result["area"] = pa.array(self.polygons.areas.keys).take(np.maximum(inside, 0))
        return result

    def _from_coordinates(
        self, raw: Mapping[str, pa.Array], located: Located, account: report.Report
    ) -> None:
        lat, lon = self.coordinates.read(raw)
        if not self.coordinates.is_order_sure:
            account.swaps = Swaps.among(lat, lon)
        faults = {}
        if self.known_city:
            faults[report.IMPRECISE] = np.isfinite(lat) & _is_blank(raw[self.known_city])
        faults[report.PLACEHOLDER] = _are_placeholders(lat, lon)
        if len(rows := np.flatnonzero(np.isnan(lat + lon))):
            blank = [_is_blank(raw[name].take(rows)) for name in self.coordinates.columns]
            faults[report.NO_POSITION] = np.zeros(len(lat), bool)
            faults[report.NO_POSITION][rows] = ~np.all(blank, axis=0)
        located.fill(lat, lon, faults)


def _spare_names(columns: Columns, taken: list[str]) -> dict[str, str]:
    """Names for the rows without coordinates. Beside those, a user's place is a profile's."""
    with contextlib.suppress(InputError):
        if any(map(columns.find, _STANDS_FOR_A_POINT)):
            names = {
                role: name
                for role, name in name_columns(columns).items()
                if role != "place" and name not in taken and not name.lower().startswith("user.")
            }
            return names if names.keys() & set(_STANDS_FOR_A_POINT) else {}
    return {}


def _is_blank(values: pa.Array) -> np.ndarray:
    return present(values).is_null().to_numpy(zero_copy_only=False)


def _are_placeholders(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    found = np.zeros(len(lat), bool)
    for place_lat, place_lon in PLACEHOLDERS:
        rows = np.flatnonzero(
            (lat > place_lat - PLACEHOLDER_DEGREES) & (lat < place_lat + PLACEHOLDER_DEGREES)
        )
        found[rows] |= abs(lon[rows] - place_lon) < PLACEHOLDER_DEGREES
    return found
