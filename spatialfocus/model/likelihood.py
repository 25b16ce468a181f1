"""The focus model's likelihood, and its maximum for a given center.

A query from distance d holds the term with probability p = peak * exp(-alpha * x) + background,
where x = log(max(d, d0) / d0). The kernels work on *points*: an array whose rows are named below
and whose columns are cells, or pools of far cells. Their loops are kept short, since a processor
overlaps the turns of a short loop and not those of a long one.

An area's rate is the weighted mean over the spots where its people live. Those spots follow the
`count` points, each with its weight as TOTAL and its area's point as OWNER, up to an OWNER of -1.
"""

import math
from typing import NamedTuple

import numpy as np

from spatialfocus.model.power_law import log_rate
from spatialfocus.runtime.kernels import inline_kernel, kernel, lean_kernel
from spatialfocus.runtime.vector_math import exp, log, squared_distance

X, Y, Z, HITS, TOTAL, LOG_DISTANCE, OWNER, _FOCUSED = range(8)
POINT_ROWS = 8

MAX_ALPHA = 10.0
MAX_RATE = 1 - 1e-9
NO_BACKGROUND = -600.0
_MIN_LOG_RATE = -60.0
_MAX_STEPS = 60


class Focus(NamedTuple):
    """A center, as a unit vector, with the model's parameters there."""

    x: float
    y: float
    z: float
    log_peak: float
    alpha: float
    log_background: float
    log_likelihood: float


FOCUS_FIELDS = len(Focus._fields)
LOG_LIKELIHOOD = FOCUS_FIELDS - 1


@lean_kernel
def focus_in(row: np.ndarray) -> Focus:
    """Kernels keep foci in the rows of arrays, as lists are slow to compile."""
    return Focus(row[0], row[1], row[2], row[3], row[4], row[5], row[6])


@lean_kernel
def store(focus: Focus, row: np.ndarray) -> None:
    for field in range(FOCUS_FIELDS):
        row[field] = focus[field]


@inline_kernel
def with_model(
    at: Focus, log_peak: float, alpha: float, log_background: float, log_likelihood: float
) -> Focus:
    return Focus(at.x, at.y, at.z, log_peak, alpha, log_background, log_likelihood)


@inline_kernel
def with_spots(points: np.ndarray, count: int) -> int:
    """The number of points and areas' spots together."""
    while points[OWNER, count] >= 0:
        count += 1
    return count


@lean_kernel
def _focused_rates(points: np.ndarray, count: int, model: Focus) -> bool:
    """Fill in the rates, less the background, and say whether any point is an area.

    Such a point's x becomes the mean of its spots', weighted by their rates: its slope in alpha.
    """
    rates, distances, end = points[_FOCUSED], points[LOG_DISTANCE], with_spots(points, count)
    log_peak, alpha = model.log_peak, model.alpha
    for i in range(end):
        rates[i] = exp(log_rate(log_peak, alpha, distances[i]))
    rate = moment = 0.0
    for i in range(count, end):
        part = points[TOTAL, i] * rates[i]
        rate, moment = rate + part, moment + part * distances[i]
        if points[OWNER, i + 1] != points[OWNER, i]:
            area = int(points[OWNER, i])
            rates[area], distances[area] = rate, moment / rate
            rate = moment = 0.0
    return end > count


@lean_kernel
def measure(points: np.ndarray, count: int, center: Focus, min_angle: float) -> None:
    """Fill in x, the log distance of each point, given d0 in radians."""
    xs, ys, zs, out = points[X], points[Y], points[Z], points[LOG_DISTANCE]
    count = with_spots(points, count)
    for i in range(count):
        squared = (xs[i] - center.x) ** 2 + (ys[i] - center.y) ** 2 + (zs[i] - center.z) ** 2
        out[i] = squared_distance(squared, min_angle)
    for i in range(count):
        out[i] = log(out[i]) / 2


@lean_kernel
def _score(points: np.ndarray, count: int, model: Focus) -> tuple[float, ...]:
    """sum(s log p + (n - s) log(1 - p)), its gradient and the Fisher information.

    The parameters are log_peak, alpha and log_background, in that order.
    """
    hits, totals, distances = points[HITS], points[TOTAL], points[LOG_DISTANCE]
    log_peak, alpha, background = model.log_peak, model.alpha, exp(model.log_background)
    rates = points[_FOCUSED]
    value = g0 = g1 = g2 = i00 = i01 = i11 = i02 = i12 = i22 = 0.0
    if not _focused_rates(points, count, model) and model.log_background == NO_BACKGROUND:
        for i in range(count):
            value += hits[i] * log_rate(log_peak, alpha, distances[i])
            value += (totals[i] - hits[i]) * log(1 - rates[i])
        for i in range(count):
            s, n, x, p = hits[i], totals[i], distances[i], rates[i]
            scale = 1 / (1 - p)
            residual, weight = (s - n * p) * scale, n * p * scale
            g0, g1 = g0 + residual, g1 - residual * x
            i00, i01, i11 = i00 + weight, i01 - weight * x, i11 + weight * x * x
    else:
        for i in range(count):
            value += hits[i] * log(rates[i] + background)
        for i in range(count):
            value += (totals[i] - hits[i]) * log(1 - (rates[i] + background))
        for i in range(count):
            s, n, x, focused = hits[i], totals[i], distances[i], rates[i]
            p = focused + background
            scale = 1 / (p * (1 - p))
            residual, weight = (s - n * p) * scale, n * scale
            g0, g1, g2 = g0 + residual * focused, g1 - residual * focused * x, g2 + residual
            both, twice = weight * focused, weight * focused * focused
            i00, i01, i11 = i00 + twice, i01 - twice * x, i11 + twice * x * x
            i02, i12, i22 = i02 + both, i12 - both * x, i22 + weight
    b = background
    return value, g0, g1, g2 * b, i00, i01, i11, i02 * b, i12 * b, i22 * b * b


@inline_kernel
def _max_log_peak(log_background: float) -> float:
    return math.log(MAX_RATE - math.exp(log_background))


@lean_kernel
def _newton_step(score: tuple[float, ...], model: Focus) -> tuple[float, float, float, float]:
    """The step of Fisher scoring that respects the bounds, and the gain that it promises."""
    _, g0, g1, g2, i00, i01, i11, i02, i12, i22 = score
    # A parameter is held by a huge diagonal; a tiny ridge copes with one that the data cannot see.
    i00, i11, i22 = i00 * (1 + 1e-9) + 1e-12, i11 * (1 + 1e-9) + 1e-12, i22 * (1 + 1e-9) + 1e-12
    d0 = d1 = d2 = 0.0
    for _ in range(3):
        l10, l20 = i01 / i00, i02 / i00
        p1 = i11 - l10 * i01
        l21 = (i12 - l20 * i01) / p1
        y1 = g1 - l10 * g0
        d2 = (g2 - l20 * g0 - l21 * y1) / (i22 - l20 * i02 - l21 * l21 * p1)
        d1 = y1 / p1 - l21 * d2
        d0 = g0 / i00 - l10 * d1 - l20 * d2
        if (d1 < 0 and model.alpha <= 0) or (d1 > 0 and model.alpha >= MAX_ALPHA):
            i11, i01, i12, g1 = 1.0, 0.0, 0.0, 0.0
        elif d0 > 0 and model.log_peak >= _max_log_peak(model.log_background) - 1e-9:
            i00, i01, i02, g0 = 1.0, 0.0, 0.0, 0.0
        else:
            break
    return d0, d1, d2, (g0 * d0 + g1 * d1 + g2 * d2) / 2


@lean_kernel
def _stepped(model: Focus, step: tuple[float, float, float, float], length: float) -> Focus:
    """The model a fraction of the way along a step, stopping at the first bound."""
    d0, d1, d2, _ = step
    length /= max(1.0, abs(d0) / 4, abs(d1) / 2, abs(d2) / 2)
    if d1 != 0:
        length = min(length, ((MAX_ALPHA if d1 > 0 else 0.0) - model.alpha) / d1 + 1e-15)
    if d0 > 0:
        length = min(length, (_max_log_peak(model.log_background) - model.log_peak) / d0 + 1e-15)
    log_background = model.log_background
    if log_background != NO_BACKGROUND:
        log_background = min(max(log_background + length * d2, _MIN_LOG_RATE), -1e-6)
    log_peak = min(max(model.log_peak + length * d0, _MIN_LOG_RATE), _max_log_peak(log_background))
    alpha = min(max(model.alpha + length * d1, 0.0), MAX_ALPHA)
    return with_model(model, log_peak, alpha, log_background, -np.inf)


@lean_kernel
def maximise(
    points: np.ndarray, count: int, start: Focus, tolerance: float, to_beat: float
) -> Focus:
    """The best parameters for points already measured, to within `tolerance` nats.

    A fit that clearly cannot reach `to_beat` stops early, with the likelihood that it promised.
    """
    model = _stepped(start, (0.0, 0.0, 0.0, 0.0), 0.0)
    score = _score(points, count, model)
    for _ in range(_MAX_STEPS):
        step = _newton_step(score, model)
        promised = step[3]
        if not promised > tolerance:
            break
        if score[0] + 2 * promised < to_beat:
            model = _stepped(model, step, 1.0)
            return with_model(
                model, model.log_peak, model.alpha, model.log_background, score[0] + promised
            )
        length = 1.0
        while length > 1e-4:
            trial = _stepped(model, step, length)
            trial_score = _score(points, count, trial)
            if trial_score[0] >= score[0]:
                model, score = trial, trial_score
                break
            length /= 4
        else:
            break
    return with_model(model, model.log_peak, model.alpha, model.log_background, score[0])


@kernel
def log_rates(points: np.ndarray, count: int, model: Focus) -> np.ndarray:
    """log p at points already measured."""
    values = np.empty(count)
    distances, background = points[LOG_DISTANCE], math.exp(model.log_background)
    if with_spots(points, count) == count and model.log_background == NO_BACKGROUND:
        for i in range(count):
            values[i] = log_rate(model.log_peak, model.alpha, distances[i])
    else:
        _focused_rates(points, count, model)
        for i in range(count):
            values[i] = log(points[_FOCUSED, i] + background)
    return values


def log_likelihood(hits: np.ndarray, totals: np.ndarray, logs: np.ndarray) -> float:
    """The binomial log-likelihood of any rates, such as those of several centers."""
    count = len(hits)
    points = np.full((POINT_ROWS, count + 1), -1.0)
    points[[HITS, TOTAL, LOG_DISTANCE], :count] = hits, totals, -logs
    return _score(points, count, Focus(0.0, 0.0, 0.0, 0.0, 1.0, NO_BACKGROUND, 0.0))[0]


def constant_log_likelihood(hits: np.ndarray, total: float | np.ndarray) -> np.ndarray:
    """The log-likelihood with no focus, of terms with these numbers of hits."""
    rate = np.clip(hits / total, 1e-300, MAX_RATE)
    return hits * np.log(rate) + (total - hits) * np.log1p(-rate)
