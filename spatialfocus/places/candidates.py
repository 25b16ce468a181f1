"""The places that a row's names or codes could mean, for each kind of place."""

import functools
import re
from collections.abc import Mapping, Sequence

from spatialfocus.places import gazetteer, markets, tilings, zips
from spatialfocus.places.gazetteer import Place, find_by_code, find_by_name, inside, qualified
from spatialfocus.places.names import plain_id

type Row = Mapping[str, str]  # the text in each role

_FIPS = re.compile(r"(?:0[45]0\w{4}US)?([0-9]{1,5})(?:\.0*)?|([0-9]{4,5})[0-9]{6}")  # or a tract's


def candidates(kind: str, role: str, rows: Sequence[Row]) -> list[list[Place]]:
    """For each row, the places of a kind that its `role` names, where its other roles say."""
    texts = list({row[role] for row in rows})
    if kind == "city":
        found = dict(zip(texts, _cities(texts), strict=True))
    else:
        found = {text: _find(kind, role, text) if text else [] for text in texts}
    if kind in ("h3", "geohash", "country"):
        return [found[row[role]] for row in rows]
    return [_placed(_numbered(kind, role, row) or found[row[role]], role, row) for row in rows]


def is_bare_code(place: Place, text: str) -> bool:
    """Whether the text is only the place's code within its country, as in "WA" or "13"."""
    return (
        place.kind in ("state", "county")
        and len(text) <= 5
        and place not in find_by_name(place.kind, text)
    )


def _cities(texts: Sequence[str]) -> list[list[Place]]:
    found = gazetteer.find_cities([text.split(",") for text in texts])
    # "Austin TX"
    missed = [
        at for at, text in enumerate(texts) if not found[at] and re.search(r"\w [A-Z]{2,3}$", text)
    ]
    for at, places in zip(
        missed, gazetteer.find_cities([texts[at].rsplit(" ", 1) for at in missed]), strict=True
    ):
        found[at] = places
    return found


@functools.lru_cache(maxsize=1 << 14)
def _find(kind: str, role: str, text: str) -> list[Place]:
    fips = _FIPS.fullmatch(text)
    match kind:
        case "h3" | "geohash":
            return tilings.find(kind, text)
        case "zip":
            return zips.find(text)
        case "market":
            return markets.find(text)
        case "country":
            return gazetteer.find_countries(text)
        case "county" if fips:
            code = fips[1] or fips[2]
            return find_by_code(kind, code) if len(code) > 3 or role == "county" else []
        case "county":
            return gazetteer.find_counties(text) or find_by_code(kind, text)
        case "state" if fips:
            found = find_by_code(kind, fips[1] or fips[2])
            return [place for place in found if role != "fips" or place.country == "US"]
    name, *qualifiers = text.split(",")
    by_code = find_by_code(kind, name)
    named = find_by_name(kind, text) or qualified(by_code + find_by_name(kind, name), qualifiers)
    return list(dict.fromkeys(named + (by_code if not qualifiers else [])))


def _numbered(kind: str, role: str, row: Row) -> list[Place]:
    """A county by its number within its state."""
    if (
        kind != "county"
        or role == "state"
        or not re.fullmatch("[0-9]{1,3}", number := plain_id(row[role]))
    ):
        return []
    states = [p for p in _find("state", "state", row.get("state", "")) if p.country == "US"]
    return [
        county
        for state in states
        for county in find_by_code(kind, gazetteer.fips_of(state) + number.zfill(3))
    ]


def _placed(places: list[Place], role: str, row: Row) -> list[Place]:
    """The places that agree with the row's country and state."""
    if not places:
        return places
    countries = gazetteer.find_countries(row.get("country", ""))
    if row.get("country") and role != "country":
        places = inside(places, countries)
    # A ZIP code or a market may straddle a border.
    if role == "state" or not row.get("state") or not places or places[0].kind in ("zip", "market"):
        return places
    states = _find("state", "state", row["state"]) or _provinces(row["state"])
    states = inside(states, countries) if countries else states
    if within := inside(places, states):
        return within
    # Lists of states differ from one maker to the next, outside the US.
    if any(state.country == "US" and state.kind == "state" for state in states):
        return []
    same_country = [
        place for place in places if place.country in {state.country for state in states}
    ]
    return places if countries or not states else same_country


def _provinces(name: str) -> list[Place]:
    """Outside the US, a column of states may hold the level below, such as Spain's provinces."""
    return [place for place in find_by_name("county", name) if place.country != "US"]
