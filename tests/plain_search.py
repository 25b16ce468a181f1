"""The search of Backstrom et al., written plainly: the tests' oracle and the benchmarks' baseline.

It shares no code with the package. C and alpha are fitted by L-BFGS at the middle of every occupied
2-degree cell, and then on finer meshes round the best, down to 0.1 degrees.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

MAX_ALPHA = 10


@dataclass(frozen=True)
class PlainFit:
    lat: float
    lon: float
    C: float
    alpha: float
    log_likelihood: float


def haversine_km(lat1, lon1, lat2, lon2):
    lat1, lon1, lat2, lon2 = map(np.radians, (lat1, lon1, lat2, lon2))
    a = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.minimum(a, 1)))


def binomial_log_likelihood(s, n, p):
    return float(np.sum(s * np.log(p) + (n - s) * np.log1p(-p)))


def fit_at(center_lat, center_lon, lat, lon, s, n, d0):
    x = np.log(np.maximum(haversine_km(center_lat, center_lon, lat, lon), d0) / d0)

    def loss(parameters):
        log_p = parameters[0] - parameters[1] * x
        p = np.exp(log_p)
        slope = s - (n - s) * p / (1 - p)
        return -(s @ log_p + (n - s) @ np.log1p(-p)), np.array([-slope.sum(), slope @ x])

    start = [np.log(min(s.sum() / n.sum(), 0.999)), 0.0]
    bounds = [(-60, -1e-9), (0, MAX_ALPHA)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
    log_peak, alpha = best.x
    return PlainFit(center_lat, center_lon, np.exp(log_peak) * d0**alpha, alpha, -best.fun)


# BLAS's threads would make these short sums several times slower, and the comparison unfair.
@threadpool_limits.wrap(1)
def plain_search(lat, lon, s, n, d0):
    def best_of(centers):
        fits = (fit_at(*center, lat, lon, s, n, d0) for center in centers)
        return max(fits, key=lambda fit: fit.log_likelihood)

    best = best_of(np.unique(np.floor(np.column_stack([lat, lon]) / 2) * 2 + 1, axis=0))
    for step, reach in [(0.5, 4), (0.1, 5)]:
        offsets = step * np.arange(-reach, reach + 1)
        best = best_of(
            (best.lat + north, best.lon + east)
            for north in offsets
            for east in offsets
            if abs(best.lat + north) <= 90
        )
    return best
