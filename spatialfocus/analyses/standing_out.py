"""The pairs of term and location whose counts are beyond chance."""

import functools
from collections.abc import Iterable

import numpy as np
import pandas as pd

from spatialfocus.analyses.locations import Locations
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.places.divisions import division_numbers
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.runtime.threads import thread_map
from spatialfocus.stats.chance import LEAST_LIFT, Chance
from spatialfocus.stats.significance import q_values

_COLUMNS = ["term", "location", "count", "expected", "total", "p_value", "listed"]
# Where the median term is this local by country, the log is in several languages.
_SEVERAL_LANGUAGES, _FEWEST_TERMS = 0.4, 50
_BEYOND_ITS_COUNTRY = 0.05  # a p-value


def significant_pairs(
    locations: Locations, blocks: Iterable[TermCounts], max_q: float, is_index: bool
) -> pd.DataFrame:
    """With each pair's `q_value`. An index has none, so its pairs need only be high enough."""
    max_q = 1 if is_index else max_q
    examine = functools.partial(
        _examine,
        locations,
        Chance.of(locations.view),
        _Countries.if_languages(locations),
        max_q,
        is_index,
    )
    tables, tested = [], 0
    with progress_bar("comparing", unit=" terms") as bar:
        for table, terms in thread_map(examine, blocks):
            tables.append(table)
            tested += terms
            bar.update(terms)
    pairs = pd.concat(tables or [pd.DataFrame(columns=_COLUMNS, dtype=float)], ignore_index=True)
    q = q_values(pairs["p_value"].to_numpy(), tested * int(np.count_nonzero(locations.totals)))
    return pairs.assign(q_value=np.nan if is_index else q)[
        (q <= max_q) & pairs["listed"].astype(bool)
    ]


class _Countries:
    """In a log of several languages, a city shares most of its words with its country."""

    def __init__(self, locations: Locations, of_place: np.ndarray) -> None:
        totals, self.of_place, self.locations = locations.view.cells.totals, of_place, locations
        self.totals = np.bincount(of_place, totals)
        self.concentration = np.bincount(of_place, totals**2) / self.totals**2
        is_in = of_place == np.arange(len(self.totals))[:, None]
        self.of_location = locations.means(is_in.astype(np.float32)).argmax(axis=0)

    @classmethod
    def if_languages(cls, locations: Locations) -> _Countries | None:
        typical = locations.view.typical_terms()
        if len(typical) < _FEWEST_TERMS:
            return None
        countries = cls(locations, division_numbers(locations.view.cells.vectors)[0])
        used = typical.regroup(countries.of_place[typical.cells])
        even = countries.totals[used.cells] / countries.totals.sum()
        excess = np.maximum(used.counts / used.term_totals[used.rows] - even, 0)
        return countries if np.median(np.bincount(used.rows, excess)) > _SEVERAL_LANGUAGES else None

    def compare(
        self, chance: Chance, block: TermCounts, pairs: TermCounts, chosen: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The p-value of each chosen pair's term in its whole country, and whether the pair stands
        out from the rest of that country, as the language's "the" does not."""
        term, location, own = pairs.rows[chosen], pairs.cells[chosen], pairs.counts[chosen]
        country, total, count = (
            self.of_location[location],
            self.locations.totals[location],
            len(self.totals),
        )
        keys = block.rows * count + self.of_place[block.cells]
        national = np.bincount(keys, block.counts, len(block) * count)[term * count + country]
        even = block.term_totals[term] * self.totals[country] / self.totals.sum()
        rest = self.totals[country] - total
        expected = (np.maximum(national - own, 0) + 0.5) * total / np.maximum(rest, 1)
        p = chance.upper_tail(own, expected, self.locations.concentration[location])
        beyond = (rest < total) | ((p <= _BEYOND_ITS_COUNTRY) & (own >= LEAST_LIFT * expected))
        return chance.upper_tail(national, even, self.concentration[country]), beyond


def _examine(
    locations: Locations,
    chance: Chance,
    countries: _Countries | None,
    max_q: float,
    is_index: bool,
    block: TermCounts,
) -> tuple[pd.DataFrame, int]:
    """A block's pairs that could be significant, and its number of terms."""
    pairs, everywhere = locations.gather(block), locations.view.cells.totals.sum()
    whole, totals = block.term_totals[pairs.rows], locations.totals[pairs.cells]
    expected = whole * totals / everywhere
    least_lift = LEAST_LIFT if max_q < 1 or is_index else 1
    high = pairs.counts * (everywhere - totals) >= least_lift * (whole - pairs.counts) * totals
    over = np.flatnonzero(
        high & (pairs.counts > expected) & locations.view.floor.allows(pairs.users)
    )
    steady = locations.steady(block).counts if block.has_users else pairs.counts
    p = chance.upper_tail(steady[over], expected[over], locations.concentration[pairs.cells[over]])
    listed = np.ones(len(over), bool)
    if countries is not None:
        p_of_country, listed = countries.compare(chance, block, pairs, over)
        p = np.minimum(2 * np.minimum(p, p_of_country), 1)
    over, p, listed = (values[p <= max_q] for values in (over, p, listed))
    terms = pd.array(block.terms, "str").take(pairs.rows[over])
    columns = terms, pairs.cells[over], pairs.counts[over], expected[over], totals[over], p, listed
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))), len(block)
