"""Probabilities of counts, and q-values, which allow for how many things were tested."""

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import betaln, xlog1py, xlogy


def q_values(p_values: np.ndarray, tests: int | None = None) -> np.ndarray:
    """Benjamini and Hochberg's adjustment. Any further `tests` are taken to have had p = 1."""
    order = np.argsort(p_values)
    adjusted = p_values[order] * (tests or len(order)) / np.arange(1, len(order) + 1)
    q = np.empty(len(order))
    q[order] = np.minimum(np.minimum.accumulate(adjusted[::-1])[::-1], 1)
    return q


def poisson_interval(count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a 95% interval for the mean, by Byar's approximation of the exact one."""
    fewer, more = np.maximum(count, 1e-9), count + 1
    low = fewer * np.maximum(1 - 1 / (9 * fewer) - 1.96 / (3 * np.sqrt(fewer)), 0) ** 3
    return low, more * (1 - 1 / (9 * more) + 1.96 / (3 * np.sqrt(more))) ** 3


def binomial_log_probability(count: ArrayLike, total: ArrayLike, rate: ArrayLike) -> np.ndarray:
    """log of (total choose count) rate^count (1 - rate)^(total - count), for fractions too."""
    misses = np.maximum(np.subtract(total, count), 0)
    ways = -np.log1p(total) - betaln(np.add(count, 1), misses + 1)
    return ways + xlogy(count, rate) + xlog1py(misses, np.negative(rate))
