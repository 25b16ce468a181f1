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
# (h / sin h)^2 for h up to a right angle, as a polynomial in 2 cos h - 1 through Chebyshev's nodes.
# It is kept as odd and even powers, since a longer loop would not be unrolled.
_NODES = np.cos((np.arange(18) + 0.5) * math.pi / 18)
_ARC_SERIES = np.polyfit(_NODES, np.sinc(np.arccos((_NODES + 1) / 2) / math.pi) ** -2, 17)
_ARC_ODD, _ARC_EVEN = tuple(_ARC_SERIES[::2]), tuple(_ARC_SERIES[1::2])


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
def squared_arc(squared_chord: float) -> float:
    """The square of the angle between two unit vectors."""
    t = math.sqrt(max(4 - squared_chord, 0.0)) - 1
    return squared_chord * (_polynomial(_ARC_ODD, t * t) * t + _polynomial(_ARC_EVEN, t * t))


@inline_kernel
def log_distance(squared_chord: float, min_angle: float) -> float:
    """log(angle / min_angle), or 0 if that is less."""
    return log(max(squared_arc(squared_chord) * (1 / min_angle**2), 1.0)) / 2
