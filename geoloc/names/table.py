"""The gazetteer's names, the places that each may mean, and how people use them."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from geoloc.names.phrases import Mentions, Phrases, Words
from spatialfocus.places.tables import read_cities
from spatialfocus.text.words import as_strings

# How often each name occurs in 480,000 posts, and how much likelier a city's name is after some
# words. Counted by scripts/build_name_usage.py in yachay/text_coordinates_regions (MIT).
USAGE = Path(__file__).with_name("usage.parquet")
# In those posts, a place is named about once for this many of its people, up to a limit.
_PEOPLE_PER_USE = 4000
_MOST_USES = 2000
_OTHER_NAME_SHARE = 0.2  # Frisco is less likely to be San Francisco than its people suggest


@dataclass(frozen=True)
class Spellings:
    """Names, the place that each belongs to, and the people that speak for that reading."""

    names: pa.Array
    place: np.ndarray
    people: np.ndarray

    @classmethod
    def of_cities(cls, cities: pa.Table) -> Spellings:
        """With and without accents, in other languages, and in the US with the state's code."""
        name, state = (as_strings(cities[column]) for column in ("name", "state"))
        others, rows = cities["other_keys"].combine_chunks(), np.arange(len(cities))
        plain, american = cities["key"].is_valid(), pc.equal(cities["country"], "US")
        with_state = pc.binary_join_element_wise(name, state, pa.scalar(" ", name.type))
        parts = [
            (name, rows, 1),
            (cities["key"].filter(plain), rows[plain.to_numpy()], 1),
            (with_state.filter(american), rows[american.to_numpy()], 1),
            (others.flatten(), pc.list_parent_indices(others).to_numpy(), _OTHER_NAME_SHARE),
        ]
        people = np.maximum(cities["population"].to_numpy(), 500.0)
        return cls.join([cls(as_strings(n), own, share * people[own]) for n, own, share in parts])

    @classmethod
    def join(cls, parts: list[Spellings]) -> Spellings:
        names, place, people = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(pa.concat_arrays(names), np.concatenate(place), np.concatenate(people))


@dataclass(frozen=True)
class NameTable:
    """Name `n` may mean `place[starts[n]:starts[n + 1]]`, the one with most `people` first.

    `sense` is the share of a name's uses that its places account for: near 0 for "nice". After a
    word of `leads`, such as "in", a place's name is `lifts` times as likely as elsewhere.
    """

    phrases: Phrases
    starts: np.ndarray
    place: np.ndarray
    people: np.ndarray
    sense: np.ndarray
    leads: Phrases
    lifts: np.ndarray

    @classmethod
    def build(cls, spellings: Spellings) -> NameTable:
        distinct = spellings.names.dictionary_encode()
        phrases, name = Phrases.build(distinct.dictionary)
        name = name[distinct.indices.to_numpy()]
        order = np.lexsort((-spellings.people, name))
        order = order[name[order] >= 0]
        pairs = name[order] * (spellings.place.max(initial=0) + 1) + spellings.place[order]
        order = order[np.sort(np.unique(pairs, return_index=True)[1])]
        name, people = name[order], spellings.people[order].astype(np.float32)
        usage = _usage()
        listed, number = Phrases.build(as_strings(usage["words"]))
        uses, lifts = np.zeros(len(listed) + 1), np.ones(len(listed) + 1, np.float32)
        np.add.at(uses, number, usage["uses"].to_numpy())
        lifts[number] = 0  # of words that differ only in accents, the greater counts
        np.maximum.at(lifts, number, usage["lift"].to_numpy())
        expected = np.minimum(np.bincount(name, people, len(phrases)) / _PEOPLE_PER_USE, _MOST_USES)
        sense = np.minimum((expected + 1) / (uses[listed.number(phrases.keys)] + 1), 1)
        starts = name.searchsorted(np.arange(len(phrases) + 1)).astype(np.int32)
        place = spellings.place[order].astype(np.int32)
        return cls(phrases, starts, place, people, sense.astype(np.float32), listed, lifts)

    def lift(self, words: Words, mentions: Mentions) -> np.ndarray:
        """Of the word before each mention."""
        lifts = self.lifts[self.leads.number(words.keys[mentions.start - 1])]
        return np.where(mentions.start > words.offsets[mentions.text], lifts, 1)

    def readings(self, names: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """A pair for each of the names' `most` largest places: which name, and its entry."""
        counts = (self.starts[names + 1] - self.starts[names]).clip(max=most)
        which = np.repeat(np.arange(len(names)), counts)
        return which, np.arange(len(which)) + (self.starts[names] - counts.cumsum() + counts)[which]


def read_named_cities(min_population: int) -> pa.Table:
    return read_cities(min_population, ["name", "state", "country", "key", "other_keys"])


@functools.cache
def _usage() -> pa.Table:
    with pq.ParquetFile(USAGE) as file:
        return file.read()
