"""From the place columns of an input to areas or cities."""

import enum
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spatialfocus.places import tilings, zips
from spatialfocus.places.areas import Areas
from spatialfocus.places.atlas import area_of
from spatialfocus.places.candidates import Row, candidates, is_bare_code
from spatialfocus.places.company import Company
from spatialfocus.places.gazetteer import DOMINANCE, KNOWN_BY_CODE, Place, find_states
from spatialfocus.places.own import OwnAreas, read_areas
from spatialfocus.places.shape_files import AreaSource
from spatialfocus.runtime.errors import InputError

# The usual names of the columns in each role, finest first.
COLUMN_NAMES = {
    "h3": "h3 h3index h3cell h3id",
    "geohash": "geohash",
    "zip": "zip zipcode zip5 postalcode postcode zcta zcta5",
    "city": "city cityname town",
    "fips": "fips fipscode countyfips countyfipscode countyfp fipscounty geoid",
    "county": "county countyname countycode parish",
    "market": "dma dmaname dmaregion mediamarket designatedmarketarea metro metroarea",
    "place": "location area geo place",
    "state": "state statename statecode stateabbr statefips statefp province region prefecture",
    "country": "country countrycode countryname",
}
# What a column in each role may hold. Where two kinds fit it equally, the earlier is taken.
_KINDS = {
    "fips": ("county", "state"),
    "county": ("county", "state"),
    "market": ("market", "city"),
    "place": ("h3", "geohash", "city", "state", "country", "county", "zip", "market"),
    "state": ("state", "county", "country"),
}
_FINEST_FIRST = ("h3", "geohash", "zip", "city", "county", "market", "state", "country")
_ODDS_OF_AMERICAN = {True: math.log(8), False: math.log(50)}  # by whether the heading says "zip"
_LEAST_COMPANY = 0.1  # the share of a column's names that make a country's bare codes believable
_ADVICE = "give their outlines or positions with --areas FILE"


class Cause(enum.Enum):
    EMPTY = enum.auto()
    UNKNOWN = enum.auto()
    AMBIGUOUS = enum.auto()
    ASSUMED = enum.auto()  # placed, though it has namesakes
    COARSE = enum.auto()  # placed only by a coarser column


@dataclass(frozen=True)
class Matches:
    keys: list[str | None]
    names: list[str]
    lat: np.ndarray
    lon: np.ndarray
    people: np.ndarray
    causes: list[Cause | None]


type _Match = tuple[Place | None, Cause | None]


@dataclass(frozen=True)
class _Column:
    """How one column is read."""

    role: str
    kind: str
    company: Company = field(default_factory=Company)

    def match(self, rows: Sequence[Row]) -> list[_Match]:
        found = candidates(self.kind, self.role, rows)
        return [self._choose(places, row) for places, row in zip(found, rows, strict=True)]

    def _choose(self, places: list[Place], row: Row) -> _Match:
        if not (row.get("country") or self.role == "fips"):
            places = self._believable(places, row)
        if not places:
            return None, Cause.UNKNOWN
        if (place := self.company.choose(places)) is None:
            return None, Cause.AMBIGUOUS
        rivals = [other for other in places if other.scope != place.scope]
        doubtful = any(self.company.share(other) >= self.company.share(place) for other in rivals)
        return place, Cause.ASSUMED if doubtful else None

    def _believable(self, places: list[Place], row: Row) -> list[Place]:
        """Any two letters are some state's code, so a code needs company from its country."""
        text = row[self.role]
        coded = [
            p for p in places if is_bare_code(p, text) and (p.kind, p.country) != ("county", "US")
        ]
        shares = [self.company.share(place) for place in coded]
        kept = [
            p
            for p, share in zip(coded, shares, strict=True)
            if share == max(shares) >= _LEAST_COMPANY
        ]
        usual = [place for place in coded if place in find_states(text)] if not kept else []
        return [place for place in places if place not in coded] + kept + usual


@dataclass(frozen=True)
class Matcher:
    """How an input's place columns are read: by the finest that can be, with the others' help."""

    columns: tuple[_Column, ...]
    has_areas: bool
    notes: list[str]
    own: OwnAreas | None = None

    @property
    def kind(self) -> str:
        return self.columns[0].kind

    @property
    def role(self) -> str:
        return self.columns[0].role

    @classmethod
    def learn(
        cls,
        sample: Mapping[str, Sequence[str]],
        headings: Mapping[str, str],
        areas: AreaSource | None = None,
    ) -> Matcher:
        """From the distinct combinations of the columns, by their roles in `COLUMN_NAMES`.

        With `areas`, the role "place" holds the ids of those.
        """
        if areas is not None:
            own = read_areas(areas, headings["place"], sample["place"])
            return cls((_Column("place", "own"),), True, [], own)
        rows = _rows(sample)
        usable, problems = [], {}
        for role in [role for role in COLUMN_NAMES if any(row.get(role) for row in rows)]:
            try:
                usable.append(_learn_column(role, headings[role], [r for r in rows if r[role]]))
            except InputError as error:
                problems[role] = error.with_flags
        usable.sort(key=lambda column: _FINEST_FIRST.index(column.kind))
        # One country is no geography: the column that could not be read is what was meant.
        lone = [
            c for c in usable if c.kind == "country" and len({r[c.role] for r in rows} - {""}) < 2
        ]
        if problems and usable == lone:
            raise InputError(next(iter(problems.values())))
        if not usable:
            role = next(role for role in COLUMN_NAMES if role in sample)
            usable = [_Column(role, _KINDS.get(role, (role,))[0])]
        while len(usable) > 1 and (reason := _passed_over(usable, headings, rows)):
            problems[usable.pop(0).role] = reason
        first, order = usable[0], list(COLUMN_NAMES)
        notes = [
            f"{problem}; {headings[first.role]} is used instead"
            for role, problem in problems.items()
            if role != "place" and order.index(role) < order.index(first.role)
        ]
        places = [place for place, _ in first.match(rows[:100]) if place]
        is_points = first.kind == "city" or any(map(tilings.is_position, places))
        return cls(tuple(usable), not is_points, notes)

    def match(self, columns: Mapping[str, Sequence[str]]) -> Matches:
        """The place of each combination of values."""
        rows = _rows(columns)
        found: list[_Match] = [(None, Cause.EMPTY)] * len(rows)
        left = list(range(len(rows)))
        for column in self.columns:
            if self.has_areas and column.kind == "city":
                continue
            filled = [at for at in left if rows[at].get(column.role)]
            for at, (place, cause) in zip(
                filled, self._match(column, [rows[at] for at in filled]), strict=True
            ):
                found[at] = place, cause if column is self.columns[0] else Cause.COARSE
            left = [at for at in left if not rows[at].get(column.role)]
        places = [place or Place("", np.nan, np.nan) for place, _ in found]
        return Matches(
            [place.key if self.has_areas else None for place in places],
            [place.name for place in places],
            np.array([place.lat for place in places], float),
            np.array([place.lon for place in places], float),
            np.array([place.population for place in places], float),
            [cause for _, cause in found],
        )

    def _match(self, column: _Column, rows: Sequence[Row]) -> list[_Match]:
        if self.own is None:
            return column.match(rows) if rows else []
        places = [self.own.find(row[column.role]) for row in rows]
        return [(place, None if place else Cause.UNKNOWN) for place in places]

    def areas(self, keys: Sequence[str]) -> Areas:
        return Areas.of([self.own.area(key) if self.own else area_of(key) for key in keys])


def _rows(columns: Mapping[str, Sequence[str]]) -> list[Row]:
    return [
        dict(zip(columns, map(str.strip, values), strict=True))
        for values in zip(*columns.values(), strict=True)
    ]


def _learn_column(role: str, heading: str, rows: list[Row]) -> _Column:
    # The finer columns say nothing about this one.
    coarser = [
        role,
        *(other for other in ("state", "country") if other in rows[0] and role != "country"),
    ]
    distinct = list({tuple(row[name] for name in coarser): row for row in rows}.values())
    readings = []
    for kind in _KINDS.get(role, (role,)):
        if (
            kind == "geohash"
            and role == "place"
            and not _are_geohashes([row[role] for row in distinct])
        ):
            continue
        found = candidates(kind, role, distinct)
        column = _Column(role, kind, _company(kind, role, heading, distinct, found))
        chosen = [column._choose(places, row) for places, row in zip(found, distinct, strict=True)]
        known = [
            (place or places[0])
            for (place, cause), places in zip(chosen, found, strict=True)
            if cause != Cause.UNKNOWN
        ]
        readings.append((_fit(kind, role, known), column, known))
        # A column that holds what its heading says needs no second reading.
        if role != "place" and len(known) >= 0.9 * len(distinct):
            break
    _, column, known = max(readings, key=lambda reading: reading[0])
    if column.kind == "zip" and not _are_american(heading, role, distinct):
        raise InputError(
            f"the postal codes in {heading} may not be American, and only those are built in: "
            f"add a country column that says US if they are, or else {_ADVICE}"
        )
    if not known or (role == "place" and len(known) < len(distinct) / 2):
        raise InputError(
            f"the values of {heading} are not places of a kind that is built in: {_ADVICE}"
        )
    return column


def _company(
    kind: str, role: str, heading: str, rows: list[Row], found: list[list[Place]]
) -> Company:
    if kind not in ("city", "county", "market", "state"):
        return Company()
    if "fips" in heading.lower() or heading.lower().endswith("fp"):
        return Company({("US", ""): 1.0})

    def weighed(place: Place, text: str) -> list[Place]:
        if not is_bare_code(place, text) or (place.kind, place.country) == ("county", "US"):
            return [place]
        if not text[0].isalpha():  # most countries have a state 1
            return []
        usual = place.country == KNOWN_BY_CODE[0]
        return [replace(place, population=place.population * (DOMINANCE if usual else 1))]

    return Company.of(
        [
            [p for place in places for p in weighed(place, row[role])]
            for places, row in zip(found, rows, strict=True)
        ]
    )


def _fit(kind: str, role: str, known: list[Place]) -> float:
    """How well a kind explains a column: by the names it knows, and where the heading does not say
    which kind is meant, by how well known those are. Tokyo is then the city, and Florida the state.
    """
    if role != "place":
        return len(known)
    if kind in ("h3", "geohash"):
        return 100 * len(known)
    head_start = {"city": 1.0, "county": -1.0, "market": -1.5, "country": -1.0}.get(kind, 0.0)
    return sum(
        max(math.log10(place.population + 100) + head_start, 4 * (kind in ("zip", "county")))
        for place in known
    )


def _are_geohashes(texts: list[str]) -> bool:
    """Short ids and words are often valid geohashes by chance."""
    mixed = sum(not (text.isalpha() or text.isdigit()) for text in texts)
    alike = len(set(map(len, texts))) == 1 and len(texts[0]) >= 4 and mixed > len(texts) / 2
    counted = all(text.lstrip("bcdefghjkmnpqrstuvwxyz").isdigit() for text in texts)  # s001, s002
    return (
        alike
        and not counted
        and all(text == text.lower() and tilings.find("geohash", text) for text in texts[:200])
    )


def _are_american(heading: str, role: str, rows: list[Row]) -> bool:
    found = candidates("zip", role, rows)
    if any(places and row.get("country") for places, row in zip(found, rows, strict=True)):
        return True
    agree = [
        any(state.scope == places[0].scope for state in find_states(row["state"]))
        for places, row in zip(found, rows, strict=True)
        if places and row.get("state")
    ]
    if agree and sum(agree) > len(agree) / 2:
        return True
    odds = zips.odds_of_american(row[role] for row in rows)
    return any(found) and odds > _ODDS_OF_AMERICAN["zip" in heading.lower()]


def _passed_over(
    columns: list[_Column], headings: Mapping[str, str], rows: list[Row]
) -> str | None:
    """Why the finest column should give way to the next, if that places far more of the rows."""
    finest, other = columns[:2]
    if finest.kind == "city" or other.kind == "country":
        return None
    rows = [row for row in rows if row[other.role]][:: len(rows) // 2000 + 1]
    placed, instead = (sum(bool(place) for place, _ in c.match(rows)) for c in (finest, other))
    if placed < instead * (0.8 if other.kind == "city" else 0.5):
        return f"{headings[finest.role]} places only {placed / len(rows):.0%} of the rows' places"
    return None
