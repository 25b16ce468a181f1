"""The locations that an answer is given for, and sums over them."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy from scipy import sparse

from spatialfocus.counts import partition as partitions
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.load import load_counts
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.partition import Partition
from spatialfocus.places.naming import place_names
from spatialfocus.places.sphere import to_lat_lon
from spatialfocus.places.tree import build_tree
from spatialfocus.runtime.errors import InputError
from spatialfocus.stats.chance import FEW_PLACES
from spatialfocus.stats.repeats import districts_of, without_habits


class Locations:
    """A partition of counts. With `are_places`, each location is one cell or area."""

    def __init__(self, partition: Partition, are_places: bool = False) -> None:
        self.partition, self.view, self.are_places = partition, partition.view, are_places
        self._volume = self.view.volume
        self.totals = partition.sums(self._volume.counts)
        self.users = self.view.totals.users_by(partition.locations, len(self))
        self.concentration = partition.sums(self._volume.counts**2) / (self.totals**2 + 1e-300)
        if self.view.cells.areas is not None and len(self.view.cells) <= FEW_PLACES:
            self.concentration[:] = 0  # what sets a state apart is geography, not chance

    def __len__(self) -> int:
        return len(self.partition.names)

    @property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Each location's center of gravity."""
        if self.are_places:
            return self.view.cells.lat, self.view.cells.lon
        return to_lat_lon(self.means(self.view.cells.vectors.T).T)

    def means(self, by_place: np.ndarray) -> np.ndarray:
        """Values for each place, on the last axis, as each location's mean over its queries."""
        return by_place if self.are_places else by_place @ self._weights

    def gather(self, counts: TermCounts) -> TermCounts:
        """Counts by location."""
        if self.are_places:
            return counts
        return counts.regroup(self.partition.locations[self.partition.units(counts)])

    def steady(self, counts: TermCounts) -> TermCounts:
        """Counts by location, less a few users' habits."""
        return self.gather(without_habits(counts, self._districts) if counts.has_users else counts)

    def steady_counts(self, counts: TermCounts, shown: np.ndarray) -> np.ndarray:
        """`shown`, which has a count for each term and location, less a few users' habits."""
        if not counts.has_users:
            return shown
        steady, pairs = shown.copy(), self.steady(counts)
        steady[pairs.rows, pairs.cells] = np.minimum(shown[pairs.rows, pairs.cells], pairs.counts)
        return steady

    @functools.cached_property
    def _weights(self) -> Any:
        inside = self.partition.locations >= 0
        places, locations = self._volume.cells[inside], self.partition.locations[inside]
        shares = self._volume.counts[inside] / self.totals[locations]
        return sparse.csc_array((shares, (places, locations)), (len(self.view.cells), len(self)))

    @functools.cached_property
    def _districts(self) -> np.ndarray:
        tree, order = build_tree(self.view.cells.vectors)
        return districts_of(tree)[np.argsort(order)]


def divide(
    source: Any,
    terms: Sequence[str] | None,
    counting: Any,
    *,
    regions: Any = None,
    by: str | None = None,
) -> tuple[Counts, Locations]:
    """Load counts, and divide them among regions, among a column's values, or else by place."""
    if regions is not None and by:
        raise InputError("choose the locations with only one of --regions and --by")
    if regions is not None:
        counts, partition = partitions.by_regions(source, regions, terms, **counting)
        return counts, Locations(partition)
    if by:
        counts = load_counts(source, terms, **counting | {"keep": [*counting.get("keep", ()), by]})
        return counts, _without_small_values(partitions.by_column(counts, by))
    counts = load_counts(source, terms, **counting)
    cells = counts.by_cell.cells
    names: Any = cells.areas.names if cells.areas else place_names(cells.lat, cells.lon)
    outlines = cells.areas.outlines if cells.areas else None
    return counts, Locations(
        Partition(counts.by_cell, names, np.arange(len(cells)), outlines), True
    )


def _without_small_values(partition: Partition) -> Locations:
    """The very name of a value that few users have could be a user's."""
    allowed = partition.view.floor.allows(Locations(partition).users)
    if not allowed.any():
        raise InputError("no value of --by has the users of --min-users: choose a coarser column")
    numbers = np.append(np.where(allowed, np.cumsum(allowed) - 1, -1), -1)
    names = [name for name, shown in zip(partition.names, allowed, strict=True) if shown]
    return Locations(replace(partition, names=names, locations=numbers[partition.locations]))
