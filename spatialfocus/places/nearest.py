"""From positions to the names of well-known places."""

import functools

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
lazy import pandas as pd

from spatialfocus.places.names import label
from spatialfocus.places.sphere import chord_to_km, to_vectors
from spatialfocus.places.tables import WELL_KNOWN_POPULATION, read_cities
from spatialfocus.runtime.threads import slices

_KM_PER_TENFOLD = 25
_TILES_PER_RADIUS = (2, 12)


def nearest_names(lat: ArrayLike, lon: ArrayLike) -> list[str | None]:
    """The well-known place nearest to each position, or None where the position is missing.

    Ten times the population makes up for 25 km, so a city beats its suburbs. Boroughs never win.

    >>> nearest_names([42.37, float("nan")], [-71.11, 0])
    ['Boston, MA, US', None]
    """
    return _nearest(lat, lon)["label"].to_pylist()


def nearest_places(lat: ArrayLike, lon: ArrayLike) -> pd.DataFrame:
    """As `nearest_names`, with the columns `label`, `lat` and `lon`."""
    return _nearest(lat, lon).to_pandas()


def _nearest(lat: ArrayLike, lon: ArrayLike) -> pa.Table:
    pairs = np.ravel(np.asarray(lat, float) + 1j * np.asarray(lon, float))
    positions, position = np.unique(pairs, return_inverse=True)
    points = to_vectors(positions.real, positions.imag)
    known = np.isfinite(points).all(axis=1)
    table = landmarks()
    winners = np.zeros(len(points), np.intp)
    winners[known] = nearest_landmarks(points[known])
    distinct, inverse = np.unique(winners, return_inverse=True)
    found = table.take(distinct)
    labels = map(
        label, *(found[column].to_pylist() for column in ("name", "state", "country")), strict=False
    )
    places = {"label": pa.array(labels, pa.string()), "lat": found["lat"], "lon": found["lon"]}
    return pa.table(places).take(pa.array(inverse[position], mask=~known[position]))


def nearest_landmarks(
    points: np.ndarray, km_per_tenfold: float = _KM_PER_TENFOLD, countries: np.ndarray | None = None
) -> np.ndarray:
    """For each unit vector, its row of `landmarks`: in its own country, if that has any."""
    head_starts = km_per_tenfold * np.log10(landmarks()["population"].to_numpy())
    found = _winners(points, _vectors(), head_starts, _TILES_PER_RADIUS)
    if countries is not None:
        listed = _countries()
        for country in set(countries[abroad := listed[found] != countries].tolist()):
            if len(own := np.flatnonzero(listed == country)):
                again = abroad & (countries == country)
                found[again] = own[_winners(points[again], _vectors()[own], head_starts[own], ())]
    return found


def _winners(
    points: np.ndarray, vectors: np.ndarray, head_starts: np.ndarray, tilings: tuple[int, ...]
) -> np.ndarray:
    """Each point's city. Many points are cut into tiles, in each of which few cities can win."""
    winners = np.empty(len(points), np.intp)
    if not tilings or len(points) * len(vectors) < 50_000:
        for part in slices(len(points), 1024):
            scores = _distances_km(points[part], vectors) - head_starts
            winners[part] = scores.argmin(axis=1)
        return winners
    tiles = np.floor(points * tilings[0]) @ [1e4, 1e2, 1]
    order = np.argsort(tiles)
    for members in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
        middle = points[members].sum(axis=0)
        middle /= np.linalg.norm(middle)
        reach = _distances_km(middle, points[members]).max() + 0.01
        scores = _distances_km(middle, vectors) - head_starts
        few = np.flatnonzero(scores <= scores.min() + 2 * reach)
        winners[members] = few[
            _winners(points[members], vectors[few], head_starts[few], tilings[1:])
        ]
    return winners


def _distances_km(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return chord_to_km(np.sqrt(np.maximum(2 - 2 * points @ others.T, 0)))


@functools.cache
def landmarks() -> pa.Table:
    """The well-known cities, without their boroughs and close suburbs."""
    table = read_cities(WELL_KNOWN_POPULATION, ["name", "state", "country", "landmark"])
    return table.filter(table["landmark"])


@functools.cache
def _vectors() -> np.ndarray:
    return to_vectors(landmarks()["lat"].to_numpy(), landmarks()["lon"].to_numpy())


@functools.cache
def _countries() -> np.ndarray:
    return np.array(landmarks()["country"].to_pylist(), "U2")
