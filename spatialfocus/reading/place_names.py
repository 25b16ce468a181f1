"""Positions of rows that name their place: a city, or an area by its name or id."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.places.matching import COLUMN_NAMES, Cause, Matcher
from spatialfocus.reading import report
from spatialfocus.reading.columns import Columns, column_key
from spatialfocus.reading.values import MISSING, to_text
from spatialfocus.runtime.progress import note
lazy from spatialfocus.places.gazetteer import find_states

_SEPARATOR = "\x1f"
_WITH_FLAGS = ("city", "state", "country")
_ENOUGH_NAMES = _ENOUGH_ROWS = 50_000  # to tell what company a name is in,
_COMPANY = 400  # by so many names spread over them
# Some country has a state of each such name.
_COMPASS = re.compile(r"(?i)(?:(?:north|south|east|west)(?:ern)?|central|cent(?:er|re)|region|\W)+")
_CAUSES = {
    Cause.UNKNOWN: report.UNKNOWN_PLACE,
    Cause.AMBIGUOUS: report.AMBIGUOUS_PLACE,
    Cause.ASSUMED: report.ASSUMED_PLACE,
    Cause.COARSE: report.IMPRECISE,
}


def name_columns(columns: Columns) -> dict[str, str]:
    """The columns of places by role. A column that the user names beats any finer one."""
    options, found = columns.options, dict[str, str]()
    roles = list(COLUMN_NAMES)
    if options.area_column is not None or any(map(columns.is_named, _WITH_FLAGS)):
        named = [role for role in _WITH_FLAGS if columns.is_named(role)]
        roles = list(_WITH_FLAGS[_WITH_FLAGS.index(named[0]) if named else 0 :])
    for role in roles:
        if name := columns.find(role, list(found.values())):
            found[role] = name
    if not columns.is_named("state") and _is_other_region(columns, found.get("state", "")):
        del found["state"]
    if area := columns.find("area"):
        key, roles = column_key(area.rpartition(".")[2]), list(COLUMN_NAMES)
        role = next((role for role in roles if key in COLUMN_NAMES[role].split()), "place")
        if options.areas is not None:
            return {"place": area}
        coarser = roles[roles.index(role) + 1 :] if role != "place" else ["country"]
        return {role: area} | {other: found[other] for other in coarser if other in found}
    if found.keys() - {"place", "country", "state"}:
        found.pop("place", None)
    return found


def _is_other_region(columns: Columns, name: str) -> bool:
    """Whether a column called region holds no states, as with sales territories."""
    if column_key(name.rpartition(".")[2]) != "region" or columns.options.areas is not None:
        return False
    values = to_text(columns.sample(name)).unique()[:1000].tolist()
    states = (find_states(value) for value in values if not _COMPASS.fullmatch(value))
    return bool(values) and not any(states)


@dataclass
class Named:
    """Arrays with a value for each row. `causes` marks the rows that have no good position."""

    lat: np.ndarray
    lon: np.ndarray
    people: np.ndarray
    keys: pa.Array
    causes: dict[str, np.ndarray]


@dataclass
class PlaceNames:
    """Looks each distinct combination of names up once, in the company of all the others."""

    columns: dict[str, str]
    matcher: Matcher
    _known: dict[str, tuple[Any, ...]] = field(default_factory=dict)

    @classmethod
    def learn(cls, columns: Columns, names: dict[str, str]) -> PlaceNames:
        company: dict[str, None] = {}
        rows = changes = 0
        for piece in columns.files.scan(columns.file, list(names.values())):
            encoded = _combinations(piece, names)
            company |= dict.fromkeys(encoded.dictionary.tolist())
            rows += len(encoded)
            changes += int(np.count_nonzero(np.diff(encoded.indices.to_numpy())))
            # Unless the rows are sorted by place, the first of them show all the common ones.
            if len(company) >= _ENOUGH_NAMES or (
                rows >= _ENOUGH_ROWS and changes > 5 * len(company)
            ):
                break
        areas = columns.options.areas
        if areas is not None:
            names = {"place": next(iter(names.values()))}
            company = dict.fromkeys(joined.partition(_SEPARATOR)[0] for joined in company)
        some = list(company)[:: len(company) // _COMPANY + 1]
        matcher = Matcher.learn(_by_role(some, names), names, areas)
        for message in matcher.notes:
            note(message)
        return cls(names, matcher)

    def locate(
        self, raw: Mapping[str, pa.Array], wanted: np.ndarray, row_filter: report.RowFilter
    ) -> Named:
        """What all the rows name. Only the `wanted` ones are reported."""
        encoded = _combinations(raw, self.columns)
        distinct, indices = encoded.dictionary.tolist(), encoded.indices.to_numpy()
        with _LOOKING_UP:
            self._look_up([joined for joined in distinct if joined not in self._known])
        lat, lon, people, keys, causes, shown = (
            zip(*map(self._known.__getitem__, distinct), strict=True) if distinct else [()] * 6
        )
        with_cause = {}
        for cause in set(causes) - {None}:
            with_cause[cause] = np.equal(np.array(causes, object), cause)[indices] & wanted
            if cause != report.IMPRECISE:
                row_filter.blame(cause, shown, np.where(with_cause[cause], indices, -1))
        with_cause.pop(report.ASSUMED_PLACE, None)
        lat, lon, people = (np.array(values, float)[indices] for values in (lat, lon, people))
        return Named(lat, lon, people, pa.array(keys, pa.string()).take(indices), with_cause)

    def _look_up(self, new: list[str]) -> None:
        if not new:
            return
        found = self.matcher.match(_by_role(new, self.columns))
        for at, joined in enumerate(new):
            cause = _CAUSES.get(found.causes[at])  # type: ignore[arg-type]
            shown = ", ".join(filter(None, _parts(joined, len(self.columns))))
            shown += f" = {found.names[at]}" if cause == report.ASSUMED_PLACE else ""
            self._known[joined] = (
                found.lat[at],
                found.lon[at],
                found.people[at],
                found.keys[at],
                cause,
                shown,
            )


_LOOKING_UP = threading.Lock()


def _combinations(raw: Mapping[str, pa.Array], names: dict[str, str]) -> pa.DictionaryArray:
    texts = [to_text(raw[name]).fill_null("") for name in names.values()]
    joined = pc.binary_join_element_wise(*texts, _SEPARATOR) if texts[1:] else texts[0]
    return joined.dictionary_encode()


def _parts(joined: str, count: int) -> list[str]:
    parts = (part.strip() for part in joined.split(_SEPARATOR, count - 1))
    # NA is Namibia as well as a missing value, and its company will tell.
    return ["" if part in MISSING and part != "NA" else part for part in parts]


def _by_role(combinations: list[str], names: dict[str, str]) -> dict[str, list[str]]:
    rows = [_parts(joined, len(names)) for joined in combinations]
    return {role: [row[at] for row in rows] for at, role in enumerate(names)}
