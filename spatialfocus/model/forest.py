"""Several ways to halve the map again and again, down to single places.

Each tree cuts in other directions, so together they favour no line, except borders: all but
one keep countries and their divisions whole for as long as they can. Nodes are numbered depth
first, so a node's first child comes right after it.
"""

from typing import NamedTuple

import numpy as np

from spatialfocus.runtime.kernels import kernel, lean_kernel
from spatialfocus.runtime.threads import thread_map

TREES = 8
FIRST, STOP, SECOND_CHILD = range(3)
TOTAL, CONCENTRATION = range(2)
_DIRECTIONS = 3


class Forest(NamedTuple):
    """Each array has a row for each tree. A node holds the places `order[FIRST:STOP]`.

    `rank` is the inverse of `order`. `sums` has each node's TOTAL, and its CONCENTRATION: the sum
    of its places' squared shares of that.
    """

    order: np.ndarray
    rank: np.ndarray
    links: np.ndarray
    sums: np.ndarray


def grow_forest(vectors: np.ndarray, totals: np.ndarray, borders: list[np.ndarray]) -> Forest:
    """`borders` number each place's country, then its division, and so on."""
    count, anchors = len(totals), []
    for groups in borders:
        numbers = np.unique(groups, return_inverse=True)[1]
        sums = np.stack([np.bincount(numbers, axis) for axis in vectors.T], axis=1)
        anchors.append((sums / np.bincount(numbers)[:, None])[numbers])
    positions = np.array([*anchors, vectors])
    order = np.tile(np.arange(count, dtype=np.uint32), (TREES, 1))
    links = np.zeros((TREES, 2 * count - 1, 3), np.int32)
    draws = np.random.default_rng(0).normal(size=(4099, 4))

    def grow(tree: int) -> None:
        level = len(anchors) if tree == TREES - 1 else 0
        _split(positions[level:], np.roll(draws, 337 * tree, 0), order[tree], links[tree])

    list(thread_map(grow, range(TREES)))
    rank = np.argsort(order, axis=1).astype(np.uint32)
    return reweigh(Forest(order, rank, links, np.empty(0)), totals)


def reweigh(forest: Forest, totals: np.ndarray) -> Forest:
    sums = np.empty((*forest.links.shape[:2], 2))
    for tree in range(TREES):
        _add_up(totals, forest.order[tree], forest.links[tree], sums[tree])
    return forest._replace(sums=sums)


@kernel
def _split(positions: np.ndarray, draws: np.ndarray, order: np.ndarray, links: np.ndarray) -> None:
    """Cut each node near the middle of a long direction, at the coarsest level that it spans."""
    along, levels = np.empty((_DIRECTIONS, len(order))), np.zeros(len(links), np.int64)
    links[0, STOP] = len(order)
    for node in range(len(links)):
        first, stop, level = links[node, FIRST], links[node, STOP], levels[node]
        if stop - first == 1:
            continue
        widest, width, edge = 0, 0.0, 0.0
        while width < 1e-12 and level < len(positions):
            for direction in range(_DIRECTIONS):
                x, y, z, shift = draws[(node * _DIRECTIONS + direction) % len(draws)]
                low, high = np.inf, -np.inf
                for i in range(first, stop):
                    at = positions[level, order[i]]
                    along[direction, i] = at[0] * x + at[1] * y + at[2] * z
                    low, high = min(low, along[direction, i]), max(high, along[direction, i])
                if (high - low) ** 2 > width**2 * (x * x + y * y + z * z):
                    widest, width = direction, (high - low) / np.sqrt(x * x + y * y + z * z)
                    edge = low + (high - low) * (0.5 + 0.25 * np.tanh(shift))
            level += 1
        middle = first
        for i in range(first, stop):
            if along[widest, i] < edge:
                order[i], order[middle] = order[middle], order[i]
                middle += 1
        if middle in (first, stop):  # places in one spot
            middle = (first + stop) // 2
        second = links[node, SECOND_CHILD] = node + 2 * (middle - first)
        links[node + 1, FIRST], links[node + 1, STOP] = first, middle
        links[second, FIRST], links[second, STOP] = middle, stop
        levels[node + 1] = levels[second] = level - 1


@lean_kernel
def _add_up(totals: np.ndarray, order: np.ndarray, links: np.ndarray, sums: np.ndarray) -> None:
    for node in range(len(links) - 1, -1, -1):
        second = links[node, SECOND_CHILD]
        if not second:
            sums[node, TOTAL], sums[node, CONCENTRATION] = totals[order[links[node, FIRST]]], 1.0
            continue
        total = sums[node, TOTAL] = sums[node + 1, TOTAL] + sums[second, TOTAL]
        sums[node, CONCENTRATION] = (
            sums[node + 1, CONCENTRATION] * (sums[node + 1, TOTAL] / total) ** 2
            + sums[second, CONCENTRATION] * (sums[second, TOTAL] / total) ** 2
        )
