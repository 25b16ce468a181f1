"""Evidence for a focus that allows for cells whose rates vary at random.

A cell's count is taken as negative binomial, with variance clump m + kappa m^2 around its mean m.
The focus and the constant rate each get a kappa, so a few odd cells cannot pass for a focus.
"""

import math

import numpy as np

from spatialfocus.model.likelihood import HITS, TOTAL
from spatialfocus.runtime.kernels import kernel, lean_kernel
from spatialfocus.runtime.vector_math import exp, log

_SHAPE, _SIZE, _HITS, _CELLS = range(4)
_SHAPE_CLASSES = 24
_SIZE_CLASSES = 64
_LOWEST_LOG_KAPPA, _HIGHEST_LOG_KAPPA = -9.0, 9.0
# Unbounded, chance would explain any term that is found in one cell alone.
_CHANCE_KAPPA, _CHANCE_FACTOR = 6.0, 4.0
_SHORT_PRODUCT = 8
_LOG_VARIANCE = 1.5


@lean_kernel
def _clump_size(groups: np.ndarray, size: int) -> float:
    """How many occurrences come at a time, as with weighted rows, or repeats by unknown users.

    It is the mean count of the cells that expect next to none and have some, over a Poisson's.
    """
    hits, smallest = groups[_HITS], np.inf
    for i in range(size):
        if hits[i] > 0:
            smallest = min(smallest, hits[i])
    cells = found = expected = 0.0
    for i in range(size):
        mean = groups[_SIZE, i] * exp(groups[_SHAPE, i]) / max(smallest, 1.0)
        if hits[i] > 0 and mean < 0.3:
            cells, expected = cells + 1, expected + 1 + mean / 2
            found += min(hits[i], 4 * max(smallest, 1.0))  # a second hub is no clump
    return found / expected if cells >= 8 and found > 1.25 * expected else 1.0


@kernel
def _grouped(points: np.ndarray, log_rates: np.ndarray) -> tuple[np.ndarray, int]:
    """The cells with hits, and then the others in classes of like size and rate."""
    hits, totals, count = points[HITS], points[TOTAL], len(log_rates)
    highest, lowest = -np.inf, np.inf
    for i in range(count):
        highest, lowest = max(highest, log_rates[i]), min(lowest, log_rates[i])
    scale = (_SHAPE_CLASSES - 1) / max(min(highest - lowest, 18.0), 1e-9)
    classes = np.zeros((_SHAPE_CLASSES * _SIZE_CLASSES, 3))
    groups = np.empty((4, count))
    with_hits = 0
    for i in range(count):
        if hits[i] > 0:
            groups[_SHAPE, with_hits], groups[_SIZE, with_hits] = log_rates[i], totals[i]
            groups[_HITS, with_hits], groups[_CELLS, with_hits] = hits[i], 1.0
            with_hits += 1
        elif totals[i] > 0:
            octave = int(np.float64(totals[i]).view(np.int64) >> 52) - 1023
            like = min(int((highest - log_rates[i]) * scale), _SHAPE_CLASSES - 1) * _SIZE_CLASSES
            like += min(max(octave, 0), _SIZE_CLASSES - 1)
            classes[like, 0] += totals[i] * log_rates[i]
            classes[like, 1] += totals[i]
            classes[like, 2] += 1
    size = with_hits
    for like in range(len(classes)):
        if classes[like, 2] > 0:
            groups[_SHAPE, size] = classes[like, 0] / classes[like, 1]
            groups[_SIZE, size] = classes[like, 1] / classes[like, 2]
            groups[_HITS, size], groups[_CELLS, size] = 0.0, classes[like, 2]
            size += 1
    return groups, size


@lean_kernel
def _fit_means(
    groups: np.ndarray, size: int, kappa: float, level: float, slope: float, free_slope: bool
) -> tuple[float, float, float]:
    """Maximise over the means, n exp(level + slope * shape), for one kappa."""
    shapes, sizes, hits, cells = groups[_SHAPE], groups[_SIZE], groups[_HITS], groups[_CELLS]
    best, best_level, best_slope = -np.inf, level, slope
    for _ in range(20):
        value = g0 = g1 = h00 = h01 = h11 = 0.0
        for i in range(size):
            x, s = shapes[i], hits[i]
            log_rate = min(max(level + slope * x, -600.0), 30.0)
            mean = sizes[i] * exp(log_rate)
            spread = 1 + kappa * mean
            value += s * log_rate - cells[i] * (s + 1 / kappa) * log(spread)
            residual = cells[i] * (s - mean) / spread
            weight = cells[i] * mean * (1 + kappa * s) / (spread * spread)
            g0, g1 = g0 + residual, g1 + residual * x
            h00, h01, h11 = h00 + weight, h01 + weight * x, h11 + weight * x * x
        if not value >= best:
            level, slope = (level + 3 * best_level) / 4, (slope + 3 * best_slope) / 4
            continue
        best, best_level, best_slope = value, level, slope
        d1 = (g1 - g0 * h01 / h00) / (h11 - h01 * h01 / h00 + 1e-9) if free_slope else 0.0
        d1 = min(max(d1, -slope), 1.0)
        d0 = (g0 - h01 * d1) / h00
        level, slope = level + d0, slope + d1
        if g0 * d0 + g1 * d1 < 0.05:
            best += (g0 * d0 + g1 * d1) / 2
            break
    # log(Gamma(s + 1/kappa) / Gamma(1/kappa) * kappa^s), which is a short product for small s.
    log_kappa, at_zero = math.log(kappa), math.lgamma(1 / kappa)
    for i in range(size):
        s = hits[i]
        if s == 0:
            break
        if s > _SHORT_PRODUCT or s != int(s):
            best += math.lgamma(s + 1 / kappa) - at_zero + s * log_kappa
        elif s > 1:
            product = 1.0
            for earlier in range(1, int(s)):
                product *= 1 + earlier * kappa
            best += log(product)
    return best, best_level, best_slope


@lean_kernel
def _fit(
    groups: np.ndarray, size: int, level: float, slope: float, high: float
) -> tuple[float, float]:
    """The highest log-likelihood, up to a constant, and its kappa, which is at most e^high."""
    free_slope, ratio = slope != 0, (math.sqrt(5) - 1) / 2
    low = _LOWEST_LOG_KAPPA
    best_at = high - ratio * (high - low)
    best, level, slope = _fit_means(groups, size, math.exp(best_at), level, slope, free_slope)
    trial = -np.inf
    while high - low > 0.02 and (high - low > 1 or best - trial > 0.05):
        at = low + high - best_at
        trial, new_level, new_slope = _fit_means(
            groups, size, math.exp(at), level, slope, free_slope
        )
        if trial > best:
            best, trial, best_at, at, level, slope = trial, best, at, best_at, new_level, new_slope
        low, high = (at, high) if at < best_at else (low, at)
    return best, math.exp(best_at)


@lean_kernel
def _fluke(groups: np.ndarray, size: int, rate: float, chance: float, kappa: float) -> float:
    """How much less a cell at the peak would surprise a constant rate, were rates log-normal.

    A gamma's tail is short, so of a thousand cells one would often pass for a focus. `chance` is
    the constant rate's kappa, and `kappa` is what the focus leaves.
    """
    peak, most, variance = -np.inf, 0.0, _LOG_VARIANCE * log(1 + kappa)
    for i in range(size):
        peak = max(peak, groups[_SHAPE, i])
    for i in range(size):
        s, mean = groups[_HITS, i], rate * groups[_SIZE, i]
        if s > mean and groups[_SHAPE, i] > peak - 1:
            gamma = s * log(s / mean) - (s + 1 / chance) * log(
                (1 + chance * s) / (1 + chance * mean)
            )
            most = max(most, gamma - (log(s / mean) + variance / 2) ** 2 / (2 * (variance + 1 / s)))
    return most


@kernel
def weigh_evidence(points: np.ndarray, log_rates: np.ndarray) -> tuple[float, float, float]:
    """The gain in nats of rates of this shape over a constant rate, their kappa, and the clump.

    `points` are the cells themselves, as `unpool` leaves them.
    """
    groups, size = _grouped(points, log_rates)
    clump = _clump_size(groups, size)
    hits = total = 0.0
    for i in range(size):
        groups[_HITS, i], groups[_SIZE, i] = groups[_HITS, i] / clump, groups[_SIZE, i] / clump
        hits, total = hits + groups[_HITS, i], total + groups[_SIZE, i] * groups[_CELLS, i]
    shaped, kappa = _fit(groups, size, 0.0, 1.0, _HIGHEST_LOG_KAPPA)
    highest = math.log(max(_CHANCE_KAPPA, _CHANCE_FACTOR * kappa))
    constant, chance = _fit(groups, size, math.log(hits / total), 0.0, highest)
    fluke = _fluke(groups, size, hits / total, chance, kappa)
    return max(shaped - constant - fluke, 0.0), kappa, clump
