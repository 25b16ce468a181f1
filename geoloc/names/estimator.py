"""Locating a text by the places that it names, with no training."""

import re
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.answers.belief import Beliefs
from geoloc.answers.sites import Sites
from geoloc.base import Geolocator
from geoloc.names.phrases import Words
from geoloc.names.table import NameTable, Spellings, read_named_cities
from spatialfocus.places.tables import WELL_KNOWN_POPULATION, column
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.words import Tokens, as_strings

# The odds that a name means a place are its sense squared, times the lift of the word before it,
# times this if it has a capital in mid-sentence. Below the least odds it is an ordinary word.
_CAPITAL = 30
_LEAST_ODDS = 0.5
_DOUBT = 1e-3  # no name rules a place out
_CAPITALISED = re.compile(r"(?<=[^\s.!?] )\w+")
_SHORT_NAMES = ["uae", "uk", "usa"]  # other short names of regions are codes, such as "in" and "me"


class NamesGeolocator(Geolocator):
    """Answers with the city that a text names, or with the cities of its state or country.

    >>> NamesGeolocator().predict(["a nice day in Portland, Maine", "a nice day"]).round(1).tolist()
    [[43.7, -70.3], [nan, nan]]
    """

    method = "names"
    guesses = False

    def __init__(self, *, threads: int | None = None) -> None:
        self.threads = threads
        cities = read_named_cities(WELL_KNOWN_POPULATION)
        people = cities["population"].to_numpy().astype(float)
        lat, lon = cities["lat"].to_numpy(), cities["lon"].to_numpy()
        self.sites_ = Sites(lat, lon, 3 + np.sqrt(people) / 150, np.zeros(len(people), np.int32))
        self._names = NameTable.build(all_spellings(cities))
        self._prior = (people / people.sum()).astype(np.float32)
        self.clueless_ = Beliefs.patch_masses(self.sites_, self._prior)

    def words(self, texts: pa.Array) -> Tokens:
        """With the capitals that count, so that an explanation sees what the answer saw."""
        tokens, spelled = self._names.phrases.joined(self._tokens(texts)), []
        for text, words in zip(texts.tolist(), tokens.to_lists(), strict=True):
            capitalised = _capitalised(text)
            spelled += [word.title() if word.split()[0] in capitalised else word for word in words]
        return Tokens.encode(as_strings(spelled), tokens.offsets)

    def _posterior(self, texts: pa.Array) -> np.ndarray:
        """Each name may be the one that matters, and names that agree on a city multiply."""
        posterior, names = np.tile(self._prior, (len(texts), 1)), self._names
        text, name, odds = self._mentions(texts)
        for row in np.unique(text):
            gains = np.zeros(len(self._prior))
            for number in np.unique(name[text == row]):
                entries = slice(*names.starts[number : number + 2])
                city, people = names.place[entries], names.people[entries]
                weight = min(odds[(text == row) & (name == number)].max(), 10)
                gains[city] += np.log1p(weight * people / people.sum() / self._prior[city])
            masses = self._prior * (np.exp(gains - gains.max()) - np.exp(-gains.max()))
            posterior[row] = (1 - _DOUBT) * masses / masses.sum() + _DOUBT * self._prior
        return posterior

    def _mentions(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The text, the name and the odds of each mention that means a place."""
        tokens = self._tokens(texts)
        words = Words.of(tokens)
        found = self._names.phrases.find(words)
        odds = self._names.sense[found.phrase] ** 2 * np.maximum(self._names.lift(words, found), 1)
        doubtful = np.flatnonzero((odds < _LEAST_ODDS) & (odds * _CAPITAL >= _LEAST_ODDS))
        firsts = tokens.vocabulary.take(tokens.ids[found.start[doubtful]]).tolist()
        for mention, first in zip(doubtful, firsts, strict=True):
            if first in _capitalised(texts[int(found.text[mention])].as_py()):
                odds[mention] *= _CAPITAL
        meant = odds >= _LEAST_ODDS
        return found.text[meant], found.phrase[meant], odds[meant]

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("names alone are not trained or saved: the linear method includes them")

    fit = save = _fit = _arrays = _restore = _refuse


def _capitalised(text: str) -> set[str]:
    return {word.casefold() for word in _CAPITALISED.findall(text) if word.istitle()}


def all_spellings(cities: pa.Table) -> Spellings:
    """The cities' own names, and for each of them the names of its state and its country."""
    people, parts = cities["population"].to_numpy(), [Spellings.of_cities(cities)]
    # São Paulo and New York mean the city sooner than the state around it.
    for kind, codes, lists, share in (
        ("state", ["country", "state"], ["keys"], 0.2),
        ("country", ["country"], ["keys", "other_keys"], 1.0),
    ):
        numbered = cities.select(codes).append_column("city", [np.arange(len(cities))])
        areas = pa.table({code: column(kind, code).cast(cities[code].type) for code in codes})
        for keys in (column(kind, name) for name in lists):
            names = as_strings(keys.flatten())
            is_code = pc.match_substring_regex(names, "^[ -~]{0,3}$")
            wanted = pc.or_(pc.invert(is_code), pc.is_in(names, as_strings(_SHORT_NAMES)))
            named = areas.take(pc.list_parent_indices(keys)).append_column("name", names)
            members = named.filter(wanted).join(
                numbered, codes, join_type="inner", use_threads=False
            )
            city = members["city"].to_numpy()
            parts.append(Spellings(as_strings(members["name"]), city, share * people[city]))
    return Spellings.join(parts)
