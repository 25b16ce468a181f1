"""How much terms' rates vary from place to place in any case, which is noise to a location's test.

The measure is kappa, the squared coefficient of variation, at two scales: between neighbouring
cells, for each term, and between groups of them, for the log's typical term. The second is about 0
in a log of one language. In a log of many, it keeps each language's "the" off its cities' lists.
"""

import numpy as np

from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.partition import Partition
from spatialfocus.places.tree import build_tree, cut, group_of_cell

_NEIGHBOURS = 8
_FEWEST_CELLS = 20
# With fewer groups or terms than this, there is no telling what is typical.
_FEWEST_TO_COMPARE = 50
# The weight of the vocabulary's kappa in a term's, in units of a well-filled group of neighbours.
_PRIOR_WEIGHT = 3.0


class Unevenness:
    """Groups of neighbouring units, and each unit's share of its group's queries."""

    def __init__(self, partition: Partition) -> None:
        cells, totals = partition.view.cells, partition.view.totals
        tree, order = build_tree(cells.vectors)
        nodes = cut(tree, len(cells) // _NEIGHBOURS if len(cells) >= _FEWEST_CELLS else len(cells))
        groups = group_of_cell(tree, nodes)[np.argsort(order)]
        keys = totals.layers.astype(np.int64) * len(nodes) + groups[totals.cells]
        self._partition, self._groups = partition, np.unique(keys, return_inverse=True)[1]
        self._group_totals = np.bincount(self._groups, totals.counts)
        self._shares = totals.counts / self._group_totals[self._groups]
        self._squares = np.bincount(self._groups, self._shares**2)
        self._cubes = np.bincount(self._groups, self._shares**3)

    def moments(self, counts: TermCounts, units: np.ndarray) -> np.ndarray:
        """For each term: two sums whose ratio is its kappa within groups, its kappa between groups
        apart from its strongest, and its count.

        Given a group's count S, sum((s - S w)^2) has the mean S (1 - sum(w^2)) when rates are even,
        and kappa S (S - 1) sum(w^2 (1 - 2 w + sum(w^2))) more when they are not.
        """
        keys = counts.rows.astype(np.int64) * len(self._squares) + self._groups[units]
        keys, pairs = np.unique(keys, return_inverse=True)
        terms, groups = np.divmod(keys, len(self._squares))
        s, squares = counts.counts, self._squares[groups]
        total = np.bincount(pairs, s)
        twos = total * np.maximum(total - 1, 0)
        excess = np.bincount(pairs, s * (s - 1 - 2 * (total[pairs] - 1) * self._shares[units]))
        room = twos * (squares - 2 * self._cubes[groups] + squares**2)
        # So that a term's own hub counts for no more than any other well-filled group.
        weights = (total > 1) / (room + total + 1)
        within = [np.bincount(terms, weights * part) for part in (excess + twos * squares, room)]

        first = np.flatnonzero(np.diff(terms, prepend=-1))
        pairs_by_share = twos * self._group_totals.sum() / self._group_totals[groups]
        strongest = np.maximum.reduceat(pairs_by_share, first)
        rest = np.bincount(terms, total) - np.maximum.reduceat(total, first)
        between = (np.bincount(terms, pairs_by_share) - strongest) / np.maximum(rest, 1) ** 2 - 1
        return np.column_stack([*within, between, rest])

    def kappas(self, moments: np.ndarray, terms: np.ndarray, locations: np.ndarray) -> np.ndarray:
        """The kappa of these terms' counts in these locations, given all terms' moments."""
        excess, room, between, counts = moments.T
        typical = _weighted_median(excess / np.maximum(room, 1e-9), room)
        typical *= room.sum() / (room.sum() + _PRIOR_WEIGHT)
        # A term's own, as far as it is known, and no less than the vocabulary's.
        own = np.maximum((excess + _PRIOR_WEIGHT * typical) / (room + _PRIOR_WEIGHT), typical)
        kappas = own[terms] * self._concentration(np.arange(len(self._groups)))[locations]
        if min(len(moments), len(self._squares)) < _FEWEST_TO_COMPARE:
            return kappas
        regional = _weighted_median(between, counts) * self._concentration(self._groups)
        return kappas + regional[locations]

    def _concentration(self, pieces: np.ndarray) -> np.ndarray:
        """The part of its pieces' kappa that is left in each location's sum over them."""
        partition, queries = self._partition, self._partition.view.totals.counts
        keys = (partition.locations.astype(np.int64) + 1) * len(pieces) + pieces
        shared = np.unique(keys, return_inverse=True)[1]
        squares = partition.sums(queries * np.bincount(shared, queries)[shared])
        return squares / np.maximum(partition.sums(queries), 1e-100) ** 2


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    weights = np.maximum(weights, 0)
    if weights.sum() < 1e-9:
        return 0.0
    return max(float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf")), 0.0)
