"""Areas: places that have an outline, and weighted points where their people live."""

import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.places.people import People
from spatialfocus.places.sphere import to_lat_lon, to_vectors


@dataclass(frozen=True)
class Area:
    key: str
    name: str
    outline: Any
    people: People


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

    @classmethod
    def of(cls, areas: Sequence[Area]) -> Areas:
        sizes = np.array([len(area.people) for area in areas], np.int64)
        starts, people = np.r_[0, sizes.cumsum()], People.join([area.people for area in areas])
        weights = people.counts / np.repeat(np.add.reduceat(people.counts, starts[:-1]), sizes)
        outlines = np.fromiter((area.outline for area in areas), object, len(areas))
        keys, names = [area.key for area in areas], [area.name for area in areas]
        return cls(keys, names, outlines, starts, people.lat, people.lon, weights)

    def __len__(self) -> int:
        return len(self.keys)

    @functools.cached_property
    def kind(self) -> str:
        """What most of the keys begin with, such as "state"."""
        return statistics.mode(key.partition(":")[0] for key in self.keys)

    @functools.cached_property
    def vectors(self) -> np.ndarray:
        """Of the points."""
        return to_vectors(self.lat, self.lon)

    @functools.cached_property
    def middles(self) -> tuple[np.ndarray, np.ndarray]:
        """The latitude and longitude of each area's center of population."""
        return to_lat_lon(np.add.reduceat(self.vectors * self.weights[:, None], self.starts[:-1]))
