"""A sample of counts, each with what the neighbouring places predict for it."""

from dataclasses import dataclass

import numpy as np

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.places.tree import FIRST, NEXT, STOP, build_tree

_MOST_COMPARISONS = 30_000
# A place's group is the smallest round it that has this many other places, and this count.
_NEIGHBOURS, _NEIGHBOURS_COUNT = 3, 15
# On a slope, neighbours differ for a reason. So the rates of the group and of the next two round it
# may differ by this factor at most, and the group inside it must have this part of its due.
_LEVEL, _LEAST_OF_DUE = 1.5, 0.35
_ENOUGH_FOR_THREE_GROUPS = 32


@dataclass(frozen=True)
class Comparisons:
    """`basis` is the count that a mean is from, and `concentration` its places' squared shares."""

    counts: np.ndarray
    means: np.ndarray
    basis: np.ndarray
    concentration: np.ndarray
    terms: np.ndarray


def compare_with_neighbours(cells: Cells, terms: TermCounts) -> Comparisons:
    """A place's own count has no say in its prediction, nor in whether it is in the sample."""
    places = len(cells)
    tree, order = build_tree(cells.vectors)
    totals, terms = cells.totals[order], terms.regroup(np.argsort(order)[terms.cells])
    keys = terms.rows.astype(np.int64) * places + terms.cells
    running, sizes, squares = (
        np.append(0, np.cumsum(x)) for x in (terms.counts, totals, totals**2)
    )
    first, stop = tree.links[:, FIRST], tree.links[:, STOP]
    inner = np.flatnonzero(stop - first > 1)
    parents = np.zeros(len(first), int)
    parents[inner + 1] = parents[tree.links[inner + 1, NEXT]] = inner
    term, place = _sample(totals, len(terms))

    def count_in(node: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        low, high = (
            np.searchsorted(keys, term[rows] * places + end[node]) for end in (first, stop)
        )
        return running[high] - running[low]

    def others_in(node: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = sizes[stop[node]] - sizes[first[node]] - totals[place]
        return count_in(node) - own, np.maximum(size, 1e-9)

    group: np.ndarray = np.flatnonzero(stop - first == 1)[place]
    own, inside, wanted = (
        count_in(group),
        group.copy(),
        _NEIGHBOURS_COUNT * max(terms.counts.min(), 1),
    )
    growing: np.ndarray = np.arange(len(place))
    while len(growing):
        inside[growing], up = group[growing], parents[group[growing]]
        group[growing] = up
        lacking = count_in(up, growing) - own[growing] < wanted
        growing = growing[(lacking | (stop[up] - first[up] <= _NEIGHBOURS)) & (up > 0)]
    wider = parents[group]
    counts, around = np.transpose(
        [others_in(n) for n in (inside, group, wider, parents[wider])], (1, 0, 2)
    )
    rates = counts / around
    kept = (counts[1] >= wanted) & (rates[1:].max(axis=0) <= _LEVEL * rates[1:].min(axis=0))
    kept &= counts[0] + 1 >= _LEAST_OF_DUE * rates[2] * around[0]
    kept &= (wider > 0) | (places < _ENOUGH_FOR_THREE_GROUPS)
    concentration = (squares[stop[wider]] - squares[first[wider]] - totals[place] ** 2) / around[
        2
    ] ** 2
    columns = own, rates[2] * totals[place], counts[2], concentration.clip(0, 1), term
    return Comparisons(*(column[kept] for column in columns))


def _sample(totals: np.ndarray, terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of term and place. Small places show the clumps, and large ones the kappa."""
    weights = np.cumsum(totals**0.3)
    steps = (np.arange(_MOST_COMPARISONS) + 0.5) / _MOST_COMPARISONS * weights[-1]
    pairs = np.searchsorted(weights, steps) * terms + np.arange(_MOST_COMPARISONS) % terms
    place, term = np.divmod(np.unique(pairs), terms)
    return term, place
