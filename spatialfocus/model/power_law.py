"""The paper's model: a query from d km away holds the term with probability C max(d, d0)^-alpha."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spatialfocus.places.sphere import chord_to_km, to_vectors
from spatialfocus.runtime.kernels import inline_kernel


def log_power_law(log_peak: Any, alpha: Any, log_distance: Any) -> Any:
    """The law itself: log p, where `log_distance` is log(max(d, d0) / d0)."""
    return log_peak - alpha * log_distance


log_rate = inline_kernel(log_power_law)


def law_constant(peak: Any, alpha: Any, min_distance_km: float) -> Any:
    """The paper's C: what the rate would be at 1 km."""
    return np.exp(log_power_law(np.log(peak), alpha, -np.log(min_distance_km)))


@dataclass(frozen=True)
class PowerLaw:
    """A term's fitted centers, each with its own `alpha` and its C as `constant`."""

    lat: np.ndarray
    lon: np.ndarray
    alpha: np.ndarray
    constant: np.ndarray
    min_distance_km: float
    background: float = 0.0

    @classmethod
    def of(cls, rows: Sequence[Mapping[Any, Any]]) -> Self:
        """From a term's rows of `fit`, as records. Those without a position are left out."""
        values = np.array([[row[name] for name in ("lat", "lon", "alpha", "C")] for row in rows])
        lat, lon, alpha, constant = values[~np.isnan(values[:, 0])].T
        background = rows[0].get("background", 0)
        return cls(lat, lon, alpha, constant, rows[0]["min_distance_km"], background)

    def __len__(self) -> int:
        return len(self.lat)

    def distances_km(self, vectors: np.ndarray) -> np.ndarray:
        """From each of the unit vectors to each center, on the last axis, and at least d0."""
        cosines = vectors @ to_vectors(self.lat, self.lon).T
        km = chord_to_km(np.sqrt(np.maximum(2 - 2 * cosines, 0)))
        return np.maximum(km, self.min_distance_km)

    def rates(self, distances_km: np.ndarray) -> np.ndarray:
        """Each center's rate at these distances from it, on the last axis."""
        log_km = np.log(np.maximum(distances_km, self.min_distance_km))
        return np.exp(log_power_law(np.log(self.constant), self.alpha, log_km)) + self.background

    def rate_at(self, vectors: np.ndarray) -> np.ndarray:
        """The rate at each unit vector: the highest that any center gives it."""
        return self.rates(self.distances_km(vectors)).max(axis=-1)
