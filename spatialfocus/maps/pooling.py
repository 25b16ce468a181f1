"""Pooling thin cells with their neighbours, so that every mark on a map has enough users behind it.

Cells nest in squares that double in size. A square becomes a *patch* as soon as what is left in it,
after the patches of its smaller squares are taken out, has enough users. Pooling all queries in
this way gives a map's *dots*; pooling one term over the dots gives its rates in the report.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.view import View
from spatialfocus.places.grid import Grid
from spatialfocus.places.sphere import to_lat_lon
from spatialfocus.privacy import Floor

MAX_DOTS = 12_000
# A dot's square may double three times, and then again while more squares than this are occupied.
_WIDEST_SQUARES = 1500
_DOUBLINGS = 3
# A common term can afford steadier rates than five users give.
_STEADY_COUNT = 12
_FEW_PATCHES = 50


@dataclass(frozen=True)
class Patches:
    """One term's patches, widest first.

    Each holds the positions `first:stop`, except those that a later patch holds.
    """

    first: np.ndarray
    stop: np.ndarray
    counts: np.ndarray

    def owners(self, size: int) -> np.ndarray:
        """The patch of each position, or -1."""
        owners = np.full(size, -1)
        for patch, ends in enumerate(zip(self.first.tolist(), self.stop.tolist(), strict=True)):
            owners[slice(*ends)] = patch
        return owners

    def rates(self, totals: np.ndarray) -> np.ndarray:
        """Each patch's count over the `totals` of its positions."""
        return self.counts / np.bincount(self.owners(len(totals)) + 1, totals)[1:]


@dataclass(frozen=True)
class Dots:
    """Places of at least five users each. `of_cell` is the dot of each cell, or -1."""

    cells: Cells
    of_cell: np.ndarray
    floor: Floor

    @classmethod
    def of(cls, view: View, size: float | None = None, most: int = MAX_DOTS) -> Dots:
        """At most `most` dots, each from a square of `size` degrees or more."""
        cells, size = view.cells, size or view.cells.cell_size
        order, levels = _nest(cells.lat, cells.lon, size)
        crowded = sum(len(edges) > min(_WIDEST_SQUARES, most // 2) for edges in levels)
        levels, rank = levels[: max(crowded, _DOUBLINGS) + 1], np.argsort(order)
        totals, least = view.totals.regroup(rank[view.totals.cells]), np.zeros(1)
        while len((patches := _pool(totals, levels, least, view.floor)[0]).counts) > most:
            least = np.maximum(least, patches.counts.min()) * 1.5
        owners = patches.owners(len(cells))[rank]
        sums = [np.bincount(owners + 1, axis * cells.totals)[1:] for axis in cells.vectors.T]
        lat, lon = to_lat_lon(np.stack(sums, axis=-1))
        # In this order every square is a run of dots.
        order = _nest(lat, lon, size)[0]
        pooled = Cells(np.arange(len(order)), lat[order], lon[order], patches.counts[order], size)
        return cls(pooled, np.append(np.argsort(order), -1)[owners], view.floor)

    def __len__(self) -> int:
        return len(self.cells)

    def gather(self, counts: TermCounts) -> TermCounts:
        """Counts by cell as counts by dot."""
        return counts.regroup(self.of_cell[counts.cells], counts.layers)

    def patches(self, counts: TermCounts, most: int) -> list[Patches]:
        """For each term of counts by dot, at most about `most` patches."""
        totals = counts.term_totals
        least = np.maximum(totals / most, np.minimum(totals / _FEW_PATCHES, _STEADY_COUNT))
        return _pool(counts, self._levels, least, self.floor)

    @cached_property
    def _levels(self) -> list[np.ndarray]:
        return _nest(self.cells.lat, self.cells.lon, self.cells.cell_size)[1]


def _nest(lat: np.ndarray, lon: np.ndarray, size: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """An order in which every square is a run of positions, and the runs' edges at each level."""
    grid = Grid(size)
    row, column = grid.row_column(grid.cell(lat, lon))
    shifts = range(grid.columns.bit_length() + 1)
    squares = [(row >> shift) * grid.columns + (column >> shift) for shift in shifts]
    order = np.lexsort(squares)
    return order, [np.flatnonzero(np.diff(one[order], prepend=-1, append=-1)) for one in squares]


def _pool(
    counts: TermCounts, levels: list[np.ndarray], least: np.ndarray, floor: Floor
) -> list[Patches]:
    """Each term's patches. Below the widest level a patch needs the term's `least` count too."""
    found = []
    for level, edges in enumerate(levels, 1):
        squares = counts.regroup(edges[np.searchsorted(edges, counts.cells, "right") - 1])
        full = floor.allows(squares.users)
        if level < len(levels):
            full &= squares.counts >= least[squares.rows]
        first = squares.cells[full]
        stop = edges[np.searchsorted(edges, first, "right")]
        found.append((squares.rows[full], first, stop, squares.counts[full]))
        counts = squares.select(~full)
    rows, *columns = map(np.concatenate, zip(*reversed(found), strict=True))
    order = np.argsort(rows, kind="stable")
    by_term = np.split(order, np.searchsorted(rows[order], np.arange(1, len(least))))
    return [Patches(*(column[own] for column in columns)) for own in by_term[: len(least)]]
