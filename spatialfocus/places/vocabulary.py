"""The named regions that each place of an input lies in, from its town to its continent."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import shapely
lazy from scipy.spatial import KDTree

from spatialfocus.places import groups
from spatialfocus.places.areas import Areas
from spatialfocus.places.atlas import outline_of, tiles
from spatialfocus.places.gazetteer import Place, areas_of_kind, states
from spatialfocus.places.naming import FAR_KM, is_coarse
from spatialfocus.places.nearest import landmarks, nearest_landmarks
from spatialfocus.places.regions import tile_of
from spatialfocus.places.sphere import distance_km, mean_position, to_vectors
from spatialfocus.places.tables import US_TERRITORIES, read_cities

# A city stands for its close surroundings, and for its wider ones: the km that ten times the people
# make up for, and the furthest that it reaches.
_CITY_REACHES = ((25, np.inf), (70, 90))
_ONE_CITY_KM = 150  # data that mostly lies this close together is named by small towns and quarters
_LEAST_HALVED_SQUARE_DEGREES = 4
_FAMOUS_CITY, _FAMOUS_STATE = 250_000, 2_000_000
# How readily people use each kind of name. Of two that fit alike, the smaller region is taken.
_FAMILIAR = {"own": 1.01, "town": 0.85, "county": 0.8, "half": 0.8, "obscure": 0.6, "group": 0.85}


@dataclass(frozen=True)
class Region:
    """`shape` gives a geometry, to tell whether two regions touch."""

    name: str
    familiarity: float = 1.0
    shape: Callable[[], Any] | None = None
    is_country: bool = False


# For each place an index into the regions, or -1.
type Level = tuple[np.ndarray, list[Region]]


def vocabulary(
    lat: np.ndarray, lon: np.ndarray, totals: np.ndarray, areas: Areas | None
) -> tuple[np.ndarray, list[Region], np.ndarray]:
    """For each place a row of the regions it lies in; the regions; and where each level starts.

    The regions are finest first. The rows are coarsest first, and padded with -1.
    """
    columns, starts = [], []
    regions: list[Region] = []
    for index, named in _levels(lat, lon, totals, areas):
        columns.append(np.where(index >= 0, index + len(regions), -1))
        starts.append(len(regions))
        regions += named
    rows = -np.sort(-np.column_stack(columns), axis=1)
    return (
        np.ascontiguousarray(rows[:, (rows >= 0).any(axis=0)], np.int32),
        regions,
        np.array(starts),
    )


def _levels(
    lat: np.ndarray, lon: np.ndarray, totals: np.ndarray, areas: Areas | None
) -> Iterator[Level]:
    kind = areas.kind if areas is not None else None
    used, state = np.unique(_state_rows(lat, lon, areas), return_inverse=True)
    own_states = [areas_of_kind("state")[row] if row >= 0 else None for row in used]
    codes = [_country_code(place, kind) for place in own_states]
    by_country = defaultdict[str, float](float)
    for code, total in zip(codes, np.bincount(state, totals), strict=True):
        by_country[code] += total
    main, most = max(by_country.items(), key=lambda item: item[1])
    home_country = main if most > 0.9 * totals.sum() else None
    if areas is not None and kind in ("own", "market", "county"):
        yield np.arange(len(lat)), _areas(areas)
    if areas is None or kind == "county" or not is_coarse(areas) or kind in ("h3", "geohash"):
        km = distance_km(*mean_position(lat, lon, totals), lat, lon)
        if kind != "county" and totals[km < _ONE_CITY_KM].sum() > 0.8 * totals.sum():
            yield _towns(lat, lon)
        for km_per_tenfold, reach_km in _CITY_REACHES:
            yield _cities(lat, lon, np.array(codes)[state], km_per_tenfold, reach_km, home_country)
    countries = {place.country: place for place in areas_of_kind("country")}
    own_countries = [countries.get(code) for code in codes]
    if kind != "country":
        titles = [_state_title(place, home_country) if place else "" for place in own_states]
        if kind != "state":
            yield from _halves(lat, lon, state, own_states, titles)
        yield _by_title(state, own_states, titles)
        for country, named in groups.OF_STATES.items():
            keys = [
                (place.key or "").removeprefix(f"state:{country}-") if place else ""
                for place in own_states
            ]
            prefix = "" if country == home_country else f"{country} "
            yield from _groups(state, keys, {n.format(prefix): m for n, m in named.items()})
        titles = [
            place.name.replace("United States", "US") if place else "" for place in own_countries
        ]
        yield from _halves(lat, lon, state, own_countries, titles)
    yield _by_title(state, own_countries, [place.name if place else "" for place in own_countries])
    yield from _groups(state, codes, groups.OF_COUNTRIES)


def _state_rows(lat: np.ndarray, lon: np.ndarray, areas: Areas | None) -> np.ndarray:
    """An area's middle can lie outside it, so built-in areas go by what is known of them."""
    rows = np.append(tiles("state"), -1)[tile_of("state", lat, lon)]
    if areas is not None and areas.kind in ("country", "state", "county"):
        scopes = {place.key: place.scope for place in areas_of_kind(areas.kind)}
        row_of = {place.scope: row for row, place in enumerate(areas_of_kind("state"))}
        row_of = {(country, ""): row for (country, _), row in reversed(row_of.items())} | row_of
        rows = np.array(
            [
                row_of.get(scopes.get(key, ("", "-")), row)
                for key, row in zip(areas.keys, rows, strict=True)
            ]
        )
    return rows


def _country_code(state: Place | None, kind: str | None) -> str:
    if state is None:
        return ""
    is_territory = state.country == "US" and state.state in US_TERRITORIES
    return state.state if is_territory and kind not in ("state", "county") else state.country


def _areas(areas: Areas) -> list[Region]:
    familiarity = _FAMILIAR.get(areas.kind, 1.0)
    return [
        Region(name.removesuffix(", US"), familiarity, functools.partial(areas.outlines.item, at))
        for at, name in enumerate(areas.names)
    ]


def _towns(lat: np.ndarray, lon: np.ndarray) -> Level:
    towns = read_cities(0, ["name"])
    town_lat, town_lon = towns["lat"].to_numpy(), towns["lon"].to_numpy()
    close = np.flatnonzero(
        distance_km(np.median(lat), np.median(lon), town_lat, town_lon) < 3 * _ONE_CITY_KM
    )
    if not len(close):
        return np.full(len(lat), -1), []
    tree = KDTree(to_vectors(town_lat[close], town_lon[close]))
    nearest = close[tree.query(to_vectors(lat, lon))[1]]
    used, index = np.unique(nearest, return_inverse=True)
    index[distance_km(lat, lon, town_lat[nearest], town_lon[nearest]) > FAR_KM / 2] = -1
    return index, [Region(name, _FAMILIAR["town"]) for name in towns["name"].take(used).to_pylist()]


def _cities(
    lat: np.ndarray,
    lon: np.ndarray,
    countries: np.ndarray,
    km_per_tenfold: float,
    reach_km: float,
    home_country: str | None,
) -> Level:
    table = landmarks()
    nearest = nearest_landmarks(to_vectors(lat, lon), km_per_tenfold, countries)
    km = distance_km(lat, lon, table["lat"].to_numpy()[nearest], table["lon"].to_numpy()[nearest])
    used, index = np.unique(nearest, return_inverse=True)
    closest = np.full(len(used), np.inf)
    np.minimum.at(closest, index, km)
    regions = []
    for city, far in zip(table.take(used).to_pylist(), closest > FAR_KM, strict=True):
        title = "near " * bool(far) + _city_title(city, home_country)
        # A person would sooner say "eastern Iowa" than name a town that few know.
        fame = (
            0
            if far
            else min(math.log(city["population"] / 1_000) / math.log(_FAMOUS_CITY / 1_000), 1)
        )
        familiarity = max(fame, 0.5)
        regions.append(
            Region(title, familiarity, functools.partial(shapely.Point, city["lon"], city["lat"]))
        )
    return np.where(km <= reach_km, index, -1), regions


def _city_title(city: dict[str, Any], home_country: str | None) -> str:
    name, people = city["name"], city["population"]
    rivals = sum(_cities_called()[name]) - people
    rivals += people * any(other.country == "US" for other in _areas_called().get(name, []))
    is_famous = people >= _FAMOUS_CITY and people > 4 * rivals
    if is_famous or city["country"] == home_country != "US":
        return name
    return f"{name}, {city['state'] if city['country'] == 'US' else city['country']}"


def _state_title(state: Place, home_country: str | None) -> str:
    name = state.name.rpartition(", ")[0]
    if (
        state.country != "US"
        and _FAMOUS_CITY < max(_cities_called().get(name, [0])) < state.population * 0.6
    ):
        name += " state" if state.country in ("BR", "MX", "NG", "VE") else " region"
    namesakes = [
        other for other in _areas_called()[state.name.rpartition(", ")[0]] if other != state
    ]
    is_famous = state.country == "US" or state.population >= _FAMOUS_STATE
    is_clear = all(o.kind == "state" and o.population * 4 < state.population for o in namesakes)
    return (
        name
        if state.country == home_country or (is_famous and is_clear)
        else f"{name}, {state.country}"
    )


def _by_title(state: np.ndarray, places: list[Place | None], titles: list[str]) -> Level:
    titled = {place: title for place, title in zip(places, titles, strict=True) if place}
    order = {place: at for at, place in enumerate(titled)}
    regions = [
        Region(
            title,
            _FAMILIAR["obscure"] if ", " in title and place.country != "US" else 1.0,
            functools.partial(outline_of, place.key),
            place.kind == "country",
        )
        for place, title in titled.items()
    ]
    return np.array([order[place] if place else -1 for place in places])[state], regions


def _halves(
    lat: np.ndarray,
    lon: np.ndarray,
    state: np.ndarray,
    places: list[Place | None],
    titles: list[str],
) -> Iterator[Level]:
    """Northern and southern, then eastern and western, where the main land is long that way."""
    index, wholes = _by_title(state, places, titles)
    middles = np.full((len(wholes) + 1, 2), np.nan)
    for at, whole in enumerate(wholes):
        outline = whole.shape and whole.shape()
        if outline is not None and outline.area > _LEAST_HALVED_SQUARE_DEGREES:
            pieces = shapely.get_parts(outline)
            large = pieces[shapely.area(pieces) > 0.4 * shapely.area(pieces).max()]
            land = shapely.multipolygons(large)
            (west, south, east, north), middle = land.bounds, land.centroid
            oblong = (east - west) * math.cos(math.radians(middle.y)) / (north - south)
            middles[at] = middle.x if oblong > 1 else np.nan, middle.y if oblong < 1.4 else np.nan
    for offsets, sides in (
        (lat - middles[index, 1], ("southern", "northern")),
        (lon - middles[index, 0], ("western", "eastern")),
    ):
        regions = [
            Region(f"{side} {whole.name}", _FAMILIAR["half"]) for whole in wholes for side in sides
        ]
        yield np.where(np.isnan(offsets), -1, 2 * index + (offsets > 0)), regions


def _groups(state: np.ndarray, codes: list[str], named: dict[str, str]) -> Iterator[Level]:
    for name, members in named.items():
        listed = members.split()
        # Two countries are not "the Americas", even if the data has no others.
        if len(set(codes).intersection(listed)) >= min(max(len(listed) / 2, 2), 4):
            inside = np.isin(codes, listed)
            yield np.where(inside, 0, -1)[state], [Region(name, _FAMILIAR["group"])]


@functools.cache
def _cities_called() -> dict[str, list[int]]:
    people = defaultdict(list)
    for name, count in zip(
        *(landmarks()[c].to_pylist() for c in ("name", "population")), strict=True
    ):
        people[name].append(count)
    return dict(people)


@functools.cache
def _areas_called() -> dict[str, list[Place]]:
    called = defaultdict(list)
    for place in states().values():
        called[place.name.rpartition(", ")[0]].append(place)
    for place in areas_of_kind("country"):
        called[place.name].append(place)
    return dict(called)
