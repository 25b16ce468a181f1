"""Positions of rows that name a city, a state or a country."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.places import gazetteer
from spatialfocus.places.gazetteer import Place
from spatialfocus.reading import report
from spatialfocus.reading.values import MISSING, to_text

LEVELS = ("city", "state", "country")
_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class _Match:
    place: Place | None
    cause: str | None = None


class NameLocator:
    """Looks each distinct name up once. A row must reach the finest level that the log has."""

    def __init__(self, keep_imprecise: bool) -> None:
        self._keep_imprecise = keep_imprecise
        self._matches: dict[tuple[str, ...], _Match] = {}
        self._lock = threading.Lock()

    def locate(
        self, columns: Mapping[str, pa.Array], row_filter: report.RowFilter
    ) -> tuple[np.ndarray, np.ndarray]:
        texts = [
            to_text(columns[level]).fill_null("") if level in columns else "" for level in LEVELS
        ]
        encoded = pc.binary_join_element_wise(*texts, _SEPARATOR).dictionary_encode()
        names = [_parts(joined) for joined in encoded.dictionary.tolist()]
        with self._lock:
            self._look_up([name for name in names if name not in self._matches])
        finest = min(map(LEVELS.index, columns))
        indices = encoded.indices.to_numpy()
        shown, blamed = [""] * len(names), np.full(len(names), None)
        positions = np.full((len(names), 2), np.nan)
        causes = np.full(len(names), None)
        for at, name in enumerate(names):
            match = self._matches[name]
            if any(name) and not name[finest] and not self._keep_imprecise:
                causes[at] = report.IMPRECISE
                continue
            shown[at], blamed[at] = ", ".join(filter(None, name)), match.cause
            if match.place:
                positions[at] = match.place.lat, match.place.lon
                shown[at] += f" = {match.place.name}"
            else:
                causes[at] = match.cause
        for cause in set(blamed) - {None}:
            row_filter.blame(cause, shown, np.where((blamed == cause)[indices], indices, -1))
        for cause in set(causes) - {None}:
            row_filter.drop((causes == cause)[indices], cause)
        return positions[indices, 0], positions[indices, 1]

    def _look_up(self, names: list[tuple[str, ...]]) -> None:
        if not names:
            return
        cities = gazetteer.find_cities([city.split(",") for city, *_ in names])
        for name, candidates in zip(names, cities, strict=True):
            self._matches[name] = _match(candidates, *name) if any(name) else _Match(None)


def _parts(joined: str) -> tuple[str, ...]:
    parts = (part.strip() for part in joined.split(_SEPARATOR, 2))
    # NA is Namibia as well as a missing value, and the gazetteer will tell.
    return tuple("" if part in MISSING and part != "NA" else part for part in parts)


def _match(candidates: list[Place], city: str, state: str, country: str) -> _Match:
    countries, states = gazetteer.find_countries(country), gazetteer.find_states(state)
    if country and not countries:
        return _Match(None, report.UNKNOWN_PLACE)
    if countries:
        states = gazetteer.inside(states, countries)
    elif len(state) == 2:  # WA is Washington
        states = [place for place in states if place.country == "US"] or states
    if not city:
        candidates = states if state else countries
    elif states or countries:
        # Lists of states differ from one maker to the next, outside the US.
        nearby = gazetteer.inside(candidates, states)
        strict = any(place.country == "US" for place in states) or not countries
        candidates = nearby if nearby or strict else gazetteer.inside(candidates, countries)
    if not candidates:
        return _Match(None, report.UNKNOWN_PLACE)
    if (place := gazetteer.dominant(candidates)) is None:
        return _Match(None, report.AMBIGUOUS_PLACE)
    doubtful = len({(other.country, other.state) for other in candidates}) > 1
    return _Match(place, report.ASSUMED_PLACE if doubtful else None)
