"""From the names of cities, states and countries to positions."""

import contextlib
import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
lazy import pandas as pd

from spatialfocus.runtime.errors import InputError

DATA = Path(__file__).with_name("data")
DEGREE = 10_000  # positions are stored as integers
WELL_KNOWN_POPULATION = 15_000  # these cities fill the file's first row group
DOMINANCE = 10  # a place this many times larger than its namesakes is the one that people mean

_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "ħ": "h"}
    | {"&": " and "}
    | dict.fromkeys(".'’‘ʻʼ`", "")
)
_ABBREVIATIONS = {"saint": "st", "sainte": "ste", "fort": "ft", "mount": "mt", "the": ""}
_ADMINISTRATIVE = re.compile(
    r"\b(state|province|prefecture|region|governorate|oblast|county|district|department"
    r"|voivodeship|canton|community|special|autonomous|metropolitan|of)\b"
)
_POSITION = re.compile(r"\s*([-+]?\d+(?:\.\d*)?)\s*[, ]\s*([-+]?\d+(?:\.\d*)?)\s*")


@dataclass(frozen=True)
class Place:
    """A city, state, country or bare position. States and countries lie where their people do."""

    name: str
    lat: float
    lon: float
    kind: str = "position"
    population: int = 0
    country: str = ""
    state: str = ""


def name_key(name: str) -> str:
    """A name without its case, accents and punctuation.

    >>> name_key("SÃO  Paulo"), name_key("Saint-Louis")
    ('sao paulo', 'st louis')
    """
    letters = unicodedata.normalize("NFKD", name.casefold().translate(_PLAIN_LETTERS))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = (_ABBREVIATIONS.get(word, word) for word in re.split(r"[\s,()/_–-]+", plain))
    return " ".join(filter(None, words))


def state_key(name: str) -> str:
    """As `name_key`, and the same for "Osaka" and "Osaka Prefecture"."""
    return " ".join(_ADMINISTRATIVE.sub("", name_key(name)).split())


def label(name: str, state: str, country: str) -> str:
    return f"{name}, {state}, US" if country == "US" else f"{name}, {country}"


def read_cities(min_population: int, columns: list[str]) -> pa.Table:
    """Columns of the list of cities, largest first, with `lat` and `lon` in degrees."""
    with pq.ParquetFile(DATA / "cities.parquet") as file:
        groups = [0] if min_population >= WELL_KNOWN_POPULATION else range(file.num_row_groups)
        table = file.read_row_groups(groups, ["lat", "lon", "population", *columns])
    for index, name in enumerate(["lat", "lon"]):
        degrees = pc.divide(table[name].cast(pa.float64()), DEGREE)
        table = table.set_column(index, name, degrees)
    return table.filter(pc.greater_equal(table["population"], min_population))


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
    return choose(name, [*towns, *regions])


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
        (by_name if hit < len(table) else by_other_name)[key].append(_place(row, "city"))
    found = []
    for key, parts in zip(wanted, names, strict=True):
        exact = _qualified(by_name[key], parts[1:])
        # Roma is Rome rather than Roma, Texas, but Frisco is not San Francisco.
        floor = DOMINANCE * max((place.population for place in exact), default=0)
        others = _qualified(by_other_name[key], parts[1:])
        found.append(exact + [place for place in others if place.population > floor])
    return found


def find_regions(parts: Sequence[str]) -> list[Place]:
    """The states and countries that a name could mean, given any country after it."""
    return _qualified([*find_states(parts[0]), *find_countries(parts[0])], parts[1:])


def find_states(name: str) -> list[Place]:
    return _regions("state").get(state_key(name), [])


def find_countries(name: str) -> list[Place]:
    return _regions("country").get(name_key(name), [])


def inside(places: Sequence[Place], regions: Sequence[Place]) -> list[Place]:
    """The places that lie in any of the states or countries."""
    return [place for place in places if any(_lies_in(place, region) for region in regions)]


def _qualified(candidates: list[Place], qualifiers: Sequence[str]) -> list[Place]:
    for qualifier in filter(str.strip, qualifiers):
        candidates = inside(candidates, _regions_called(qualifier))
    return candidates


@functools.lru_cache(maxsize=1 << 14)
def _regions_called(name: str) -> list[Place]:
    return find_regions([name])


def _lies_in(place: Place, region: Place) -> bool:
    return place.country == region.country and region.state in ("", place.state)


def _full_name(place: Place) -> str:
    if place.kind == "country":
        return f"{place.name}, {place.country}"
    if place.kind == "city" and place.country != "US":
        for states in _regions("state").values():
            if state := next((state for state in states if _lies_in(place, state)), None):
                return f"{place.name.rpartition(', ')[0]}, {state.name}"
    return place.name


def _place(row: dict[str, Any], kind: str) -> Place:
    name = label(row["name"], row["state"], row["country"]) if kind == "city" else row["name"]
    return Place(
        name, row["lat"], row["lon"], kind, row["population"], row["country"], row["state"]
    )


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
def _regions(kind: str) -> dict[str, list[Place]]:
    with pq.ParquetFile(DATA / "regions.parquet") as file:
        table = file.read()
    index = defaultdict(list)
    for row in table.filter(pc.equal(table["kind"], kind)).to_pylist():
        place = _place(row, kind)
        for key in row["keys"]:
            index[key].append(place)
    return dict(index)
