"""The terms that a simulation plants. The places are real; the alphas and events are invented."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialfocus.places.sphere import to_lat_lon, to_vectors

# Half a default cell, which is the d0 that `fit` chooses for a dense log.
MIN_DISTANCE_KM = 5.6


@dataclass(frozen=True)
class Hub:
    lat: float
    lon: float
    alpha: float


@dataclass(frozen=True)
class Waypoint:
    """Where an event is, a fraction `when` of the way through the log."""

    when: float
    lat: float
    lon: float
    alpha: float


@dataclass(frozen=True)
class Planted:
    """A term with about `share` of all queries, or of those while its event lasts.

    It has `hubs`, or follows a `path`, or is national. `local_hour` is when in the day it peaks.
    """

    term: str
    kind: str
    share: float
    hubs: tuple[Hub, ...] = ()
    path: tuple[Waypoint, ...] = ()
    local_hour: float | None = None

    def along_path(self, when: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The event's latitude, longitude and alpha at these fractions of the log."""
        times, lat, lon, alpha = np.array([(w.when, w.lat, w.lon, w.alpha) for w in self.path]).T
        vectors = np.stack([np.interp(when, times, axis) for axis in to_vectors(lat, lon).T], -1)
        return *to_lat_lon(vectors), np.interp(when, times, alpha)


def truth_table(planted: tuple[Planted, ...], start: pd.Timestamp, hours: int) -> pd.DataFrame:
    """A row per hub, per hour of an event, or per national term."""
    rows = []
    for term in planted:
        named = {"term": term.term, "kind": term.kind}
        rows += [named | vars(hub) for hub in term.hubs] or [named] * (not term.path)
        for hour in range(hours):
            when = (hour + 0.5) / hours
            if term.path and term.path[0].when <= when <= term.path[-1].when:
                lat, lon, alpha = map(float, term.along_path(np.array(when)))
                time = start + pd.Timedelta(hours=hour + 0.5)
                rows.append(named | {"lat": lat, "lon": lon, "alpha": alpha, "time": time})
    return pd.DataFrame(rows, columns=["term", "kind", "lat", "lon", "alpha", "time"])


def _local(term: str, lat: float, lon: float, alpha: float, share: float = 0.003) -> Planted:
    return Planted(term, "local", share, (Hub(lat, lon, alpha),))


def _hubs(term: str, alpha: float, *positions: tuple[float, float]) -> Planted:
    hubs = tuple(Hub(lat, lon, alpha) for lat, lon in positions)
    return Planted(term, "multi-hub", 0.002 * len(hubs), hubs)


def _event(term: str, kind: str, share: float, *path: tuple[float, float, float, float]) -> Planted:
    return Planted(term, kind, share, path=tuple(Waypoint(*point) for point in path))


UNITED_STATES = (
    Planted("lottery", "national", 0.004),
    Planted("horoscope", "national", 0.002),
    Planted("breakfast", "national", 0.004, local_hour=8),
    Planted("takeout", "national", 0.004, local_hour=19),
    _local("red sox", 42.346, -71.097, 1.1),
    _local("yankees", 40.830, -73.926, 0.8, 0.005),
    _local("cubs", 41.948, -87.656, 1.0),
    _local("dodgers", 34.074, -118.240, 0.9, 0.004),
    _local("mariners", 47.591, -122.333, 1.3),
    _local("astros", 29.757, -95.355, 1.2),
    _local("braves", 33.891, -84.468, 0.9),
    _local("marta", 33.754, -84.392, 2.0, 0.001),
    _local("bart", 37.803, -122.272, 1.8, 0.002),
    _local("kolaches", 30.267, -97.743, 1.0, 0.001),
    _local("mardi gras", 29.951, -90.072, 0.7),
    _local("grand canyon", 36.057, -112.143, 0.6),
    _hubs("portland", 1.4, (45.523, -122.676), (43.661, -70.255)),
    _hubs("springfield", 1.6, (39.802, -89.644), (42.101, -72.590), (37.215, -93.298)),
    _hubs("skyjet", 1.3, (32.78, -96.80), (33.45, -112.07), (39.29, -76.61), (44.98, -93.27)),
    _event(
        "hurricane zelda",
        "move",
        0.01,
        (0.2, 25.0, -79.0, 1.6),
        (0.45, 28.5, -82.0, 1.5),
        (0.65, 33.0, -82.0, 1.25),
        (0.9, 39.5, -76.0, 0.9),
    ),
    _event("earthquake", "flare", 0.012, (0.5, 40.76, -111.89, 1.4), (0.6, 40.76, -111.89, 1.4)),
    _event("croffle", "spread", 0.004, (0.3, 39.74, -104.99, 2.0), (1.0, 39.74, -104.99, 0.2)),
)

WORLD = (
    *UNITED_STATES,
    _local("arsenal", 51.555, -0.108, 0.9),
    _local("flamengo", -22.912, -43.230, 1.1),
    _local("danfo", 6.455, 3.394, 1.7),
    _local("मुंबई लोकल", 19.076, 72.878, 1.3),
    _local("渋谷", 35.658, 139.702, 1.4),
    _local("kava", -17.5, 179.9, 1.2, 0.001),
)
