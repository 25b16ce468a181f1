"""How well a center and its alpha are known: profile likelihood, widened for overdispersion."""

import math

import numpy as np

from spatialfocus.model.likelihood import (
    FOCUS_FIELDS,
    LOG_DISTANCE,
    MAX_ALPHA,
    TOTAL,
    Focus,
    focus_in,
    store,
    with_model,
)
from spatialfocus.model.sample import Sample, pool
from spatialfocus.model.search import chord, fit_at, moved, opening_for, settle
from spatialfocus.runtime.kernels import kernel, lean_kernel
from spatialfocus.runtime.vector_math import exp

# The fall in log-likelihood that bounds 95%. For a round region it would be 3.0, and for a long
# thin one 1.92, as for alpha; the radius reaches the farthest point of a region of any shape.
_CENTER_DROP = 2.45
_ALPHA_DROP = 1.921
# The fit absorbs the noise of the busy cells round its center, so kappa understates it there.
_NEARBY_EXCESS = 2.5
_RAYS = 8
_FAR_ENOUGH = 1.3  # the square root of a fall, over that of the one that bounds the radius
_RING_RATIO = 1.6
_RINGS_PER_LOG = 2
_RINGS = 36
_INFORMATION, _EXCESS = range(2)

Bounds = tuple[float, float, float]


@kernel
def _by_ring(
    sample: Sample, log_rates: np.ndarray, best: Focus, kappa: float
) -> tuple[np.ndarray, float]:
    """What the cells in each ring of log distance tell of the peak, and the variance they add;
    and the sandwich estimate of alpha's standard error, for a known center."""
    totals, distances = sample.points[TOTAL], sample.points[LOG_DISTANCE]
    background, by_cell = math.exp(best.log_background), np.empty((2, len(log_rates)))
    informations, excesses = by_cell[_INFORMATION], by_cell[_EXCESS]
    for i in range(len(log_rates)):
        p = exp(log_rates[i])
        informations[i] = totals[i] * (p - background) ** 2 / p
        excesses[i] = informations[i] * kappa * totals[i] * p
    i0 = i1 = i2 = e0 = e1 = e2 = 1e-300
    for i in range(len(log_rates)):
        x, information, excess = distances[i], informations[i], excesses[i]
        i0, i1, i2 = i0 + information, i1 + information * x, i2 + information * x * x
        e0, e1, e2 = e0 + excess, e1 + excess * x, e2 + excess * x * x
    mean = i1 / i0
    spread = max(i2 - mean * i1, 1e-12)
    error = math.sqrt(spread + max(e2 - 2 * mean * e1 + mean * mean * e0, 0.0)) / spread
    # Cells come in long runs of one ring, which are quicker to add up outside the array.
    sums, ring, information, excess = np.zeros((2, _RINGS)), 0, 0.0, 0.0
    for i in range(len(log_rates) + 1):
        following = (
            min(int(distances[i] * _RINGS_PER_LOG), _RINGS - 1) if i < len(log_rates) else -1
        )
        if following != ring:
            sums[_INFORMATION, ring] += information
            sums[_EXCESS, ring] += excess
            ring, information, excess = following, 0.0, 0.0
        if following >= 0:
            information, excess = information + informations[i], excess + excesses[i]
    return sums, error


@lean_kernel
def _center_inflation(rings: np.ndarray, shift: float, alpha: float) -> float:
    """How overdispersed the cells are that a shift of the center by `shift` times d0 bears on.

    If the center were really there, the cells it left would expect less, and so vary less.
    """
    information, excess, log_shift = 0.0, 0.0, math.log(shift + 1e-9)
    for ring in range(rings.shape[1]):
        x = (ring + 0.5) / _RINGS_PER_LOG
        weight = exp(-2 * max(x, log_shift))
        information += weight * rings[_INFORMATION, ring]
        excess += weight * rings[_EXCESS, ring] * exp(alpha * min(x - log_shift, 0.0))
    return 1 + _NEARBY_EXCESS * excess / (information + 1e-300)


@lean_kernel
def _widened(bounds: Bounds, angle: float, alpha: float, drop: float, error: float) -> Bounds:
    """The bounds, allowing for another center and its alpha, whose likelihood is `drop` lower."""
    radius, low, high = bounds
    if drop < _ALPHA_DROP:
        margin = error * math.sqrt(2 * (_ALPHA_DROP - max(drop, 0.0)))
        low, high = min(low, alpha - margin), max(high, alpha + margin)
    return max(radius, angle) if drop < _CENTER_DROP else radius, low, high


@kernel
def confidence(
    sample: Sample,
    best: Focus,
    rivals: np.ndarray,
    log_rates: np.ndarray,
    kappa: float,
    clump: float,
) -> Bounds:
    """The 95% radius in radians, and the ends of alpha's 95% interval.

    The points must be the cells, measured from `best`. `rivals` has a row for each other peak.
    """
    rings, error = _by_ring(sample, log_rates, best, kappa / clump)
    error, opening, top = error * math.sqrt(clump), opening_for(sample), settle(sample, best)
    bias = top.alpha - best.alpha  # of pooling
    bounds = _widened((0.0, np.inf, -np.inf), 0.0, best.alpha, 0.0, error)
    for row in range(len(rivals)):
        rival = focus_in(rivals[row])
        angle = 2 * math.asin(min(chord(rival, best) / 2, 1.0))
        inflation = clump * _center_inflation(rings, angle / sample.min_angle, best.alpha)
        drop = (top.log_likelihood - rival.log_likelihood) / inflation
        bounds = _widened(bounds, angle, rival.alpha - bias, drop, error)
    # Walk out along rays, until the likelihood has fallen too far on all of them.
    rays, falls = np.empty((_RAYS, FOCUS_FIELDS)), np.zeros(_RAYS)
    for ray in range(_RAYS):
        store(top, rays[ray])
    sharpness = best.alpha * math.sqrt(rings[_INFORMATION, 0] + rings[_INFORMATION, 1])
    inner, outer = 0.0, sample.min_angle / max(1.0, min(sharpness, 30.0))
    radius = least = 0.0
    while inner < math.pi and least < _FAR_ENOUGH:
        count = pool(sample, top, outer, opening)
        here = fit_at(sample, count, top, -np.inf).log_likelihood
        inflation = clump * _center_inflation(rings, outer / sample.min_angle, best.alpha)
        least, most = np.inf, 0.0
        for ray in range(_RAYS):
            if falls[ray] < _FAR_ENOUGH:
                at, last = moved(top, 2 * math.pi * ray / _RAYS, outer), focus_in(rays[ray])
                at = with_model(at, last.log_peak, last.alpha, last.log_background, 0.0)
                at = fit_at(sample, count, at, here - 2 * _CENTER_DROP * inflation)
                store(at, rays[ray])
                drop = max(here - at.log_likelihood, 0.0) / inflation
                bounds = _widened(bounds, outer, at.alpha - bias, drop, error)
                fall = math.sqrt(drop / _CENTER_DROP)
                if falls[ray] < 1:
                    part = min((1 - falls[ray]) / max(fall - falls[ray], 1e-9), 1.0)
                    radius = max(radius, inner + part * (outer - inner))
                falls[ray] = fall
            least, most = min(least, falls[ray]), max(most, falls[ray])
        ratio = min(max(0.7 / (most + 1e-9), _RING_RATIO), _RING_RATIO**3)
        inner, outer = outer, min(outer * ratio, math.pi)
    return max(radius, bounds[0]), max(bounds[1], 0.0), min(bounds[2], MAX_ALPHA)
