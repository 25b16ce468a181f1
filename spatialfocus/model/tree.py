"""A k-d tree of the cells, so that a likelihood can pool those far from its center.

Nodes are numbered depth first, and cells are renumbered so that each node holds a range of them.
"""

import math
from typing import NamedTuple

import numpy as np

from spatialfocus.model.likelihood import HITS, POINT_ROWS, TOTAL, Focus, X, Y, Z
from spatialfocus.runtime.kernels import aligned_zeros, kernel, lean_kernel

FIRST, STOP, NEXT = range(3)
SIZE = WEIGHT = 3
_LANES = 8


class Tree(NamedTuple):
    """`links` has each node's FIRST and STOP cell and the NEXT node outside it; `balls` has the
    middle and radius (SIZE) of a ball round it; `vectors` has the cells' x, y and z as rows."""

    links: np.ndarray
    balls: np.ndarray
    vectors: np.ndarray


class Sample(NamedTuple):
    """One term's data, with cells in the tree's order, and the room to work on it.

    `masses` has each node's center of gravity and its `n` as WEIGHT. `hit_cells` ascend.
    """

    links: np.ndarray
    balls: np.ndarray
    vectors: np.ndarray
    totals: np.ndarray
    masses: np.ndarray
    hit_cells: np.ndarray
    hits: np.ndarray
    hit_total: float
    min_angle: float
    points: np.ndarray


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


def point_buffer(cell_count: int) -> np.ndarray:
    """Rows that start on cache lines."""
    return aligned_zeros((POINT_ROWS, (cell_count // _LANES + 1) * _LANES), np.float64)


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


@kernel
def weigh(tree: Tree, totals: np.ndarray) -> np.ndarray:
    """The `masses` of a Sample with these totals."""
    links, vectors = tree.links, tree.vectors
    masses = np.empty((len(links), 4))
    for node in range(len(links) - 1, -1, -1):
        if links[node, NEXT] == node + 1:
            cell = links[node, FIRST]
            for axis in range(3):
                masses[node, axis] = vectors[axis, cell]
            masses[node, WEIGHT] = totals[cell]
        else:
            _join_children(links, masses, node)
    return masses


@lean_kernel
def _join_children(links: np.ndarray, masses: np.ndarray, node: int) -> None:
    left, right = node + 1, links[node + 1, NEXT]
    one, other = masses[left, WEIGHT], masses[right, WEIGHT]
    x = one * masses[left, 0] + other * masses[right, 0]
    y = one * masses[left, 1] + other * masses[right, 1]
    z = one * masses[left, 2] + other * masses[right, 2]
    scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-300)
    masses[node, 0], masses[node, 1], masses[node, 2] = x * scale, y * scale, z * scale
    masses[node, WEIGHT] = one + other


def part_of(whole: Sample, mine: np.ndarray, room: Sample) -> Sample:
    """The sample of just some cells, in the `masses` and `points` of `room`."""
    _weigh_part(whole.links, whole.masses, mine, room.masses)
    kept = mine[whole.hit_cells]
    hits = whole.hits[kept]
    return room._replace(
        totals=whole.totals * mine, hit_cells=whole.hit_cells[kept], hits=hits, hit_total=hits.sum()
    )


@kernel
def _weigh_part(links: np.ndarray, whole: np.ndarray, mine: np.ndarray, masses: np.ndarray) -> None:
    """Only the few nodes on the border need work, and `pool` never looks inside an empty one."""
    border, count = np.empty(len(mine), np.int64), 0
    node = change = 0
    while node < len(links):
        first = links[node, FIRST]
        change = max(change, first)
        while change < len(mine) and mine[change] == mine[first]:
            change += 1
        if change < links[node, STOP]:
            border[count] = node
            count, node = count + 1, node + 1
            continue
        stop = links[node, NEXT] if mine[first] else node + 1
        source, target = whole[node:stop].ravel(), masses[node:stop].ravel()
        for at in range(len(source)):
            target[at] = source[at] * mine[first]
        node = links[node, NEXT]
    for at in range(count - 1, -1, -1):
        _join_children(links, masses, border[at])


@lean_kernel
def overall_rate(sample: Sample) -> float:
    return sample.hit_total / sample.masses[0, WEIGHT]


@lean_kernel
def pool(sample: Sample, center: Focus, reach: float, opening: float) -> int:
    """Fill the points for centers within `reach` of this one, and say how many there are.

    A node whose radius is under `opening` times its distance becomes a point for its hits, at
    their center of gravity, and one for its other queries.
    """
    links, balls, masses, points = sample.links, sample.balls, sample.masses, sample.points
    hit_cells, hits, vectors = sample.hit_cells, sample.hits, sample.vectors
    node = count = hit = 0
    while node < len(links):
        radius = balls[node, SIZE]
        if masses[node, WEIGHT] > 0 and radius > opening * reach / 2:
            squared = (
                (balls[node, 0] - center.x) ** 2
                + (balls[node, 1] - center.y) ** 2
                + (balls[node, 2] - center.z) ** 2
            )
            if squared < (radius / opening + reach) ** 2:
                node += 1
                continue
        x = y = z = pooled = 0.0
        while hit < len(hits) and hit_cells[hit] < links[node, STOP]:
            cell, s = hit_cells[hit], hits[hit]
            x, y, z = x + s * vectors[0, cell], y + s * vectors[1, cell], z + s * vectors[2, cell]
            pooled += s
            hit += 1
        total = masses[node, WEIGHT]
        if pooled > 0 and radius > 0:
            scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-300)
            points[X, count], points[Y, count], points[Z, count] = x * scale, y * scale, z * scale
            points[HITS, count] = points[TOTAL, count] = pooled
            total, pooled = max(total - pooled, 0.0), 0.0
            count += 1
        if total > 0:
            for axis in range(3):
                points[axis, count] = masses[node, axis]
            points[HITS, count], points[TOTAL, count] = pooled, total
            count += 1
        node = links[node, NEXT]
    while count % _LANES:  # empty points, as a loop's odd last turns cost more than a whole vector
        points[X, count] = points[Y, count] = points[Z, count] = 0.0
        points[HITS, count] = points[TOTAL, count] = 0.0
        count += 1
    return count


@lean_kernel
def unpool(sample: Sample) -> int:
    """Fill the points with the cells themselves, for the exact likelihood."""
    points, count = sample.points, len(sample.totals)
    for axis in range(3):
        for cell in range(count):
            points[axis, cell] = sample.vectors[axis, cell]
    for cell in range(count):
        points[HITS, cell], points[TOTAL, cell] = 0.0, sample.totals[cell]
    for hit in range(len(sample.hits)):
        points[HITS, sample.hit_cells[hit]] = sample.hits[hit]
    return count
