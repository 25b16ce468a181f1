"""What the positions of all rows say before any is counted: how large cells should be, and piles.

The size rests on sums of whole numbers and on sets, so no order of rows or workers can change it.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spatialfocus.counts.default_points import FEWEST_ROWS, LEAST_SHARE, lack_a_town
from spatialfocus.counts.scratch import ContainerRef
from spatialfocus.counts.settings import Settings
from spatialfocus.counts.shuffle import BANDS, BANDS_PER_DEGREE, Run, band
from spatialfocus.places.grid import Grid
from spatialfocus.runtime.cluster import Workers
from spatialfocus.runtime.progress import note
from spatialfocus.text.hashes import number_keys, number_rows, sample_of

# Each divides the first, so rows that were shared out by its cells stay together in any.
CELL_SIZES = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
# The bulk of the rows should be so many cells across, with so many rows in each.
_BULK, _CELLS_ACROSS, _ROWS_IN_A_CELL = 0.75, 16, 25
# Positions that were rounded, or are towns', gain nothing from cells that tell few more apart.
_NEARLY_AS_MANY = 0.8


def survey(
    runs: Sequence[Run],
    settings: Settings,
    workers: Workers,
    choose_cell_size: bool,
) -> Settings:
    """The settings with the rows' piles added and, if asked, a cell size that suits them."""
    if settings.has_area:
        return settings
    counts, held = np.zeros((2, BANDS), np.int64), [run.rows for run in runs]
    for run in runs:
        counts.ravel()[run.spread.bands] += run.spread.rows
    if choose_cell_size and runs:
        queries = sum(run.spread.queries for run in runs)
        settings = replace(settings, cell_size=_cell_size(counts, queries, held, workers))
        if settings.cell_size < CELL_SIZES[0]:
            note(f"the input covers a small region, so cells are {settings.cell_size:g} degrees")
    least = max(LEAST_SHARE * counts[0].sum(), FEWEST_ROWS)
    if settings.is_table or not (counts >= least).any(axis=1).all():
        return settings
    piles = _piles(counts, least, held, workers)
    return replace(settings, piles=tuple(sorted({*settings.piles, *piles})))


def _cell_size(
    counts: np.ndarray, queries: int, held: list[ContainerRef], workers: Workers
) -> float:
    across = min(_CELLS_ACROSS, math.sqrt(queries / _ROWS_IN_A_CELL))
    wanted = max(map(_bulk_degrees, counts)) / max(across, 1e-9)
    sizes = CELL_SIZES[: 1 + sum(size > wanted for size in CELL_SIZES)]
    if len(sizes) == 1 or across < 2:
        return sizes[0]
    cells = list(workers.map(_occupied, held, sizes))
    occupied = [len(np.unique(np.concatenate(same))) for same in zip(*cells, strict=True)]
    if occupied[-1] < _CELLS_ACROSS:
        return sizes[0]
    enough = _NEARLY_AS_MANY * occupied[-1]
    return next(size for size, count in zip(sizes, occupied, strict=True) if count >= enough)


def _bulk_degrees(counts: np.ndarray) -> float:
    """The shortest stretch of bands that holds the bulk of the rows."""
    before = np.concatenate([[0], np.cumsum(counts)])
    stops = np.searchsorted(before, before + _BULK * before[-1])
    return (stops - np.arange(len(stops)))[stops < len(before)].min() / BANDS_PER_DEGREE


def _occupied(sizes: Sequence[float], run: ContainerRef) -> list[np.ndarray]:
    rows = run.open().arrays
    return [number_keys(Grid(size).cell(rows["lat"], rows["lon"]))[1].copy() for size in sizes]


def _piles(
    counts: np.ndarray, least: float, held: list[ContainerRef], workers: Workers
) -> list[tuple[float, float]]:
    """The positions that have many of the rows, and no town to match."""
    busy = counts >= least
    found: Counter[tuple[float, float]] = Counter()
    for more in workers.map(_repeated_positions, held, busy):
        found.update(more)
    if not (piles := sorted(position for position, rows in found.items() if rows >= least)):
        return []
    degrees = np.arange(BANDS) / BANDS_PER_DEGREE - 180
    shares = np.array([found[pile] for pile in piles]) / counts[0].sum()
    lat, lon = np.transpose(piles)
    lacking = lack_a_town(lat, lon, shares, (degrees, counts[0]), (degrees, counts[1]))
    return [pile for pile, lacks in zip(piles, lacking, strict=True) if lacks]


def _repeated_positions(busy: np.ndarray, run: ContainerRef) -> dict[tuple[float, float], int]:
    rows = run.open().arrays
    chosen = np.flatnonzero(busy[0][band(rows["lat"])] & busy[1][band(rows["lon"])])
    lat, lon = rows["lat"][chosen], rows["lon"][chosen]
    numbers = number_rows(lat, lon)
    counts, sample = np.bincount(numbers), sample_of(numbers)
    # What this leaves out of a pile is at most a hundredth of the least that a pile has.
    kept = counts >= LEAST_SHARE / 100 * len(rows["lat"])
    positions = zip(lat[sample[kept]].tolist(), lon[sample[kept]].tolist(), strict=True)
    return dict(zip(positions, counts[kept].tolist(), strict=True))
