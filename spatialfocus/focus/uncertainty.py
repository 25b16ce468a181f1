"""How well a center and its alpha are known: profile likelihood, widened for overdispersion."""

import math

import numpy as np

from spatialfocus.focus.likelihood import LOG_DISTANCE, MAX_ALPHA, TOTAL, Focus
from spatialfocus.focus.search import chord, fit_at, moved, opening_for, settle
from spatialfocus.focus.tree import Sample, pool
from spatialfocus.focus.vector_math import arc, exp
from spatialfocus.parallel import kernel

# The fall in log-likelihood that bounds 95%. For a round region it would be 3.0, and for a long
# thin one 1.92, as for alpha; the radius reaches the farthest point of a region of any shape.
_CENTER_DROP = 2.45
_ALPHA_DROP = 1.921
# The fit absorbs the noise of the busy cells round its center, so kappa understates it there.
_NEARBY_EXCESS = 2.5
_RAYS = 8
_RING_RATIO = 1.6
_RINGS_PER_LOG = 2
_RINGS = 36
_INFORMATION, _EXCESS = range(2)


@kernel
def _by_ring(sample: Sample, log_rates: np.ndarray, best: Focus, kappa: float) -> np.ndarray:
    """What the cells in each ring of log distance tell of the peak, and the variance they add.

    The last axis has the sums of these times 1, x and x^2, for x the log distance.
    """
    sums = np.zeros((_RINGS, 2, 3))
    totals, distances = sample.points[TOTAL], sample.points[LOG_DISTANCE]
    background = math.exp(best.log_background)
    for i in range(len(log_rates)):
        x, p = distances[i], exp(log_rates[i])
        information = totals[i] * (p - background) ** 2 / p
        excess = information * kappa * totals[i] * p
        ring = min(int(x * _RINGS_PER_LOG), _RINGS - 1)
        for power in range(3):
            sums[ring, _INFORMATION, power] += information
            sums[ring, _EXCESS, power] += excess
            information, excess = information * x, excess * x
    return sums


@kernel
def _center_inflation(rings: np.ndarray, shift: float, alpha: float) -> float:
    """How overdispersed the cells are that a shift of the center by `shift` times d0 bears on.

    If the center were really there, the cells it left would expect less, and so vary less.
    """
    information = excess = 0.0
    for ring in range(_RINGS):
        distance = math.exp((ring + 0.5) / _RINGS_PER_LOG)
        weight = 1 / max(distance, shift) ** 2
        information += weight * rings[ring, _INFORMATION, 0]
        excess += weight * rings[ring, _EXCESS, 0] * min(distance / (shift + 1e-9), 1.0) ** alpha
    return 1 + _NEARBY_EXCESS * excess / (information + 1e-300)


@kernel
def _alpha_error(rings: np.ndarray) -> float:
    """The sandwich estimate of alpha's standard error, for a known center."""
    i0 = i1 = i2 = e0 = e1 = e2 = 1e-300
    for ring in rings:
        i0, i1, i2 = (
            i0 + ring[_INFORMATION, 0],
            i1 + ring[_INFORMATION, 1],
            i2 + ring[_INFORMATION, 2],
        )
        e0, e1, e2 = e0 + ring[_EXCESS, 0], e1 + ring[_EXCESS, 1], e2 + ring[_EXCESS, 2]
    mean = i1 / i0
    information = max(i2 - mean * i1, 1e-12)
    return math.sqrt(information + max(e2 - 2 * mean * e1 + mean * mean * e0, 0.0)) / information


@kernel
def confidence(
    sample: Sample,
    best: Focus,
    rivals: np.ndarray,
    log_rates: np.ndarray,
    kappa: float,
    clump: float,
) -> tuple[float, float, float]:
    """The 95% radius in radians, and the ends of alpha's 95% interval.

    The points must be the cells, measured from `best`. `rivals` has a row for each other peak.
    """
    rings = _by_ring(sample, log_rates, best, kappa / clump)
    error, opening = _alpha_error(rings) * math.sqrt(clump), opening_for(sample)
    top = settle(sample, best)
    others = [(top, 0.0)]
    for row in rivals:
        rival = Focus(row[0], row[1], row[2], row[3], row[4], row[5], row[6])
        others.append((rival, top.log_likelihood - rival.log_likelihood))
    # Walk out along rays, until the likelihood has fallen too far on all of them.
    rays, falls = [top for _ in range(_RAYS)], np.zeros(_RAYS)
    radius = inner = 0.0
    outer = sample.min_angle / max(1.0, min(best.alpha * math.sqrt(rings[:2, 0, 0].sum()), 30.0))
    while inner < math.pi and falls.min() < 1.3:
        count = pool(sample, top, outer, opening)
        here = fit_at(sample, count, top, -np.inf).log_likelihood
        allowed = (
            _CENTER_DROP * clump * _center_inflation(rings, outer / sample.min_angle, best.alpha)
        )
        for ray in range(_RAYS):
            if falls[ray] >= 1.3:
                continue
            at, last = moved(top, 2 * math.pi * ray / _RAYS, outer), rays[ray]
            at = Focus(at.x, at.y, at.z, last.log_peak, last.alpha, last.log_background, 0.0)
            rays[ray] = fit_at(sample, count, at, here - 2 * allowed)
            others.append((rays[ray], here - rays[ray].log_likelihood))
            fall = math.sqrt(max(here - rays[ray].log_likelihood, 0.0) / allowed)
            if falls[ray] < 1:
                part = min((1 - falls[ray]) / max(fall - falls[ray], 1e-9), 1.0)
                radius = max(radius, inner + part * (outer - inner))
            falls[ray] = fall
        ratio = min(max(0.7 / (falls.max() + 1e-9), _RING_RATIO), _RING_RATIO**3)
        inner, outer = outer, min(outer * ratio, math.pi)
    low, high = np.inf, -np.inf
    for other, drop in others:
        angle = arc(chord(other, best) ** 2)
        drop = (
            max(drop, 0.0) / clump / _center_inflation(rings, angle / sample.min_angle, best.alpha)
        )
        if drop < _CENTER_DROP:
            radius = max(radius, angle)
        if drop < _ALPHA_DROP:
            alpha = other.alpha + best.alpha - top.alpha
            margin = error * math.sqrt(2 * (_ALPHA_DROP - drop))
            low, high = min(low, alpha - margin), max(high, alpha + margin)
    return radius, max(low, 0.0), min(high, MAX_ALPHA)
