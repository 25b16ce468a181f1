"""US ZIP codes. They have no outlines: each is one point."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable

from spatialfocus.places.areas import Area
from spatialfocus.places.gazetteer import Place
from spatialfocus.places.people import People
from spatialfocus.places.tables import column, degrees

# With or without leading zeros, the four digits that may follow, or the prefix of a census table.
_CODE = re.compile(
    r"(?:ZCTA5 |860\w{4}US)?(?:([0-9]{3,5})(?:\.0*|[- ][0-9]{4})?|([0-9]{4,5})[0-9]{4})"
)
_IN_USE_IF_AMERICAN = 0.9  # the rest of a list's distinct codes are slips


def find(text: str) -> list[Place]:
    return [_place(code)] if (code := _code(text)) in _rows() else []


def area(code: str) -> Area:
    place = _place(code)
    return Area(f"zip:{code}", place.name, None, People.at(place.lat, place.lon))


def odds_of_american(texts: Iterable[str]) -> float:
    """The log of how much likelier these codes are as ZIP codes than as another country's numbers.

    Two in five numbers of five digits are ZIP codes, and more of those that begin or end in some
    ways. An American list also favours the codes with many people.
    """
    hundreds, endings = (
        Counter(code[part] for code in _rows()) for part in (slice(3), slice(3, 5))
    )
    usual_people = column("zip", "population").to_numpy().mean()
    odds, seen = 0.0, set()
    for code in sorted({code for text in texts if (code := _code(text))}):
        is_first = code[:3] not in seen
        seen.add(code[:3])
        by_chance = endings[code[3:]] / 1000 if is_first else (hundreds[code[:3]] + 1) / 102
        if code not in _rows():
            odds += math.log(min((1 - _IN_USE_IF_AMERICAN) / (1 - by_chance), 1))
            continue
        odds += math.log(max(_IN_USE_IF_AMERICAN / by_chance, 1))
        odds += math.log((1 + _place(code).population / usual_people) / 2) * is_first
    return odds


def _code(text: str) -> str:
    return (match[1] or match[2]).zfill(5) if (match := _CODE.fullmatch(text)) else ""


def _place(code: str) -> Place:
    state, lat, lon, people = _rows()[code]
    return Place(f"{code}, {state}, US", lat, lon, "zip", people, "US", state, f"zip:{code}")


@functools.cache
def _rows() -> dict[str, tuple[str, float, float, int]]:
    codes, states, people = (column("zip", name).tolist() for name in ("id", "state", "population"))
    lat, lon = (degrees(column("zip", name)).tolist() for name in ("lat", "lon"))
    return dict(zip(codes, zip(states, lat, lon, people, strict=True), strict=True))
