"""The part of the world that a map shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spatialfocus.places.sphere import KM_PER_DEGREE, wrap_longitude
from spatialfocus.runtime.errors import InputError

Extent = str | Sequence[float]

# This share of the weight on each side, if it lies far out, does not stretch the viewport.
_OUTLYING = 0.01
_REACH = 0.1
_ASPECTS = (1.15, 2.3)
_NEARLY_WORLD = 230


@dataclass(frozen=True)
class Viewport:
    """A box in degrees. Over the date line, `east` is above 180."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, extent: Extent) -> Viewport:
        """One of `NAMED`, or west, south, east and north.

        >>> Viewport.parse("170,-25,-170,-10")
        Viewport(west=170.0, south=-25.0, east=190.0, north=-10.0)
        """
        if isinstance(extent, str) and extent.lower() in NAMED:
            return NAMED[extent.lower()]
        try:
            sides = extent.split(",") if isinstance(extent, str) else extent
            west, south, east, north = map(float, sides)
        except ValueError:
            west = south = east = north = math.nan
        east += 360 * (east < west)
        if not (abs(west) <= 180 and west < east <= west + 360 and -90 <= south < north <= 90):
            raise InputError(
                f"--extent must be {', '.join(NAMED)}, or WEST,SOUTH,EAST,NORTH in degrees, "
                f"not {extent!r}"
            )
        return cls(west, south, east, north)

    @classmethod
    def around(
        cls,
        lat: ArrayLike,
        lon: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        keep: ArrayLike = False,
        least_km: float = 1,
        margin: float = 0.03,
    ) -> Viewport:
        """A well-shaped box round the bulk of the positions, and round all those to `keep`."""
        lat, lon = np.asarray(lat, float), np.asarray(lon, float)
        if not len(lat):
            return NAMED["world"]
        weights = np.ones(len(lat)) if weights is None else np.asarray(weights, float)
        keep = np.broadcast_to(keep, lat.shape)
        lon = wrap_longitude(lon, _middle_longitude(lon, weights, keep))
        points = np.stack([lon, lat])
        shares = [_OUTLYING, 1 - _OUTLYING]
        low, high = np.quantile(points, shares, 1, weights=weights, method="inverted_cdf")
        reach = _REACH * (high - low).max()
        shown = keep | ((low - reach <= points.T) & (high + reach >= points.T)).all(axis=1)
        (west, south), (east, north) = points[:, shown].min(axis=1), points[:, shown].max(axis=1)
        if east - west > _NEARLY_WORLD:
            west = -30 if (np.abs(wrap_longitude(lon[keep])) > 160).any() else -180
            return cls(west, min(south, -58), west + 360, max(north, 78))
        return cls(west, south, east, north)._padded(margin, least_km / KM_PER_DEGREE)

    @property
    def middle_lon(self) -> float:
        return (self.west + self.east) / 2

    @property
    def width(self) -> float:
        return self.east - self.west

    @property
    def height(self) -> float:
        return self.north - self.south

    @property
    def squeeze(self) -> float:
        """The length of a degree of longitude on the page, where one of latitude is 1."""
        if self.width > _NEARLY_WORLD:
            return 0.85
        return max(math.cos(math.radians((self.south + self.north) / 2)), 0.2)

    @property
    def aspect(self) -> float:
        return self.width * self.squeeze / self.height

    @property
    def width_km(self) -> float:
        return self.width * self.squeeze * KM_PER_DEGREE

    def x(self, lon: ArrayLike) -> np.ndarray:
        """Longitudes as this viewport's axis writes them."""
        return wrap_longitude(np.asarray(lon, float), self.middle_lon)

    def contains(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        lat, x = np.asarray(lat), self.x(lon)
        return (x >= self.west) & (x <= self.east) & (lat >= self.south) & (lat <= self.north)

    def line(self, lat: ArrayLike, lon: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of a line, broken where it leaves one side of the world for the other."""
        x = self.x(lon)
        breaks = np.flatnonzero(np.abs(np.diff(x)) > 180) + 1
        return np.insert(x, breaks, np.nan), np.insert(np.asarray(lat, float), breaks, np.nan)

    def _padded(self, margin: float, least: float = 0) -> Viewport:
        """With a `margin` of its longer side all round, sides of `least` degrees, a fair shape."""
        margin *= 2 * max(self.width * self.squeeze, self.height)
        width, height = (
            max(side + margin, least) for side in (self.width * self.squeeze, self.height)
        )
        width, height = max(width, height * _ASPECTS[0]), max(height, width / _ASPECTS[1])
        width, height = min(width / self.squeeze, 360), min(height, 180)
        south = min(max((self.south + self.north - height) / 2, -90), 90 - height)
        west = float(wrap_longitude(self.middle_lon - width / 2))
        return Viewport(west, float(south), west + float(width), float(south + height))


NAMED = {
    "world": Viewport(-180, -60, 180, 80),
    "us": Viewport(-127, 23, -65, 51),
    "europe": Viewport(-14, 34, 44, 71),
}


def _middle_longitude(lon: np.ndarray, weights: np.ndarray, keep: np.ndarray) -> float:
    """The longitude opposite the widest stretch that holds next to nothing."""
    order = np.argsort(lon)
    shares = (np.arange(400) + 0.5) / 400 * weights.sum()
    sample = np.sort([*lon[order][np.searchsorted(np.cumsum(weights[order]), shares)], *lon[keep]])
    gaps = np.diff(sample, append=sample[0] + 360)
    return float(sample[gaps.argmax()] + gaps.max() / 2 - 180)
