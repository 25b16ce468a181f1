"""US media markets and metropolitan areas, placed by the cities in their names.

The markets' own boundaries are proprietary, so a market is the people round those cities.
"""

import functools
import math
import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.places.areas import Area
from spatialfocus.places.gazetteer import DOMINANCE, Place, states
from spatialfocus.places.names import name_key
from spatialfocus.places.people import People, americans
from spatialfocus.places.sphere import KM_PER_DEGREE, distance_km, mean_position
from spatialfocus.places.tables import US_TERRITORIES, read_cities

SURROUNDINGS_KM = 80
_WIDEST_KM = 350  # between two cities of one market
_KM_PER_FOLD = 30  # this much nearer counts as e times the people
_LARGE_CITY, _APART_KM = 300_000, 55
_MOST_POINTS = 16
_LONGEST_NAME = 4  # words
_SPELLED_OUT = {
    "tri cities": "kingsport johnson city bristol",
    "quad cities": "davenport rock island moline",
    "new york": "new york city",
    "sprgs": "springs",
    "spgs": "springs",
    "bch": "beach",
}
_SHORTHAND = re.compile(rf"\b({'|'.join(_SPELLED_OUT)})\b(?! city)")


@functools.lru_cache(maxsize=1 << 12)
def find(name: str) -> list[Place]:
    """A place for each group of cities that the name could mean."""
    found = []
    for cities in _readings(name):
        people = _people(cities)
        lat, lon = mean_position(people.lat, people.lon, people.counts)
        title = name.removesuffix(", US")
        count = round(people.counts.sum())
        found.append(
            Place(
                f"{title}, US", lat, lon, "market", count, "US", cities[0].state, f"market:{title}"
            )
        )
    return found


def area(name: str) -> Area:
    people = _people(_readings(name)[0]).gathered(_MOST_POINTS)
    return Area(f"market:{name}", f"{name}, US", None, people)


def _readings(name: str) -> list[list[Place]]:
    """Namesakes are told apart by the states given, and by lying near the other cities named."""
    words = _SHORTHAND.sub(lambda short: _SPELLED_OUT[short[1]], name_key(name)).split()
    named, given = [], set()
    while words:
        runs = (size for size in range(_LONGEST_NAME, 0, -1) if "".join(words[:size]) in _cities())
        if size := next(runs, 0):
            named.append(_cities()["".join(words[:size])])
        elif ("US", words[0].upper()) in states():
            given.add(words[0].upper())
        elif not named and not words[0].isdigit():
            return []
        del words[: size or 1]
    named = [[city for city in cities if not given or city.state in given] for cities in named]
    if not (named := [cities for cities in named if cities]):
        return []
    readings = []
    for first in named[0]:
        cities, weight = [first], math.log(first.population)
        for namesakes in named[1:]:
            other = max(namesakes, key=functools.partial(_pull, first))
            cities += [other] * (_km(first, other) < _WIDEST_KM)
            weight += max(_pull(first, other), -_WIDEST_KM / _KM_PER_FOLD)
        readings.append((weight, cities))
    readings.sort(key=lambda reading: -reading[0])
    # Of two cities with one name, the far larger is the one that has a market.
    least = readings[0][0] - math.log(DOMINANCE) / 2
    return [cities for weight, cities in readings[: 1 if given else None] if weight > least]


def _pull(first: Place, other: Place) -> float:
    return math.log(other.population) - _km(first, other) / _KM_PER_FOLD


def _km(one: Place, other: Place) -> float:
    return float(distance_km(one.lat, one.lon, other.lat, other.lon))


def _people(cities: list[Place]) -> People:
    people = americans()
    reach = (_WIDEST_KM + SURROUNDINGS_KM) / KM_PER_DEGREE
    people = people[np.hypot(people.lat - cities[0].lat, (people.lon - cities[0].lon) / 2) < reach]
    ours = np.min([distance_km(c.lat, c.lon, people.lat, people.lon) for c in cities], axis=0)
    people, ours = people[ours < SURROUNDINGS_KM], ours[ours < SURROUNDINGS_KM]
    # Those who are closer to a large city that is not named belong to its market.
    for rival in _large_cities():
        if (
            abs(rival.lat - cities[0].lat) < reach
            and min(_km(rival, c) for c in cities) > _APART_KM
        ):
            ours[distance_km(rival.lat, rival.lon, people.lat, people.lon) < ours] = np.inf
    return people[np.isfinite(ours)] or People.at(
        cities[0].lat, cities[0].lon, cities[0].population
    )


@functools.cache
def _large_cities() -> list[Place]:
    return [
        city for cities in _cities().values() for city in cities if city.population > _LARGE_CITY
    ]


@functools.cache
def _cities() -> dict[str, list[Place]]:
    """American cities by name without spaces, largest first."""
    table = read_cities(2_500, ["name", "state", "country"])
    table = table.filter(pc.is_in(table["country"], pa.array(["US", *US_TERRITORIES])))
    index = defaultdict(list)
    for lat, lon, people, name, state, country in zip(*table.to_pydict().values(), strict=True):
        state = state if country == "US" else country
        index[name_key(name).replace(" ", "")].append(
            Place(name, lat, lon, "city", people, "US", state)
        )
    return dict(index)
