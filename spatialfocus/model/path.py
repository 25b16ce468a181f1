"""The cheapest path through candidate centers, and how much smoothing the data call for."""

import numpy as np

from spatialfocus.places.sphere import EARTH_RADIUS_KM, chord_to_km
from spatialfocus.runtime.kernels import kernel
from spatialfocus.runtime.vector_math import squared_arc

_PLAUSIBLE_NATS = 20
_STEP_LADDER = 20


def cheapest_path(costs: np.ndarray, candidates: np.ndarray, smoothing: np.ndarray) -> np.ndarray:
    """Each window's candidate on the path of least cost, exactly, by dynamic programming.

    `candidates[t]` has a unit vector for each of `costs[t]`. Moving d km from window t to the
    next costs `smoothing[t] * d^2`.
    """
    total, came_from = np.array(costs[0], float), []
    for window in range(1, len(costs)):
        before, here = (np.ascontiguousarray(candidates[t].T) for t in (window - 1, window))
        total, origins = _relax(total, before, here, smoothing[window - 1] * EARTH_RADIUS_KM**2)
        total += costs[window]
        came_from.append(origins)
    path = [int(total.argmin())]
    for origins in reversed(came_from):
        path.append(int(origins[path[-1]]))
    return np.array(path[::-1])


@kernel
def _relax(
    totals: np.ndarray, before: np.ndarray, here: np.ndarray, price: float
) -> tuple[np.ndarray, np.ndarray]:
    xs, ys, zs = here[0], here[1], here[2]
    best, origins = np.full(len(xs), np.inf), np.zeros(len(xs), np.int32)
    for origin in range(len(totals)):
        x, y, z, so_far = before[0, origin], before[1, origin], before[2, origin], totals[origin]
        for i in range(len(xs)):
            cost = so_far + price * squared_arc(
                (xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2
            )
            origins[i] = np.int32(origin) if cost < best[i] else origins[i]
            best[i] = min(cost, best[i])
    return best, origins


def likeliest_step_km(
    costs: np.ndarray, candidates: np.ndarray, follows: np.ndarray, shortest_km: float
) -> float:
    """A random walk's deviation along each axis, averaged by how likely it makes the windows.

    The windows must not overlap, and `follows[t]` says that window t comes right after t - 1.
    """
    excess = costs - costs.min(axis=1, keepdims=True)
    plausible = (excess < _PLAUSIBLE_NATS).any(axis=0)
    likelihoods = np.exp(-np.minimum(excess[:, plausible], 300).astype(float))
    chords = np.sqrt(np.maximum(2 - 2 * candidates[plausible] @ candidates.T, 0))
    squared = chord_to_km(chords) ** 2
    steps = np.geomspace(shortest_km, max(np.sqrt(squared.max()), 2 * shortest_km), _STEP_LADDER)
    scores = []
    for step in steps:
        moves = np.exp(-np.minimum(squared / (2 * step**2), 300))
        moves = moves[:, plausible] / moves.sum(axis=1, keepdims=True)
        belief, score = np.ones(len(moves)), 0.0
        for likelihood, chained in zip(likelihoods, follows, strict=True):
            belief = likelihood * (belief @ moves if chained else 1)
            score += np.log(belief.sum())
            belief /= belief.sum()
        scores.append(score)
    odds = np.exp(np.array(scores) - max(scores))
    return float(np.exp(np.average(np.log(steps), weights=odds)))
