"""The coarse mesh: a quick score of every candidate center, to find where to search closely.

For small p the log-likelihood at center z is S log C - alpha A(z) - C Z(z, alpha). Z does not
depend on the term, so it is tabulated once for a ladder of alphas, and then C = S / Z.
"""

import math
from typing import NamedTuple

import numpy as np

from spatialfocus.focus.likelihood import NO_BACKGROUND, Focus
from spatialfocus.focus.tree import (
    SIZE,
    Sample,
    Tree,
    cut,
    group_of_cell,
    overall_rate,
)
from spatialfocus.focus.vector_math import arc, log
from spatialfocus.parallel import kernel

ALPHAS = np.concatenate([[0], 0.002 * 1.5 ** np.arange(21)])
MESH_SIZE = 2000
# Weights below e^-60 change nothing, and would be slow denormal numbers in single precision.
_LOWEST_EXPONENT = -60.0
# Below this Z is close to N, and a common term magnifies any rounding of the difference.
_SMALL_ALPHA = 0.1


class Mesh(NamedTuple):
    """Groups of cells. Each is a candidate center, and is one point in the coarse likelihood."""

    nodes: np.ndarray
    group_of_cell: np.ndarray
    vectors: np.ndarray
    log_distances: np.ndarray
    spacing: float


def build_mesh(tree: Tree, masses: np.ndarray, min_angle: float, size: int = MESH_SIZE) -> Mesh:
    nodes = cut(tree, size)
    radii, vectors = tree.balls[nodes, SIZE], np.ascontiguousarray(masses[nodes, :3])
    log_distances = _log_distances(np.ascontiguousarray(vectors.T), radii, min_angle)
    spacing = max(1.5 * radii.max(), min_angle)
    return Mesh(nodes, group_of_cell(tree, nodes), vectors, log_distances, spacing)


def log_normalisers(mesh: Mesh, group_totals: np.ndarray) -> np.ndarray:
    """log(Z / N) by alpha and candidate, for each row of totals by group, whose sum is N."""
    totals = np.atleast_2d(group_totals)
    shares = (totals / totals.sum(axis=1, keepdims=True)).astype(np.float32)
    table = np.empty((len(totals), len(ALPHAS), len(mesh.nodes)), np.float32)
    weights = np.empty_like(mesh.log_distances)
    for rung, alpha in enumerate(ALPHAS):
        np.multiply(mesh.log_distances, np.float32(-alpha), out=weights)
        if alpha < _SMALL_ALPHA:
            table[:, rung] = np.log1p(shares @ np.expm1(weights, out=weights))
        else:
            np.exp(np.maximum(weights, _LOWEST_EXPONENT, out=weights), out=weights)
            table[:, rung] = np.log(shares @ weights + 1e-35)
    return table


@kernel
def _log_distances(vectors: np.ndarray, radii: np.ndarray, min_angle: float) -> np.ndarray:
    xs, ys, zs = vectors[0], vectors[1], vectors[2]
    table = np.empty((len(radii), len(radii)), np.float32)
    for group in range(len(radii)):
        row, nearest = table[group], max(radii[group] / 2, min_angle)
        x, y, z = xs[group], ys[group], zs[group]
        for i in range(len(radii)):
            angle = arc((xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2)
            row[i] = log(max(angle, nearest) / min_angle)
    return table


@kernel
def score_mesh(
    mesh: Mesh, log_z: np.ndarray, hit_cells: np.ndarray, hits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's gain in nats over no focus, and the rung of the alpha that gives it."""
    size, total = len(mesh.nodes), hits.sum()
    mean = np.zeros(size, np.float32)
    waiting = 0.0
    for hit in range(len(hits)):
        group = mesh.group_of_cell[hit_cells[hit]]
        waiting += hits[hit]
        if hit + 1 == len(hits) or mesh.group_of_cell[hit_cells[hit + 1]] != group:
            row, share = mesh.log_distances[group], np.float32(waiting / total)
            for i in range(size):
                mean[i] += share * row[i]
            waiting = 0.0
    gains, rungs = np.zeros(size, np.float32), np.zeros(size, np.int32)
    for rung in range(1, len(ALPHAS)):
        row, alpha = log_z[rung], np.float32(ALPHAS[rung])
        for i in range(size):
            gain = np.float32(total) * (-row[i] - alpha * mean[i])
            rungs[i] = np.int32(rung) if gain > gains[i] else rungs[i]
            gains[i] = max(gain, gains[i])
    return gains, rungs


@kernel
def _start_at(vector: np.ndarray, rate: float, log_z: np.ndarray, rung: int, group: int) -> Focus:
    log_peak = math.log(rate) - log_z[rung, group]
    return Focus(vector[0], vector[1], vector[2], log_peak, ALPHAS[rung], NO_BACKGROUND, -np.inf)


@kernel
def basins(
    mesh: Mesh, log_z: np.ndarray, gains: np.ndarray, rungs: np.ndarray, rate: float, most: int
) -> list[Focus]:
    """The best candidates, no two of them neighbours, for a term of this overall rate."""
    found = []
    left, vectors = gains.copy(), mesh.vectors
    for _ in range(most):
        best = 0
        for i in range(len(left)):
            if left[i] > left[best]:
                best = i
        if left[best] < 0:
            break
        found.append(_start_at(vectors[best], rate, log_z, rungs[best], best))
        row = mesh.log_distances[best]
        for i in range(len(left)):
            squared = 0.0
            for axis in range(3):
                squared += (vectors[i, axis] - vectors[best, axis]) ** 2
            if squared < (2 * mesh.spacing) ** 2 or row[i] == 0:
                left[i] = -1
    return found


@kernel
def strongest_cells(
    sample: Sample,
    mesh: Mesh,
    log_z: np.ndarray,
    gains: np.ndarray,
    rungs: np.ndarray,
    by_surprise: bool,
    most: int,
) -> list[Focus]:
    """The term's own cells that promise most as centers: the surface has sharp peaks at them.

    A cell promises its group's gain, plus what its own hits add once they lie at distance 0. Or,
    `by_surprise`, it promises what a rate of its own would gain, as suits a background model.
    """
    overall = overall_rate(sample)
    promise = np.empty(len(sample.hits))
    for hit in range(len(promise)):
        cell, s = sample.hit_cells[hit], sample.hits[hit]
        group, n = mesh.group_of_cell[cell], sample.totals[cell]
        if by_surprise:
            ratio = max(s / (n * overall), 1.0)
            promise[hit] = s * (math.log(ratio) - 1 + 1 / ratio)
        else:
            lift = ALPHAS[rungs[group]] * mesh.log_distances[group, group]
            expected = n * overall * math.exp(-log_z[rungs[group], group] - lift)
            lift = min(lift, math.log(max(s / expected, 1.0)))
            promise[hit] = gains[group] + s * lift - expected * math.expm1(lift)
    found = []
    for _ in range(min(most, len(promise))):
        best = np.argmax(promise)
        promise[best] = -np.inf
        cell = sample.hit_cells[best]
        group = mesh.group_of_cell[cell]
        found.append(_start_at(sample.vectors[:, cell].copy(), overall, log_z, rungs[group], group))
    return found
