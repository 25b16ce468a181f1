"""Named places as a clue.

Each place that a text may name takes a share of the posterior, and the rest of the model keeps
what is left. The shares follow from facts about the name, with weights learned on held-out texts.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
lazy from scipy.optimize import minimize
lazy from scipy.spatial import KDTree

from geoloc.answers.sites import Sites
from geoloc.linear.zones import Zones, add_cities
from geoloc.names.phrases import Mentions, Words
from geoloc.names.table import NameTable, Spellings, read_named_cities
from spatialfocus.places.sphere import km_to_chord, to_vectors
from spatialfocus.text.words import as_strings

_NAMESAKES = 3
_LEAST_SENSE = 0.003
_CLEAR_LIFT = 5
_AROUND = 12
_LARGE_CITY = 200_000
_NEAR_SCALES = 3  # a text is near a place within this many of the scale
# The facts of a reading, and the weights that they have until held-out texts say otherwise.
_FACTS = {
    "constant": -2.5,
    "sense": 0.8,
    "people": 0.2,
    "share among namesakes": 0.7,
    "several words": 0.5,
    "word before": 0.6,
    "hits": 1.0,
    "misses": -0.8,
    "the zone's chance": 0.2,
    "that, for a clear name": -0.2,
    "a clear name": 0.5,
    "other names": -0.5,
    "the text's length": -0.3,
}
USUAL_WEIGHTS = np.array(list(_FACTS.values()), np.float32)
_PULL = 2.0


@dataclass(frozen=True)
class Readings:
    """The places that texts may name: each one's text and site, and its facts."""

    text: np.ndarray
    site: np.ndarray
    facts: np.ndarray

    @classmethod
    def join(cls, parts: list[Readings], texts: list[int]) -> Readings:
        """Of blocks with so many `texts` each."""
        starts = np.cumsum([0, *texts])
        text = np.concatenate(
            [part.text + start for part, start in zip(parts, starts, strict=False)]
        )
        site, facts = zip(*((part.site, part.facts) for part in parts), strict=True)
        return cls(text, np.concatenate(site), np.concatenate(facts))

    def shares(self, weights: np.ndarray, texts: int) -> tuple[np.ndarray, np.ndarray]:
        """Of each reading, and what they leave of each text."""
        odds = np.exp(np.minimum(self.facts @ weights, 20))
        left = 1 / (1 + np.bincount(self.text, odds, texts))
        return odds * left[self.text], left


def name_sites(
    zones: Zones, sites: Sites, site: np.ndarray, extent_km: float
) -> tuple[NamedSites, Zones, Sites, np.ndarray]:
    """The names of the places near texts at `site`, which lie about `extent_km` from their middle.

    Large cities with no text near them become sites too, if they are not far outside the data.
    """
    if np.isnan(extent_km):
        return NamedSites.none(), zones, sites, site
    scale_km = float(np.clip(extent_km / 25, 1, 40))
    cities = read_named_cities(0)
    lat, lon = cities["lat"].to_numpy(), cities["lon"].to_numpy()
    vectors, near = to_vectors(lat, lon), km_to_chord(_NEAR_SCALES * scale_km)
    large = np.flatnonzero(cities["population"].to_numpy() >= _LARGE_CITY)
    gaps = KDTree(sites.vectors).query(vectors[large])[0]
    lacking = large[(gaps > near) & (gaps < km_to_chord(extent_km / 3))]
    zones, sites, moved = add_cities(zones, sites, lat[lacking], lon[lacking], scale_km / 2)
    gaps, nearest = KDTree(sites.vectors).query(vectors, distance_upper_bound=near)
    covered, texts = np.isfinite(gaps), np.bincount(moved[site], minlength=len(sites))
    named = NamedSites.build(cities.filter(covered), nearest[covered], sites, texts, scale_km)
    return named, zones, sites, moved[site]


@dataclass(frozen=True)
class NamedSites:
    """Names of sites. A text that names site `s` lies at the sites `around[s]`, by `spread[s]`."""

    table: NameTable
    around: np.ndarray
    spread: np.ndarray
    scale_km: np.ndarray

    @classmethod
    def build(
        cls, cities: pa.Table, site: np.ndarray, sites: Sites, texts: np.ndarray, scale_km: float
    ) -> NamedSites:
        """City `i` is at `site[i]`, and site `s` has `texts[s]`."""
        spellings = Spellings.of_cities(cities)
        table = NameTable.build(Spellings(spellings.names, site[spellings.place], spellings.people))
        ranks = np.arange(1, min(_AROUND, len(sites)) + 1)
        chords, around = KDTree(sites.vectors).query(sites.vectors, k=ranks)
        spread = (texts[around] + 0.5) / (1 + (chords / km_to_chord(scale_km)) ** 2) ** 2
        spread /= spread.sum(axis=1, keepdims=True)
        return cls(table, around.astype(np.int32), spread.astype(np.float32), np.array([scale_km]))

    @classmethod
    def none(cls) -> NamedSites:
        table = NameTable.build(Spellings(as_strings([]), np.empty(0, int), np.empty(0)))
        return cls(table, np.empty((0, 0), np.int32), np.empty((0, 0), np.float32), np.zeros(1))

    def track_record(self, blocks: Iterable[tuple[Words, np.ndarray]], sites: Sites) -> np.ndarray:
        """For each entry of the table, the texts that named it from near by, and from afar."""
        record = np.zeros((len(self.table.place), 2), np.float32)
        for words, own in blocks:
            mentions = self._mentions(words)
            which, entry = self.table.readings(mentions.phrase, _NAMESAKES)
            apart = (
                sites.vectors[self.table.place[entry]] - sites.vectors[own[mentions.text[which]]]
            )
            far = np.linalg.norm(apart, axis=1) > km_to_chord(_NEAR_SCALES * self.scale_km)
            np.add.at(record, (entry, far.astype(int)), 1)
        return record

    def read(
        self, words: Words, record: np.ndarray, zones: np.ndarray, site_zone: np.ndarray
    ) -> Readings:
        """`zones` is what the rest of the model believes of each text."""
        table, mentions = self.table, self._mentions(words)
        which, entry = table.readings(mentions.phrase, _NAMESAKES)
        text, site, people = mentions.text[which], table.place[entry], table.people[entry]
        sense = table.sense[mentions.phrase]
        lift = table.lift(words, mentions)[which]
        # "In Osaka" is believed whatever the rest says, where a doubtful name needs its support.
        is_clear = (lift > _CLEAR_LIFT) & (sense[which] > 0.5) & (people > _LARGE_CITY)
        facts = [
            np.full(len(text), np.e),
            sense[which],
            people / 1e5,
            people / np.bincount(which, people)[which],
            np.exp(mentions.length[which] > 1),
            lift,
            *(1 + record[entry].T),
            100 * zones[text, site_zone[site]] + 0.01,
            np.where(is_clear, 100 * zones[text, site_zone[site]] + 0.01, 1),
            np.where(is_clear, np.e, 1),
            1 + np.bincount(mentions.text, sense)[text] - sense[which],
            np.diff(words.offsets)[text] / 10,
        ]
        return Readings(text, site, np.log(np.column_stack(facts), dtype=np.float32))

    def mix(
        self, readings: Readings, weights: np.ndarray, chances: np.ndarray, column: np.ndarray
    ) -> np.ndarray:
        """Give the readings their shares of `chances`, in place. Site `s` is in `column[s]`."""
        shares, left = readings.shares(weights, len(chances))
        # Most readings are next to nothing, and would each cost a pass over a row.
        rows = np.flatnonzero(left < 0.999)
        kept = np.flatnonzero(left[readings.text] < 0.999)
        text, site = readings.text[kept], readings.site[kept]
        chances[rows] *= left[rows, None].astype(np.float32)
        cells = text[:, None] * chances.shape[1] + column[self.around[site]]
        masses = shares[kept, None].astype(np.float32) * self.spread[site]
        np.add.at(chances.reshape(-1), cells.ravel(), masses.ravel())
        return chances

    def fit_weights(self, readings: Readings, sites: np.ndarray, chance: np.ndarray) -> np.ndarray:
        """The likeliest, for texts at `sites` to which the rest of the model gave `chance`."""
        text, site, facts = readings.text, readings.site, readings.facts.astype(float)
        own = (self.spread[site] * (self.around[site] == sites[text, None])).sum(axis=1)
        gain = own / (chance[text] + 1e-9)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds, away = np.exp(np.minimum(facts @ weights, 20)), weights - USUAL_WEIGHTS
            total, right = (1 + np.bincount(text, odds * factor) for factor in (1, gain))
            slopes = odds * (1 / total[text] - gain / right[text]) @ facts
            return np.log(total / right).sum() + _PULL * away @ away, slopes + 2 * _PULL * away

        return minimize(loss, USUAL_WEIGHTS, jac=True, method="L-BFGS-B").x.astype(np.float32)

    def _mentions(self, words: Words) -> Mentions:
        """Each name once in a text, less those that are nearly always ordinary words."""
        found = self.table.phrases.find(words)
        found = found.take(self.table.sense[found.phrase] > _LEAST_SENSE)
        pairs = found.text * len(self.table.phrases) + found.phrase
        return found.take(np.unique(pairs, return_index=True)[1])
