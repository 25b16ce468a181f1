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

_COLUMNS = ["term", "location", "count", "expected", "total", "p_value"]
# Where the median term is this local by country, the log is in several languages.
_SEVERAL_LANGUAGES, _FEWEST_TERMS = 0.4, 50
_BEYOND_ITS_COUNTRY = 0.02  # a p-value


def significant_pairs(
    locations: Locations, blocks: Iterable[TermCounts], max_q: float, is_index: bool
) -> pd.DataFrame:
    """With each pair's `q_value`. An index has none, so its pairs need only be high enough."""
    max_q = 1 if is_index else max_q
    examine = functools.partial(
        _examine, locations, Chance.of(locations.view), _language_areas(locations), max_q, is_index
    )
    tables, tested = [], 0
    with progress_bar("comparing", unit=" terms") as bar:
        for table, terms in thread_map(examine, blocks):
            tables.append(table)
            tested += terms
            bar.update(terms)
    pairs = pd.concat(tables or [pd.DataFrame(columns=_COLUMNS, dtype=float)], ignore_index=True)
    q = q_values(pairs["p_value"].to_numpy(), tested * int(np.count_nonzero(locations.totals)))
    return pairs.assign(q_value=np.nan if is_index else q)[q <= max_q]


def _language_areas(locations: Locations) -> np.ndarray | None:
    """Each place's country, if most terms keep to some countries, as those of languages do."""
    cells, typical = locations.view.cells, locations.view.typical_terms()
    if len(typical) < _FEWEST_TERMS:
        return None
    countries = division_numbers(cells.vectors)[0]
    even, used = np.bincount(countries, cells.totals), typical.regroup(countries[typical.cells])
    excess = used.counts / used.term_totals[used.rows] - even[used.cells] / even.sum()
    localities = np.bincount(used.rows, np.maximum(excess, 0))
    return countries if np.median(localities) > _SEVERAL_LANGUAGES else None


def _examine(
    locations: Locations,
    chance: Chance,
    countries: np.ndarray | None,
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
    over, p = over[p <= max_q], p[p <= max_q]
    if countries is not None:
        kept = _beyond_language(locations, chance, countries, block, pairs, over)
        over, p = over[kept], p[kept]
    terms = pd.array(block.terms, "str").take(pairs.rows[over])
    columns = terms, pairs.cells[over], pairs.counts[over], expected[over], totals[over], p
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))), len(block)


def _beyond_language(
    locations: Locations,
    chance: Chance,
    countries: np.ndarray,
    block: TermCounts,
    pairs: TermCounts,
    chosen: np.ndarray,
) -> np.ndarray:
    """Whether these pairs stand out from the rest of their country too, as its "the" does not."""
    count = countries.max() + 1
    shares = locations.means((countries == np.arange(count)[:, None]).astype(np.float32))
    location, own = pairs.cells[chosen], pairs.counts[chosen]
    country, total = shares.argmax(axis=0)[location], locations.totals[location]
    national = np.bincount(
        block.rows * count + countries[block.cells], block.counts, len(block) * count
    )[pairs.rows[chosen] * count + country]
    rest = np.bincount(countries, locations.view.cells.totals)[country] - total
    expected = (np.maximum(national - own, 0) + 0.5) * total / np.maximum(rest, 1)
    p = chance.upper_tail(own, expected, locations.concentration[location])
    return (rest < total) | ((p <= _BEYOND_ITS_COUNTRY) & (own >= LEAST_LIFT * expected))
