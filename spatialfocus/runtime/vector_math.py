"""exp, log and arcsin in plain arithmetic, good to about 1e-12.

numba calls the C library for these one value at a time, which stops a loop from vectorising and
makes the likelihood several times slower.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from spatialfocus.runtime.kernels import inline_kernel

_LOG_2 = math.log(2)
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
Series = tuple[tuple[float, ...], ...]


def _in_fours(coefficients: Iterable[float]) -> Series:
    """Coefficients of rising powers in groups of four, the highest group first."""
    return tuple(map(tuple, np.reshape(list(coefficients), (-1, 4))[::-1].tolist()))


_EXP_SERIES = _in_fours(1 / math.factorial(power) for power in range(12))
_ATANH_SERIES = _in_fours(1 / power for power in range(1, 16, 2))
# (h / sin h)^2 for h up to a right angle, as a polynomial in 2 cos h - 1 through Chebyshev's nodes.
_NODES = np.cos((np.arange(16) + 0.5) * math.pi / 16)
_ARC_SERIES = _in_fours(
    np.polyfit(_NODES, np.sinc(np.arccos((_NODES + 1) / 2) / math.pi) ** -2, 15)[::-1]
)


@inline_kernel
def _polynomial(series: Series, x: float) -> float:
    """By Estrin's scheme: in Horner's, each step waits for the one before."""
    squared, value = x * x, 0.0
    for a, b, c, d in series:
        value = value * (squared * squared) + ((a + b * x) + (c + d * x) * squared)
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
    return squared_chord * _polynomial(_ARC_SERIES, t)


@inline_kernel
def squared_distance(squared_chord: float, min_angle: float) -> float:
    """(angle / min_angle)^2, or 1 if that is more."""
    return max(squared_arc(squared_chord) * (1 / min_angle**2), 1.0)
