"""From the names of cities, counties, states and countries to places."""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from spatialfocus.places.names import area_key, label, name_key
from spatialfocus.places.tables import (
    US_TERRITORIES,
    WELL_KNOWN_POPULATION,
    column,
    degrees,
    read_cities,
)
from spatialfocus.runtime.errors import InputError

DOMINANCE = 10  # a place this many times larger than its namesakes is the one that people mean
# The states of these go by their codes even among strangers, and where codes clash, in this order.
KNOWN_BY_CODE = ("US", "CA", "AU")

_COUNTY = re.compile(r"(?i)\b(?:county|parish)\b")
_POSITION = re.compile(r"\s*([-+]?\d+(?:\.\d*)?)\s*[, ]\s*([-+]?\d+(?:\.\d*)?)\s*")


@dataclass(frozen=True)
class Place:
    """A city, an area or a bare position. An area has a `key`, and lies where its people do."""

    name: str
    lat: float
    lon: float
    kind: str = "position"
    population: int = 0
    country: str = ""
    state: str = ""
    key: str | None = None

    @property
    def scope(self) -> tuple[str, str]:
        """Its country and state, with Puerto Rico and the like as states of the US."""
        return (
            ("US", self.country) if self.country in US_TERRITORIES else (self.country, self.state)
        )


def cities(min_population: int = WELL_KNOWN_POPULATION, *, districts: bool = True) -> pd.DataFrame:
    """The world's cities, largest first. The list is complete down to 1,000 people.

    Without `districts`, the boroughs and close suburbs of large cities are left out.
    """
    columns = ["name", "state", "country", "timezone", "landmark"]
    frame = read_cities(min_population, columns).to_pandas()
    if not districts:
        apart = frame["landmark"] | (frame["population"] < WELL_KNOWN_POPULATION)
        frame = frame[apart].reset_index(drop=True)
    frame["label"] = list(
        map(label, *(frame[c].tolist() for c in ("name", "state", "country")), strict=False)
    )
    frame["population"] = frame["population"].astype("int64")
    return frame[["name", "label", "lat", "lon", "population", "country", "timezone"]]


def locate(name: str | tuple[float, float]) -> Place:
    """The place called "Boston", "Portland, OR", "Lagos, Nigeria", "Texas" or "42.36,-71.06".

    A position may also be a pair (lat, lon).

    >>> locate("sao paulo").name
    'São Paulo, BR'
    """
    if not isinstance(name, str):
        return _position(name)
    if position := _POSITION.fullmatch(name):
        return _position(tuple(map(float, position.groups())))
    parts = name.split(",")
    regions = find_regions(parts)
    towns = find_cities([parts], WELL_KNOWN_POPULATION)[0] or find_cities([parts])[0]
    # São Paulo and New York mean the city rather than the state around it; Mexico is the country.
    if (town := dominant(towns)) and town.population >= 100_000:
        around = [region for region in regions if _lies_in(town, region)]
        if all(r.kind == "state" or r.population < 2 * town.population for r in around):
            regions = [region for region in regions if region not in around]
        else:
            towns, regions = [], [region for region in around if region.kind == "country"]
    if _COUNTY.search(parts[0]) and (counties := find_counties(name)):
        return choose(name, counties)
    return choose(name, [*towns, *regions] or find_counties(name))


def _position(pair: Sequence[Any]) -> Place:
    with contextlib.suppress(TypeError, ValueError):
        lat, lon = map(float, pair)
        if abs(lat) <= 90 and abs(lon) <= 180:
            return Place(f"{lat:g},{lon:g}", lat, lon)
    raise InputError(f"{pair} is not a position: write LAT,LON within ±90 and ±180")


def choose(name: str, candidates: Sequence[Place]) -> Place:
    """The one place that a name means, or an error that lists the candidates."""
    if place := dominant(candidates):
        return place
    if not candidates:
        raise InputError(f'no place is called "{name}": check the spelling, or write LAT,LON')
    largest = sorted(candidates, key=lambda place: -place.population)[:6]
    listed = "; ".join(map(_full_name, largest))
    raise InputError(f'"{name}" could be several places: write one of {listed}; or LAT,LON')


def dominant(candidates: Sequence[Place]) -> Place | None:
    """The candidate that dwarfs all others, if any. Namesakes next door count as one place."""
    if not candidates:
        return None
    first = max(candidates, key=lambda place: place.population)
    rivals = (p for p in candidates if abs(p.lat - first.lat) + abs(p.lon - first.lon) > 0.2)
    return first if all(p.population * DOMINANCE < first.population for p in rivals) else None


def find_cities(names: Sequence[Sequence[str]], min_population: int = 0) -> list[list[Place]]:
    """The candidates for each name, given as a city followed by its state, its country or both."""
    table, keys, owners = _city_index(min_population)
    wanted = [name_key(parts[0]) for parts in names]
    hits = pc.indices_nonzero(pc.is_in(keys, pa.array(wanted, pa.string())))
    rows = table.take(owners.take(hits)).to_pylist()
    by_name: dict[str, list[Place]] = defaultdict(list)
    by_other_name: dict[str, list[Place]] = defaultdict(list)
    for hit, key, row in zip(hits.tolist(), keys.take(hits).tolist(), rows, strict=True):
        (by_name if hit < len(table) else by_other_name)[key].append(_city(row))
    found = []
    for key, parts in zip(wanted, names, strict=True):
        exact = qualified(by_name[key], parts[1:])
        # Roma is Rome rather than Roma, Texas, but Frisco is not San Francisco.
        floor = DOMINANCE * max((place.population for place in exact), default=0)
        others = qualified(by_other_name[key], parts[1:])
        found.append(exact + [place for place in others if place.population > floor])
    return found


def find_regions(parts: Sequence[str]) -> list[Place]:
    """The states and countries that a name could mean, given any country after it."""
    if len(parts) > 1:
        return qualified(_regions_called(parts[0]), parts[1:])
    return [*find_states(parts[0]), *find_countries(parts[0])]


def find_states(name: str) -> list[Place]:
    """The states of this name, or the one that goes by this code where nothing else is said."""
    by_code = find_by_code("state", name) if name.strip().replace(".", "").isalpha() else []
    known = ([place for place in by_code if place.country == code] for code in KNOWN_BY_CODE)
    return next(filter(None, known), None) or find_by_name("state", name)


def find_countries(name: str) -> list[Place]:
    return find_by_name("country", name)


def find_counties(name: str) -> list[Place]:
    """The candidates for "Cook", "Cook County, IL" or "Cook IL"."""
    county, *qualifiers = name.split(",")
    found = qualified(find_by_name("county", county), qualifiers)
    county, _, state = name.strip().rpartition(" ")
    return found or qualified(find_by_name("county", county), [state])


def find_by_name(kind: str, name: str) -> list[Place]:
    """The areas with this name or ISO 3166-2 code, or else those called so in another language."""
    key = area_key(name)
    if re.fullmatch(r"[A-Za-z]{2}[-_.][A-Za-z0-9]{1,3}", name := name.strip()):
        rows = _index(kind, "codes").get(f"{name[:2]}-{name[3:]}".upper(), [])
        if rows:
            return [area_at(kind, row) for row in rows]
    rows = _index(kind, "keys").get(key) or _index(kind, "other_keys").get(key, [])
    return [area_at(kind, row) for row in rows]


def find_by_code(kind: str, code: str) -> list[Place]:
    """The areas with this FIPS code, or with this ISO 3166-2 code less its country."""
    rows = _short_codes(kind).get(code.strip().replace(".", "").upper().lstrip("0"), [])
    return [area_at(kind, row) for row in rows]


def fips_of(state: Place) -> str:
    """The two digits of a US state."""
    return column("state", "codes")[_index("state", "codes")[f"US-{state.state}"][0]][1].as_py()


def inside(places: Sequence[Place], regions: Sequence[Place]) -> list[Place]:
    """The places that lie in any of the states or countries."""
    return [place for place in places if any(_lies_in(place, region) for region in regions)]


def qualified(candidates: list[Place], qualifiers: Sequence[str]) -> list[Place]:
    """The candidates that lie in a state or country of each of these names."""
    for qualifier in filter(str.strip, qualifiers):
        candidates = inside(candidates, _regions_called(qualifier))
    return candidates


@functools.lru_cache(maxsize=1 << 14)
def _regions_called(name: str) -> list[Place]:
    return [*find_by_name("state", name), *find_by_code("state", name), *find_countries(name)]


def _lies_in(place: Place, region: Place) -> bool:
    (country, state), (its_country, its_state) = region.scope, place.scope
    return country == its_country and state in ("", its_state)


def _full_name(place: Place) -> str:
    if place.kind == "country":
        return f"{place.name}, {place.country}"
    if place.kind == "city" and place.country != "US" and (state := states().get(place.scope)):
        return f"{place.name.rpartition(', ')[0]}, {state.name}"
    return place.name


def _city(row: dict[str, Any]) -> Place:
    name = label(row["name"], row["state"], row["country"])
    return Place(
        name, row["lat"], row["lon"], "city", row["population"], row["country"], row["state"]
    )


@functools.cache
def states() -> dict[tuple[str, str], Place]:
    """Every first-level division, by its `scope`."""
    return {place.scope: place for place in areas_of_kind("state")}


def area_at(kind: str, row: int) -> Place:
    return areas_of_kind(kind)[row]


@functools.cache
def areas_of_kind(kind: str) -> list[Place]:
    """The rows of the table of countries, states or counties."""
    lat, lon = (degrees(column(kind, name)).tolist() for name in ("lat", "lon"))
    others = (
        column(kind, name).tolist() for name in ("name", "population", "country", "state", "id")
    )
    return [
        Place(name, y, x, kind, people, country, state, f"{kind}:{code}")
        for y, x, name, people, country, state, code in zip(lat, lon, *others, strict=True)
    ]


@functools.cache
def _city_index(min_population: int) -> tuple[pa.Table, pa.Array, pa.Array]:
    """Cities, their keys (one per city in order, then the other names), and each key's city."""
    table = read_cities(min_population, ["name", "state", "country", "key", "other_keys"])
    own = pc.coalesce(table["key"], pc.ascii_lower(table["name"])).combine_chunks()
    others = table["other_keys"].combine_chunks()
    owners = pa.concat_arrays([pa.array(range(len(table))), pc.list_parent_indices(others)])
    keys = pa.concat_arrays([own, others.flatten()])
    return table.drop_columns(["key", "other_keys"]), keys, owners


@functools.cache
def _index(kind: str, name: str) -> dict[str, list[int]]:
    lists = column(kind, name)
    index: dict[str, list[int]] = defaultdict(list)
    for key, row in zip(
        lists.flatten().tolist(), lists.value_parent_indices().tolist(), strict=True
    ):
        index[key].append(row)
    return dict(index)


@functools.cache
def _short_codes(kind: str) -> dict[str, list[int]]:
    index: dict[str, list[int]] = defaultdict(list)
    for code, rows in _index(kind, "codes").items():
        index[code.rpartition("-")[2].lstrip("0")] += rows
    return {code: sorted(set(rows)) for code, rows in index.items() if code}
