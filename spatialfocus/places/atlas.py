"""The built-in areas, by key."""

import functools
from collections.abc import Sequence

import numpy as np
lazy import shapely

from spatialfocus.places import markets, tilings, zips
from spatialfocus.places.areas import Area, Areas
from spatialfocus.places.people import People
from spatialfocus.places.polygons import Polygons
from spatialfocus.places.tables import column, degrees


def areas_of(keys: Sequence[str]) -> Areas:
    """The areas with keys such as "state:US-TX", "county:48453", "zip:02134" or "geohash:drt2".

    >>> areas_of(["state:DE-BY", "county:48453"]).names
    ['Bavaria, DE', 'Travis County, TX, US']
    """
    return Areas.of(list(map(area_of, keys)))


def area_of(key: str) -> Area:
    kind, _, code = key.partition(":")
    match kind:
        case "zip":
            return zips.area(code)
        case "market":
            return markets.area(code)
        case "h3" | "geohash":
            return tilings.area(kind, code)
    row = _rows(kind)[code]
    starts, people = _people(kind)
    return Area(
        key,
        column(kind, "name")[row].as_py(),
        outline_of(key),
        people[starts[row] : starts[row + 1]],
    )


@functools.cache
def outline_of(key: str) -> shapely.Geometry | None:
    """Of a country, state or county."""
    kind, _, code = key.partition(":")
    return shapely.from_wkb(column(kind, "outline")[_rows(kind)[code]].as_py())


@functools.cache
def outlines(kind: str, country: str | None = "US") -> Polygons:
    """The world's "countries", or the "states" or "counties" of a country, or with None of all."""
    table = {"countries": "country", "states": "state", "counties": "county"}[kind]
    rows = tiles(table)
    names = column(table, "name").take(rows).tolist()
    if country and table != "country":
        own = np.flatnonzero(column(table, "country").take(rows).to_numpy(False) == country)
        rows, names = rows[own], [names[at].removesuffix(f", {country}") for at in own]
    return Polygons(names, shapely.from_wkb(column(table, "outline").take(rows).to_numpy(False)))


@functools.cache
def tiles(kind: str) -> np.ndarray:
    """The rows of a table that cover their ground once."""
    return np.flatnonzero(
        column(kind, "tiles").to_numpy(False) & column(kind, "outline").is_valid().to_numpy(False)
    )


@functools.cache
def _rows(kind: str) -> dict[str, int]:
    return {code: row for row, code in enumerate(column(kind, "id").tolist())}


@functools.cache
def _people(kind: str) -> tuple[np.ndarray, People]:
    lat, lon, counts = (column(kind, f"point_{name}") for name in ("lat", "lon", "people"))
    people = People(
        degrees(lat.values), degrees(lon.values), counts.values.to_numpy().astype(float)
    )
    return lat.offsets.to_numpy(), people
