"""exp, log and arcsin in plain arithmetic, good to about 1e-13.

numba calls the C library for these one value at a time, which stops a loop from vectorising and
makes the likelihood several times slower.
"""

import math
from typing import Any

import numpy as np

from spatialfocus.parallel import inline_kernel

_LOG_2 = math.log(2)
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(15, 0, -2))
_ATAN_SERIES = tuple((-1) ** (power // 2) / power for power in range(29, 0, -2))


@inline_kernel
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    value = 0.0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@inline_kernel
def exp(x: float) -> float:
    """e^x = 2^k e^r with |r| <= log(2) / 2, for |x| < 700."""
    k = np.floor(x * (1 / _LOG_2) + 0.5)
    bits: Any = np.int64((np.int64(np.int32(k)) + 1023) << 52)
    return _polynomial(_EXP_SERIES, x - k * _LOG_2) * bits.view(np.float64)


@inline_kernel
def log(x: float) -> float:
    """log(2^k m) = k log(2) + 2 atanh((m - 1) / (m + 1)) with m near 1, for x > 0."""
    bits: Any = np.float64(x).view(np.int64)
    k = (bits - _SQRT_HALF_BITS) >> 52
    m: Any = np.int64(bits - (k << 52)).view(np.float64)
    ratio = (m - 1) / (m + 1)
    return np.int32(k) * _LOG_2 + 2 * ratio * _polynomial(_ATANH_SERIES, ratio * ratio)


@inline_kernel
def arc(squared_chord: float) -> float:
    """The angle between two unit vectors: 8 atan(t), where t is the tangent of an eighth of it."""
    squared_sine = min(squared_chord / 4, 1.0)
    rise, run = math.sqrt(squared_sine), 1 + math.sqrt(1 - squared_sine)
    t = rise / (run + math.sqrt(2 * run))
    return 8 * t * _polynomial(_ATAN_SERIES, t * t)
