"""Positions and distances on the Earth, taken as a sphere."""

import numpy as np
from numpy.typing import ArrayLike

EARTH_RADIUS_KM = 6371.0088
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180


def to_vectors(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Unit vectors, with x, y and z on the last axis."""
    phi, lam = np.broadcast_arrays(np.radians(lat, dtype=float), np.radians(lon, dtype=float))
    cos_phi = np.cos(phi)
    return np.stack([cos_phi * np.cos(lam), cos_phi * np.sin(lam), np.sin(phi)], axis=-1)


def to_lat_lon(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions that vectors of any length point to."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def chord_to_km(chord: ArrayLike) -> np.ndarray:
    """The great-circle distance between two unit vectors that lie `chord` apart."""
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(np.asarray(chord) / 2, 1))


def km_to_chord(distance_km: ArrayLike) -> np.ndarray:
    """The inverse of `chord_to_km`."""
    return 2 * np.sin(np.minimum(np.asarray(distance_km) / EARTH_RADIUS_KM, np.pi) / 2)


def distance_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> np.ndarray:
    """Great-circle distance. The arguments broadcast.

    >>> round(float(distance_km(5, 45, -5, -135)))
    20015
    """
    return chord_to_km(np.linalg.norm(to_vectors(lat1, lon1) - to_vectors(lat2, lon2), axis=-1))


def mean_position(
    lat: ArrayLike, lon: ArrayLike, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The center of gravity, projected to the surface."""
    mean_lat, mean_lon = to_lat_lon(np.average(to_vectors(lat, lon), axis=0, weights=weights))
    return float(mean_lat), float(mean_lon)


def destination(
    lat: ArrayLike, lon: ArrayLike, bearing_degrees: ArrayLike, distance_km: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Where one ends up after following a great circle. The arguments broadcast."""
    bearing = np.radians(bearing_degrees)[..., None]
    angle = (np.asarray(distance_km) / EARTH_RADIUS_KM)[..., None]
    north, east = to_vectors(np.add(lat, 90), lon), to_vectors(0, np.add(lon, 90))
    heading = north * np.cos(bearing) + east * np.sin(bearing)
    return to_lat_lon(to_vectors(lat, lon) * np.cos(angle) + heading * np.sin(angle))


def wrap_longitude(lon: ArrayLike, around: ArrayLike = 0.0) -> np.ndarray:
    """The same longitudes, written within 180 degrees of `around`."""
    return (np.subtract(lon, around) + 180) % 360 - 180 + around
