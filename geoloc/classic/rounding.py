"""Where the C program's rounding shows in its answers. Following it gives the same last digits."""

import math

import numpy as np


def single_precision(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions to within a metre, as it reads them."""
    return lat.astype(np.float32).astype(float), lon.astype(np.float32).astype(float)


def as_printed(degrees: np.ndarray) -> np.ndarray:
    """Six digits, which is how it keeps centroids."""
    return np.array([float(f"{value:g}") for value in degrees.tolist()])


def without_traces(document_mass: np.ndarray) -> np.ndarray:
    """No mass, and so no candidate, where `P(c)` is that of an empty cell to six digits."""
    empty = 1 / (document_mass.size + document_mass.sum(dtype=float))
    last_digit = 10.0 ** (math.floor(math.log10(empty)) - 5)
    least = (round(empty / last_digit) + 0.5) * last_digit / empty - 1
    # A very wide kernel leaves nothing but traces.
    return np.where(document_mass >= min(least, document_mass.max() / 100), document_mass, 0)
