"""Areas: places that have an outline, and weighted points where their people live."""

import functools
from dataclasses import dataclass

import numpy as np

from spatialfocus.places.sphere import to_lat_lon, to_vectors


@dataclass(frozen=True)
class Areas:
    """Area `a` has the points `starts[a]:starts[a + 1]`: at least one, with weights that sum to 1.

    `names` end in the country's code where it is known. `outlines` are shapely geometries, with
    None where no outline is known.
    """

    keys: list[str]
    names: list[str]
    outlines: np.ndarray
    starts: np.ndarray
    lat: np.ndarray
    lon: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    @functools.cached_property
    def vectors(self) -> np.ndarray:
        """Of the points."""
        return to_vectors(self.lat, self.lon)

    @functools.cached_property
    def middles(self) -> tuple[np.ndarray, np.ndarray]:
        """The latitude and longitude of each area's center of population."""
        return to_lat_lon(np.add.reduceat(self.vectors * self.weights[:, None], self.starts[:-1]))
