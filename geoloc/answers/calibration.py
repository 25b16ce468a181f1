"""Making stated probabilities true, from examples that the model has not learned."""

import numpy as np
lazy from scipy.optimize import minimize_scalar

from geoloc.answers.belief import RING_EDGES_KM

_FEWEST_CHECKS = 20


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row of log scores as probabilities."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    np.exp(shifted, out=shifted)
    shifted /= shifted.sum(axis=1, keepdims=True)
    return shifted


def best_sharpness(scores: np.ndarray, truth: np.ndarray) -> float:
    """The factor on log `scores` that makes the columns `truth` most likely: 1 / temperature."""

    def loss(log_factor: float) -> float:
        right = softmax(scores * np.float32(np.exp(log_factor)))[np.arange(len(truth)), truth]
        # The small pull towards 1 settles the cases that are all right, or few.
        return float(log_factor**2 / 2 - np.log(right + 1e-9).sum(dtype=float))

    found = minimize_scalar(loss, bounds=(-8, 3), method="bounded", options={"xatol": 0.005})
    return float(np.exp(found.x))


def needed_level(levels: np.ndarray, coverage: float) -> float:
    """How much of the posterior must be taken to hold the truth with probability `coverage`.

    `levels` are the masses that it took for held-out examples, sorted: split conformal prediction.
    """
    if len(levels) < _FEWEST_CHECKS:
        return coverage
    ranks = np.arange(len(levels) + 2) / (len(levels) + 1)
    # Where every example was easy, next to no mass held it, which says nothing of a vague text.
    return max(float(np.interp(coverage, ranks, np.r_[0, levels, 1])), coverage**2)


def level_at(within: np.ndarray, radius_km: np.ndarray) -> np.ndarray:
    """The mass within a radius, for each row of `Beliefs.mass_within`."""
    ring = np.interp(radius_km, RING_EDGES_KM, np.arange(len(RING_EDGES_KM)))
    inner, rows = np.minimum(ring.astype(int), len(RING_EDGES_KM) - 2), np.arange(len(within))
    return within[rows, inner] + (ring - inner) * (within[rows, inner + 1] - within[rows, inner])


def radius_at(within: np.ndarray, level: float) -> np.ndarray:
    """The inverse of `level_at`."""
    inner, rows = (within[:, 1:-1] < level).sum(axis=1), np.arange(len(within))
    part = (level - within[rows, inner]) / (within[rows, inner + 1] - within[rows, inner])
    return np.interp(inner + part, np.arange(len(RING_EDGES_KM)), RING_EDGES_KM)
