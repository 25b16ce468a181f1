"""The evidence that a term's rates have some shape, rather than being the same everywhere."""

import math

import numpy as np
lazy from scipy.special import gammaincc

from spatialfocus.runtime.kernels import kernel, lean_kernel
from spatialfocus.runtime.vector_math import exp
from spatialfocus.stats.chance import Chance, likely_kappa, log_probability, plausible_kappa

# Beyond this many nats, no question of chance is left.
OVERWHELMING_EVIDENCE = 60

_SHAPE, _SIZE, _HITS, _PLACES = range(4)
_SHAPE_CLASSES, _SIZE_CLASSES = 24, 64
_ROUNDS = 5
# A second hub is no unevenness, so a residual counts for this many variances at most.
_LARGEST_RESIDUAL = 25.0


@kernel
def weigh_evidence(
    hits: np.ndarray, totals: np.ndarray, log_rates: np.ndarray, chance: Chance
) -> tuple[float, float]:
    """The gain in nats of rates of this shape over a constant, and the kappa that they leave."""
    groups, size = _grouped(hits, totals, log_rates, chance.unit)
    own = chance.kappa + 0.05
    for _ in range(_ROUNDS):
        own = _unevenness(groups, size, chance.clump, own)
    return _gain(groups, size, chance.clump, plausible_kappa(chance, own)), likely_kappa(
        chance, own
    )


@kernel
def weigh_scatter(hits: np.ndarray, totals: np.ndarray, chance: Chance) -> float:
    """The evidence that a few places' rates differ more than any term's do by chance.

    It is minus the log of the p-value of a rate for each place, by Wilson and Hilferty's cube root.
    """
    log_rates = np.empty(len(hits))
    for i in range(len(hits)):
        log_rates[i] = math.log((hits[i] + 0.01) / totals[i])
    groups, size = _grouped(hits, totals, log_rates, chance.unit)
    gain, by_chance = (
        _gain(groups, size, chance.clump, plausible_kappa(chance, math.inf)),
        len(hits) / 2,
    )
    deviate = ((gain / by_chance) ** (1 / 3) - 1 + 1 / (9 * by_chance)) * 3 * math.sqrt(by_chance)
    return max(deviate, 0.0) ** 2 / 2


def p_values(evidence: np.ndarray, looks: float, centers: np.ndarray | int = 1) -> np.ndarray:
    """A chi-squared tail, with 4 degrees of freedom a center less 1, times `looks` for each."""
    return np.minimum(looks**centers * gammaincc(2 * centers - 0.5, evidence), 1)


@kernel
def _grouped(
    hits: np.ndarray, totals: np.ndarray, log_rates: np.ndarray, unit: float
) -> tuple[np.ndarray, int]:
    """The places with hits, and then the others in classes of like size and rate."""
    highest, lowest = -np.inf, np.inf
    for i in range(len(log_rates)):
        highest, lowest = max(highest, log_rates[i]), min(lowest, log_rates[i])
    scale = (_SHAPE_CLASSES - 1) / max(min(highest - lowest, 18.0), 1e-9)
    classes, groups = np.zeros((_SHAPE_CLASSES * _SIZE_CLASSES, 3)), np.empty((4, len(log_rates)))
    size = 0
    for i in range(len(log_rates)):
        if hits[i] > 0:
            groups[_SHAPE, size], groups[_SIZE, size] = log_rates[i], totals[i] / unit
            groups[_HITS, size], groups[_PLACES, size] = hits[i] / unit, 1.0
            size += 1
        elif totals[i] > 0:
            octave = int(np.float64(totals[i]).view(np.int64) >> 52) - 1023
            like = min(int((highest - log_rates[i]) * scale), _SHAPE_CLASSES - 1) * _SIZE_CLASSES
            like += min(max(octave, 0), _SIZE_CLASSES - 1)
            classes[like, 0] += totals[i] * log_rates[i]
            classes[like, 1] += totals[i]
            classes[like, 2] += 1
    for like in range(len(classes)):
        if classes[like, 2] > 0:
            groups[_SHAPE, size] = classes[like, 0] / classes[like, 1]
            groups[_SIZE, size] = classes[like, 1] / classes[like, 2] / unit
            groups[_HITS, size], groups[_PLACES, size] = 0.0, classes[like, 2]
            size += 1
    return groups, size


@lean_kernel
def _mean(size: float, shape: float, level: float, slope: float) -> float:
    return size * exp(min(max(level + slope * shape, -200.0), 30.0))


@lean_kernel
def _unevenness(groups: np.ndarray, size: int, clump: float, kappa: float) -> float:
    """A better kappa than this one, by the weighted moments of the residuals."""
    excess, room = 0.0, 1e-9
    for i in range(size):
        mean = _mean(groups[_SIZE, i], groups[_SHAPE, i], 0.0, 1.0)
        spread = clump + kappa * mean
        squared = min((groups[_HITS, i] - mean) ** 2, _LARGEST_RESIDUAL * (mean + clump) * spread)
        weight = groups[_PLACES, i] / (spread * spread)
        excess, room = excess + weight * (squared - clump * mean), room + weight * mean * mean
    return min(max(excess / room, 0.0), 50.0)


@lean_kernel
def _gain(groups: np.ndarray, size: int, clump: float, kappa: float) -> float:
    count = total = 0.0
    for i in range(size):
        count, total = count + groups[_HITS, i], total + groups[_SIZE, i] * groups[_PLACES, i]
    constant = _best_fit(groups, size, math.log(count / total), 0.0, clump, kappa)
    return max(_best_fit(groups, size, 0.0, 1.0, clump, kappa) - constant, 0.0)


@lean_kernel
def _best_fit(
    groups: np.ndarray, size: int, level: float, slope: float, clump: float, kappa: float
) -> float:
    """The log-likelihood of the best means n exp(level + slope * shape). A slope of 0 stays 0."""
    shapes, sizes, hits, places = groups[_SHAPE], groups[_SIZE], groups[_HITS], groups[_PLACES]
    free_slope = slope != 0
    for _ in range(30):
        g0 = g1 = h01 = h11 = 0.0
        h00 = 1e-12
        for i in range(size):
            x, mean = shapes[i], _mean(sizes[i], shapes[i], level, slope)
            spread = clump + kappa * mean
            residual = places[i] * (hits[i] - mean) / spread
            weight = places[i] * mean * (clump + kappa * hits[i]) / (spread * spread)
            g0, g1 = g0 + residual, g1 + residual * x
            h00, h01, h11 = h00 + weight, h01 + weight * x, h11 + weight * x * x
        d1 = (g1 - g0 * h01 / h00) / (h11 - h01 * h01 / h00 + 1e-9) if free_slope else 0.0
        d1 = min(max(d1, -slope / 2), 0.3)
        d0 = min(max(g0 / h00, -1.0), 1.0) - h01 * d1 / h00
        level, slope = level + d0, slope + d1
        if abs(g0 * d0 + g1 * d1) < 0.02:
            break
    value = 0.0
    for i in range(size):
        mean = _mean(sizes[i], shapes[i], level, slope)
        value += places[i] * log_probability(hits[i], mean, clump, kappa)
    return value
