"""One term's counts on the tree of places, and the points that its likelihood is summed over."""

import math
from typing import NamedTuple

import numpy as np

from spatialfocus.model.likelihood import HITS, OWNER, POINT_ROWS, TOTAL, Focus, X, Y, Z
from spatialfocus.model.spread import COARSE, END, FINE, Spread
from spatialfocus.places.tree import FIRST, NEXT, SIZE, STOP, Tree
from spatialfocus.runtime.kernels import aligned_zeros, kernel, lean_kernel

WEIGHT = 3
_LANES = 8
# An area is one point from this many times its radius away, and a few spots from this many.
_ONE_POINT_FROM, _FEW_SPOTS_FROM = 6.0, 1.8


class Sample(NamedTuple):
    """One term's data, with cells in the tree's order, and the room to work on it.

    `masses` has each node's center of gravity and its `n` as WEIGHT. `hit_cells` ascend.
    `min_angle` is d0, and `max_gap` how far from any place a center may lie, both in radians.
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
    max_gap: float
    spread: Spread
    points: np.ndarray


def point_buffer(count: int) -> np.ndarray:
    """Rows that start on cache lines."""
    return aligned_zeros((POINT_ROWS, (count // _LANES + 2) * _LANES), np.float64)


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
        is_place = links[node, NEXT] == node + 1
        if not is_place and masses[node, WEIGHT] > 0 and radius > opening * reach / 2:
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
        if pooled > 0 and not is_place:
            scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-300)
            points[X, count], points[Y, count], points[Z, count] = x * scale, y * scale, z * scale
            points[HITS, count] = points[TOTAL, count] = pooled
            points[OWNER, count] = -1
            total, pooled = max(total - pooled, 0.0), 0.0
            count += 1
        if total > 0:
            for axis in range(3):
                points[axis, count] = masses[node, axis]
            points[HITS, count], points[TOTAL, count] = pooled, total
            points[OWNER, count] = links[node, FIRST] if is_place else -1
            count += 1
        node = links[node, NEXT]
    while count % _LANES:  # empty points, as a loop's odd last turns cost more than a whole vector
        points[X, count] = points[Y, count] = points[Z, count] = 0.0
        points[HITS, count], points[TOTAL, count], points[OWNER, count] = 0.0, 0.0, -1
        count += 1
    _add_spots(sample, count, center, reach)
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
    for cell in range(len(sample.spread.radii)):
        points[OWNER, cell] = cell
    _add_spots(sample, count, Focus(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0), 2.0)
    return count


@lean_kernel
def _add_spots(sample: Sample, count: int, center: Focus, reach: float) -> None:
    """After the points, whose OWNER is their place, put the spots of the areas near the center."""
    points, (radii, spans, spots, _), end = sample.points, sample.spread, count
    for point in range(count if len(radii) else 0):
        area = int(points[OWNER, point])
        squared = (points[X, point] - center.x) ** 2 + (points[Y, point] - center.y) ** 2
        gap = max(math.sqrt(squared + (points[Z, point] - center.z) ** 2) - reach, 0.0)
        if area < 0 or gap >= _ONE_POINT_FROM * radii[area]:
            continue
        few = gap > _FEW_SPOTS_FROM * radii[area]
        for spot in range(spans[area, COARSE if few else FINE], spans[area, FINE if few else END]):
            for axis in range(3):
                points[axis, end] = spots[spot, axis]
            points[TOTAL, end], points[OWNER, end] = spots[spot, WEIGHT], point
            end += 1
    points[OWNER, end] = -1
