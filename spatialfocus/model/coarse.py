"""The coarse mesh: a quick score of every candidate center, to find where to search closely.

For small p the log-likelihood at center z is S log C - alpha A(z) - C Z(z, alpha). Z does not
depend on the term, so it is tabulated once for a ladder of alphas, and then C = S / Z.
"""

import math
from typing import NamedTuple

import numpy as np

from spatialfocus.model.likelihood import (
    LOG_LIKELIHOOD,
    NO_BACKGROUND,
    Focus,
    focus_in,
    store,
)
from spatialfocus.model.sample import Sample, overall_rate
from spatialfocus.places.tree import SIZE, Tree, cut, group_of_cell
from spatialfocus.runtime.kernels import inline_kernel, kernel, lean_kernel
from spatialfocus.runtime.threads import slices, thread_map
from spatialfocus.runtime.vector_math import log, squared_distance

_CANDIDATES_IN_CACHE = 128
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
    neighbourhood: float  # the log distance within which two groups are in one basin


def build_mesh(tree: Tree, masses: np.ndarray, min_angle: float, size: int = MESH_SIZE) -> Mesh:
    nodes = cut(tree, size)
    radii, vectors = tree.balls[nodes, SIZE], np.ascontiguousarray(masses[nodes, :3])
    log_distances = _log_distances(np.ascontiguousarray(vectors.T), radii, min_angle)
    spacing = max(1.5 * radii.max(), min_angle)
    neighbourhood = math.log(2 * spacing / min_angle)
    return Mesh(nodes, group_of_cell(tree, nodes), vectors, log_distances, spacing, neighbourhood)


def log_normalisers(mesh: Mesh, group_totals: np.ndarray) -> np.ndarray:
    """log(Z / N) by alpha and candidate, for each row of totals by group, whose sum is N."""
    totals = np.atleast_2d(group_totals)
    shares = (totals / totals.sum(axis=1, keepdims=True)).astype(np.float32)
    table = np.empty((len(totals), len(ALPHAS), len(mesh.nodes)), np.float32)

    def fill(some: slice) -> None:
        distances = np.ascontiguousarray(mesh.log_distances[:, some])
        weights = np.empty_like(distances)
        for rung, alpha in enumerate(ALPHAS):
            np.multiply(distances, np.float32(-alpha), out=weights)
            if alpha < _SMALL_ALPHA:
                table[:, rung, some] = np.log1p(shares @ np.expm1(weights, out=weights))
            else:
                np.exp(np.maximum(weights, _LOWEST_EXPONENT, out=weights), out=weights)
                table[:, rung, some] = np.log(shares @ weights + 1e-35)

    threads = 1 if len(totals) > 1 else None  # a track's windows are on threads already
    list(thread_map(fill, slices(len(mesh.nodes), _CANDIDATES_IN_CACHE), threads))
    return table


@kernel
def _log_distances(vectors: np.ndarray, radii: np.ndarray, min_angle: float) -> np.ndarray:
    xs, ys, zs = vectors[0], vectors[1], vectors[2]
    table = np.empty((len(radii), len(radii)), np.float32)
    for group in range(len(radii)):
        row, nearest = table[group], (radii[group] / 2) ** 2
        x, y, z = xs[group], ys[group], zs[group]
        for i in range(len(radii)):
            squared = (xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2
            row[i] = log(squared_distance(max(squared, nearest), min_angle)) / 2
    return table


@kernel
def score_mesh(mesh: Mesh, log_z: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's gain in nats over no focus, and the rung of the alpha that gives it."""
    size, hit_cells, hits, total = len(mesh.nodes), sample.hit_cells, sample.hits, sample.hit_total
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


@lean_kernel
def _start_at(
    x: float, y: float, z: float, rate: float, log_z: np.ndarray, rung: int, group: int, rank: float
) -> Focus:
    return Focus(x, y, z, math.log(rate) - log_z[rung, group], ALPHAS[rung], NO_BACKGROUND, rank)


@lean_kernel
def basins(
    mesh: Mesh,
    log_z: np.ndarray,
    gains: np.ndarray,
    rungs: np.ndarray,
    rate: float,
    starts: np.ndarray,
) -> int:
    """Fill `starts` with the best candidates, no two of them neighbours, and count them.

    `rate` is the term's overall rate. This uses up the `gains`.
    """
    for found in range(len(starts)):
        best, highest = 0, gains[0]
        for i in range(len(gains)):
            if gains[i] > highest:
                best, highest = i, gains[i]
        if highest < 0:
            return found
        x, y, z = mesh.vectors[best, 0], mesh.vectors[best, 1], mesh.vectors[best, 2]
        store(_start_at(x, y, z, rate, log_z, rungs[best], best, -np.inf), starts[found])
        row = mesh.log_distances[best]
        for i in range(len(gains)):
            gains[i] = np.float32(-1) if row[i] < mesh.neighbourhood else gains[i]
    return len(starts)


@inline_kernel
def surprise(hits: float, expected: float) -> float:
    """What a Poisson likelihood would gain if a count that is too high got a rate of its own."""
    ratio = max(hits / max(expected, 1e-200), 1.0)
    return hits * (log(ratio) - 1 + 1 / ratio)


@lean_kernel
def strongest_cells(
    sample: Sample,
    mesh: Mesh,
    log_z: np.ndarray,
    gains: np.ndarray,
    rungs: np.ndarray,
    by_surprise: bool,
    starts: np.ndarray,
) -> None:
    """Fill `starts` with the term's own cells that promise most: the surface peaks at them.

    A cell promises its group's gain, plus what its own hits add once they lie at distance 0. Or,
    `by_surprise`, it promises what a rate of its own would gain, as suits a background model.
    """
    overall, found = overall_rate(sample), 0
    for hit in range(len(sample.hits)):
        cell, s = sample.hit_cells[hit], sample.hits[hit]
        group, n = mesh.group_of_cell[cell], sample.totals[cell]
        if by_surprise:
            promise = surprise(s, n * overall)
        else:
            lift = ALPHAS[rungs[group]] * mesh.log_distances[group, group]
            expected = n * overall * math.exp(-log_z[rungs[group], group] - lift)
            lift = min(lift, math.log(max(s / expected, 1.0)))
            promise = gains[group] + s * lift - expected * math.expm1(lift)
        place, found = found, min(found + 1, len(starts))
        while place > 0 and promise > starts[place - 1, LOG_LIKELIHOOD]:
            if place < found:
                store(focus_in(starts[place - 1]), starts[place])
            place -= 1
        if place < found:
            x, y, z = sample.vectors[0, cell], sample.vectors[1, cell], sample.vectors[2, cell]
            store(_start_at(x, y, z, overall, log_z, rungs[group], group, promise), starts[place])
