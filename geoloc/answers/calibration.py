"""Making stated probabilities true, from examples that the model has not learned."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize, minimize_scalar

from geoloc.answers.belief import RING_EDGES_KM

FEWEST_CHECKS = 20


@dataclass(frozen=True)
class Levels:
    """How much of the posterior it took for a radius, and for an area, to hold each held-out
    position, sorted: split conformal prediction. They came from so many `independent` authors."""

    radius: np.ndarray
    area: np.ndarray
    independent: np.ndarray

    @classmethod
    def of(cls, radius: np.ndarray, area: np.ndarray, independent: float) -> Levels:
        return cls(np.sort(radius), np.sort(area), np.array([independent], float))

    def of_radius(self, coverage: float) -> float:
        return needed_level(self.radius, coverage, self.independent[0])

    def of_area(self, coverage: float) -> float:
        return needed_level(self.area, coverage, self.independent[0])


NO_LEVELS = Levels.of(np.empty(0), np.empty(0), 0)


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


def best_weights(
    terms: np.ndarray, truth: np.ndarray, usual: np.ndarray
) -> tuple[np.ndarray, float]:
    """The weights of some `terms` of log scores that make the columns `truth` most likely, pulled
    a little towards the `usual` ones; and the mean log loss."""
    flat, rows = terms.reshape(len(terms), -1), np.arange(len(truth))
    sizes = terms.std(axis=2).mean(axis=1, dtype=float) + 0.01

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(((usual + steps / sizes).astype("f4") @ flat).reshape(terms.shape[1:]))
        value = steps @ steps - np.log(chances[rows, truth] + 1e-12).sum(dtype=float)
        chances[rows, truth] -= 1
        return value / len(rows), (2 * steps + flat @ chances.ravel() / sizes) / len(rows)

    found = minimize(loss, np.zeros(len(terms)), jac=True, method="L-BFGS-B", tol=1e-5)
    return (usual + found.x / sizes).astype(np.float32), float(found.fun)


def needed_level(levels: np.ndarray, coverage: float, independent: float = np.inf) -> float:
    """How much of the posterior must be taken to hold the truth with probability `coverage`.

    The fewer the independent `levels`, the more is added for their own luck: a standard error.
    """
    if len(levels) < FEWEST_CHECKS:
        return coverage
    aim = coverage + np.sqrt(coverage * (1 - coverage) / independent)
    ranks = np.arange(len(levels) + 2) / (len(levels) + 1)
    # Where every example was easy, next to no mass held it, which says nothing of a vague text.
    return max(float(np.interp(aim, ranks, np.r_[0, levels, 1])), coverage**2)


def level_at(within: np.ndarray, radius_km: np.ndarray) -> np.ndarray:
    """The mass within a radius, for each row of `Beliefs.mass_within`."""
    ring = np.interp(radius_km, RING_EDGES_KM, np.arange(len(RING_EDGES_KM)))
    inner, rows = np.minimum(ring.astype(int), len(RING_EDGES_KM) - 2), np.arange(len(within))
    return within[rows, inner] + (ring - inner) * (within[rows, inner + 1] - within[rows, inner])


def radius_at(within: np.ndarray, level: float | np.ndarray) -> np.ndarray:
    """The inverse of `level_at`."""
    inner, rows = (within[:, 1:-1] < np.reshape(level, (-1, 1))).sum(axis=1), np.arange(len(within))
    part = (level - within[rows, inner]) / (within[rows, inner + 1] - within[rows, inner])
    return np.interp(inner + part, np.arange(len(RING_EDGES_KM)), RING_EDGES_KM)
