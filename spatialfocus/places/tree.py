"""A k-d tree of places, which gathers neighbours at every scale.

Nodes are numbered depth first, and places are renumbered so that each node holds a range of them.
"""

import math
from typing import NamedTuple

import numpy as np

from spatialfocus.runtime.kernels import lean_kernel

FIRST, STOP, NEXT = range(3)
SIZE = 3


class Tree(NamedTuple):
    """`links` has each node's FIRST and STOP cell and the NEXT node outside it; `balls` has the
    middle and radius (SIZE) of a ball round it; `vectors` has the cells' x, y and z as rows."""

    links: np.ndarray
    balls: np.ndarray
    vectors: np.ndarray


def build_tree(vectors: np.ndarray) -> tuple[Tree, np.ndarray]:
    """The tree of these unit vectors, and the order that it puts them in."""
    order = np.arange(len(vectors))
    links = np.empty((2 * len(order) - 1, 3), np.int64)
    balls = np.empty((len(links), 4))
    _split(np.ascontiguousarray(vectors), order, links, balls)
    return Tree(links, balls, np.ascontiguousarray(vectors[order].T)), order


def cut(tree: Tree, most: int) -> np.ndarray:
    """At most `most` nodes that share out the cells, as small as can be, in the tree's order."""
    size = tree.links[:, STOP] - tree.links[:, FIRST]
    inner = np.flatnonzero(size > 1)
    # A parent's ball is at least as large as its child's, and its number is lower.
    opened = inner[np.argsort(-tree.balls[inner, SIZE], kind="stable")[: most - 1]]
    children = np.concatenate([[0], opened + 1, tree.links[opened + 1, NEXT]])
    return np.setdiff1d(children, opened)


def group_of_cell(tree: Tree, nodes: np.ndarray) -> np.ndarray:
    """Each cell's position in a `cut`."""
    return np.repeat(np.arange(len(nodes)), tree.links[nodes, STOP] - tree.links[nodes, FIRST])


@lean_kernel
def _split(vectors: np.ndarray, order: np.ndarray, links: np.ndarray, balls: np.ndarray) -> None:
    links[0, FIRST], links[0, STOP] = 0, len(order)
    for node in range(len(links)):
        first, stop = links[node, FIRST], links[node, STOP]
        links[node, NEXT] = node + 2 * (stop - first) - 1
        widest, longest, diagonal = 0, -1.0, 0.0
        for axis in range(3):
            low, high = np.inf, -np.inf
            for i in range(first, stop):
                low, high = min(low, vectors[order[i], axis]), max(high, vectors[order[i], axis])
            balls[node, axis] = (low + high) / 2
            diagonal += (high - low) ** 2
            if high - low > longest:
                widest, longest = axis, high - low
        balls[node, SIZE] = math.sqrt(diagonal) / 2
        if stop - first == 1:
            continue
        middle = first
        for i in range(first, stop):
            if vectors[order[i], widest] < balls[node, widest]:
                order[i], order[middle] = order[middle], order[i]
                middle += 1
        if middle == first:  # cells in one spot, as at a pole
            middle = (first + stop) // 2
        right = node + 2 * (middle - first)
        links[node + 1, FIRST], links[node + 1, STOP] = first, middle
        links[right, FIRST], links[right, STOP] = middle, stop
