"""How much a term's rate varies between neighbouring cells, which is noise to a location's test.

The measure is kappa, the squared coefficient of variation. Only neighbours are compared, because
differences between whole regions, such as their languages, are what the test is looking for.
"""

import numpy as np

from spatialfocus.counting.matrix import TermCounts
from spatialfocus.focus.tree import FIRST, STOP, build_tree, cut
from spatialfocus.locations.partition import Partition

_NEIGHBOURS = 8
_FEWEST_CELLS = 20
# The weight of the vocabulary's kappa in a term's, in units of a well-filled group of neighbours.
_PRIOR_WEIGHT = 3.0


class Neighbours:
    """Groups of neighbouring units, and each unit's share of its group's queries."""

    def __init__(self, partition: Partition) -> None:
        cells, totals = partition.view.cells, partition.view.totals
        tree, order = build_tree(cells.vectors)
        nodes = cut(tree, len(cells) // _NEIGHBOURS if len(cells) >= _FEWEST_CELLS else len(cells))
        group_of_cell = np.empty(len(cells), np.int64)
        sizes = tree.links[nodes, STOP] - tree.links[nodes, FIRST]
        group_of_cell[order] = np.repeat(np.arange(len(nodes)), sizes)
        keys = totals.layers.astype(np.int64) * len(nodes) + group_of_cell[totals.cells]
        self.groups = np.unique(keys, return_inverse=True)[1]
        self.shares = totals.counts / np.bincount(self.groups, totals.counts)[self.groups]
        self.squares = np.bincount(self.groups, self.shares**2)
        self.cubes = np.bincount(self.groups, self.shares**3)

    def moments(self, counts: TermCounts, units: np.ndarray) -> np.ndarray:
        """For each term, two sums whose ratio estimates its kappa.

        Given a group's count S, sum((s - S w)^2) has the mean S (1 - sum(w^2)) when rates are even,
        and kappa S (S - 1) sum(w^2 (1 - 2 w + sum(w^2))) more when they are not.
        """
        keys, pairs = np.unique(
            counts.rows.astype(np.int64) * len(self.squares) + self.groups[units],
            return_inverse=True,
        )
        terms, groups = np.divmod(keys, len(self.squares))
        s, squares = counts.counts, self.squares[groups]
        total = np.bincount(pairs, s)
        twos = total * np.maximum(total - 1, 0)
        excess = np.bincount(pairs, s * (s - 1 - 2 * (total[pairs] - 1) * self.shares[units]))
        excess += twos * squares
        room = twos * (squares - 2 * self.cubes[groups] + squares**2)
        # So that a term's own hub counts for no more than any other well-filled group.
        weights = (total > 1) / (room + total + 1)
        sums = [np.bincount(terms, weights * part, len(counts)) for part in (excess, room)]
        return np.column_stack(sums)


def kappas(moments: np.ndarray) -> np.ndarray:
    """Each term's kappa: its own as far as it is known, and no less than the vocabulary's."""
    excess, room = moments.T
    known = room > 1e-9
    if not known.any():
        return np.zeros(len(moments))
    own = excess[known] / room[known]
    typical = max(np.quantile(own, 0.5, weights=room[known], method="inverted_cdf"), 0)
    typical *= room.sum() / (room.sum() + _PRIOR_WEIGHT)
    return np.maximum((excess + _PRIOR_WEIGHT * typical) / (room + _PRIOR_WEIGHT), typical)
