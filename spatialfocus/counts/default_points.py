"""Finding a default point: where something upstream put the rows that it could not locate.

Its size cannot show it, as a capital may hold as much of a log. But it has no town to match, and
its terms are the whole log's mix rather than its neighbours'.
"""

from collections.abc import Iterable

import numpy as np

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.selection import Selection
from spatialfocus.counts.units import locate
from spatialfocus.counts.view import View
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.progress import warn
lazy from spatialfocus.places.gazetteer import WELL_KNOWN_POPULATION, read_cities

# A smaller pile moves no answer, and has too few terms to be judged by.
LEAST_SHARE, FEWEST_ROWS = 0.02, 500
# A town's share of a log may well be a few times its share of the people.
_TOWN_KM, _MOST_TIMES_ITS_PEOPLE = 12, 4
_OUTLYING = 0.02  # of the rows, on each side
_NEIGHBOURS_SHARE = 0.05
_MOST_QUERIES_READ = 2_000_000
_REGIONS_ACROSS = 4
_FEWEST_EXPECTED, _FEWEST_WORDS, _FEWEST_CELLS = 2, 10, 20
_STANDARD_ERRORS = 3

type Weighted = tuple[np.ndarray, np.ndarray]


def lack_a_town(
    lat: np.ndarray, lon: np.ndarray, shares: np.ndarray, lats: Weighted, lons: Weighted
) -> np.ndarray:
    """Whether positions have far more of a log than of the people where its rows lie."""
    towns = read_cities(WELL_KNOWN_POPULATION, [])
    town_lat, town_lon, people = (towns[name].to_numpy() for name in ("lat", "lon", "population"))
    covered = np.ones(len(people), bool)
    for own, (degrees, weights) in [(town_lat, lats), (town_lon, lons)]:
        ends = [_OUTLYING, 1 - _OUTLYING]
        low, high = np.quantile(degrees, ends, weights=weights, method="inverted_cdf")
        covered &= (own > low - 0.1) & (own < high + 0.1)
    near = distance_km(lat[:, None], lon[:, None], town_lat, town_lon) < _TOWN_KM
    return shares * max(people @ covered, 1) > _MOST_TIMES_ITS_PEOPLE * (near @ people)


def find_default_points(counts: Selection) -> tuple[int, ...]:
    """The places to set aside, which are reported."""
    if counts.settings.has_area or counts.settings.is_index:
        return ()
    located = locate(counts, piles_apart=True)
    every = located.cells
    shares = every.totals / max(every.totals.sum(), 1)
    large = np.flatnonzero((shares >= LEAST_SHARE) & (every.totals >= FEWEST_ROWS))
    if not len(large) or len(every) < _FEWEST_CELLS:
        return ()
    spread = (every.lat, shares), (every.lon, shares)
    suspects = large[lack_a_town(every.lat[large], every.lon[large], shares[large], *spread)]
    if not len(suspects):
        return ()
    view = View(counts, located=located)
    cells = view.cells
    suspects = np.flatnonzero(np.isin(cells.ids, every.ids[suspects]))
    # A large log needs only a sample of its words. A table's size says nothing of what it costs.
    share = 1 if counts.settings.is_table else min(1, _MOST_QUERIES_READ / cells.totals.sum())
    words = view.sample_of_words(share, _FEWEST_EXPECTED / _NEIGHBOURS_SHARE)
    groupings = [_regions(cells), *(_surroundings(cells, cell) for cell in suspects.tolist())]
    regions, *surroundings = _hits(words, groupings)
    each = zip(suspects, surroundings, strict=True)
    found = [cell for cell, own in each if _has_the_whole_mix(own, regions, groupings[0][cell])]
    for cell in found:
        warn(
            f"set aside {cells.totals[cell] / cells.totals.sum():.0%} of the input, at "
            f"{cells.lat[cell]:.2f},{cells.lon[cell]:.2f}: it looks like a default point, with no "
            "town to match and the whole input's mix of terms. To use it, pass --keep-imprecise"
        )
    return tuple(cells.ids[found].tolist())


def _regions(cells: Cells) -> np.ndarray:
    """Strips from west to east, each cut from south to north, with like shares of the volume."""

    def cut(degrees: np.ndarray, weights: np.ndarray) -> np.ndarray:
        shares = np.arange(1, _REGIONS_ACROSS) / _REGIONS_ACROSS
        edges = np.quantile(degrees, shares, weights=weights + 1e-9, method="inverted_cdf")
        return np.searchsorted(edges, degrees)

    strips = cut(cells.lon, cells.totals)
    rows = [cut(cells.lat, cells.totals * (strips == one)) for one in range(_REGIONS_ACROSS)]
    return strips * _REGIONS_ACROSS + np.choose(strips, rows)


def _surroundings(cells: Cells, cell: int) -> np.ndarray:
    """0 for the cell, 1 for its neighbours and 2 for the rest."""
    order = np.argsort(-cells.vectors @ cells.vectors[cell], kind="stable")
    order = order[order != cell]
    enough = np.searchsorted(np.cumsum(cells.totals[order]), _NEIGHBOURS_SHARE * cells.totals.sum())
    groups = np.full(len(cells), 2)
    groups[order[: enough + 1]], groups[cell] = 1, 0
    return groups


def _hits(words: Iterable[TermCounts], groupings: list[np.ndarray]) -> list[np.ndarray]:
    """For each grouping of the cells, a table of words by groups."""
    tables = [[np.empty((0, groups.max() + 1))] for groups in groupings]
    for block in words:
        for table, groups in zip(tables, groupings, strict=True):
            width = groups.max() + 1
            keys = width * block.rows + groups[block.cells]
            table.append(np.bincount(keys, block.counts, width * len(block)).reshape(-1, width))
    return list(map(np.concatenate, tables))


def _has_the_whole_mix(surroundings: np.ndarray, regions: np.ndarray, region: int) -> bool:
    """Whether a place is clearly more like the whole than its neighbours, and most regions, are."""
    own, near, whole = surroundings[:, 0], surroundings[:, 1], surroundings[:, 1:].sum(axis=1)
    regions = regions - np.outer(own, np.arange(regions.shape[1]) == region)
    groups = np.column_stack([own, near, regions[:, regions.sum(axis=0) > 0]])
    sizes, mix = groups.sum(axis=0), whole / max(whole.sum(), 1)
    kept = mix * sizes[:2].min() >= _FEWEST_EXPECTED
    if kept.sum() < _FEWEST_WORDS:
        return False
    # Chi-square distances from the whole, of which chance makes about 1 / size.
    distances = ((groups[kept] / sizes - mix[kept, None]) ** 2 / mix[kept, None]).mean(axis=0)
    chance = 1 / sizes + np.where(np.arange(len(sizes)), -1, 1) / whole.sum()
    # If the place is the whole's mix, it shows how much more than that chance makes in this log.
    dispersion = max(1, distances[0] / chance[0])
    real = distances[1:] - dispersion * chance[1:]
    expected = min(real[0], np.median(real[1:]))
    error = dispersion * np.sqrt(2 / kept.sum()) * np.hypot(*chance[:2])
    excess = distances[0] - chance[0]
    return bool(expected > _STANDARD_ERRORS * error and excess < expected / 2)
