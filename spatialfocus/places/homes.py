"""Naming a set of places as a person would: by the fewest well-known regions that describe it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import shapely
lazy from scipy.spatial import KDTree

from spatialfocus.places.areas import Areas
from spatialfocus.places.cover import MOSTLY_NAMED, Nesting, cover
from spatialfocus.places.sphere import km_to_chord, to_vectors
from spatialfocus.places.territories import Territories
from spatialfocus.places.vocabulary import vocabulary

MOST_NAMES, MOST_PARTS = 4, 12
ELSEWHERE = "elsewhere"
# Once most of a home is named, a further name must be worth this much; a perfect name is worth 1.
_LEAST_WORTH_OF_NAME, _LEAST_WORTH_OF_PART = 0.07, 0.01
_TOUCHING_DEGREES = 0.4
_OUTSKIRTS = float(km_to_chord(200))


class HomeNamer:
    """Names for sets of an input's places. `totals` says how much data each place has.

    >>> namer = HomeNamer([43.0, 44.5, 41.9, 32.8], [-87.9, -88.0, -87.6, -96.8], [5, 1, 9, 9])
    >>> namer.name([0, 1], [3, 4])
    'Wisconsin'
    """

    def __init__(
        self, lat: ArrayLike, lon: ArrayLike, totals: ArrayLike, areas: Areas | None = None
    ) -> None:
        self._lat, self._lon = np.asarray(lat, float), np.asarray(lon, float)
        totals = np.maximum(np.asarray(totals, float), 1e-9)
        self._territories = Territories(self._lat, self._lon, areas)
        rows, self._regions, levels = vocabulary(self._lat, self._lon, totals, areas)
        places, columns = np.nonzero(rows >= 0)
        sizes = np.bincount(rows[places, columns], totals[places], len(self._regions))
        familiarity = np.array([region.familiarity for region in self._regions])
        is_country = np.array([region.is_country for region in self._regions])
        self._nesting = Nesting(rows, totals, sizes, familiarity, is_country, levels)
        self._touching: dict[tuple[int, int], bool] = {}

    def name(self, members: ArrayLike, weights: ArrayLike) -> str | None:
        """Of these indices of places, where a term has `weights` uses; largest part first."""
        return self.names([0, np.size(members)], members, weights)[0]

    def names(self, starts: ArrayLike, members: ArrayLike, weights: ArrayLike) -> list[str | None]:
        """For each set `members[starts[i]:starts[i + 1]]`, or None if it is empty."""
        chosen, unnamed, _ = self._choose(
            starts, members, weights, MOST_NAMES, _LEAST_WORTH_OF_NAME
        )
        rows = list(map(tuple, np.column_stack([chosen, unnamed > 1 - MOSTLY_NAMED]).tolist()))
        phrases = {row: self._phrase(row[:-1], bool(row[-1])) for row in set(rows)}
        return [phrases[row] for row in rows]

    def parts(self, members: ArrayLike, weights: ArrayLike) -> list[tuple[str, np.ndarray]]:
        """The name and the members of each part of a set, largest first. Each is in one part."""
        members = np.asarray(members, np.int64)
        (chosen,), _, part = self._choose(
            [0, len(members)], members, weights, MOST_PARTS, _LEAST_WORTH_OF_PART
        )
        if (left := part < 0).any() and not left.all():
            vectors = to_vectors(self._lat[members], self._lon[members])
            apart, nearest = KDTree(vectors[~left]).query(vectors[left])
            part[left] = np.where(apart < _OUTSKIRTS, part[~left][nearest], -1)
        names = {region: self._regions[region].name for region in chosen[chosen >= 0].tolist()}
        parts: dict[str, np.ndarray] = {}
        for region, name in (names | {-1: ELSEWHERE}).items():
            parts[name] = np.append(parts.get(name, members[:0]), members[part == region])
        return [(name, held) for name, held in parts.items() if len(held)]

    def outline(self, members: ArrayLike) -> Any:
        """The ground that these places stand for, as a shapely geometry."""
        return self._territories.outline(np.asarray(members, np.int64))

    def _choose(
        self,
        starts: ArrayLike,
        members: ArrayLike,
        weights: ArrayLike,
        most: int,
        least_worth: float,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sets = np.array(starts, np.int64), np.array(members, np.int64), np.array(weights, float)
        return cover(*sets, self._nesting, most, least_worth)

    def _phrase(self, chosen: tuple[int, ...], and_elsewhere: bool) -> str | None:
        """Regions that touch are joined by "and", and those apart by semicolons."""
        runs: list[list[int]] = []
        for region in {self._regions[r].name: r for r in chosen if r >= 0}.values():
            run = next((run for run in runs if any(self._touch(region, r) for r in run)), None)
            if run:
                run.append(region)
            else:
                runs.append([region])
        phrases = []
        for run in runs:
            *first, last = names = [self._regions[region].name for region in run]
            comma = " and " if any("," in name for name in names) else ", "
            phrases.append(f"{comma.join(first)} and {last}" if first else last)
        return "; ".join(phrases + [ELSEWHERE] * (and_elsewhere and bool(runs))) or None

    def _touch(self, one: int, other: int) -> bool:
        if (one, other) not in self._touching:
            shapes = [shape() for region in (one, other) if (shape := self._regions[region].shape)]
            touch = len(shapes) == 2 and bool(shapely.dwithin(*shapes, _TOUCHING_DEGREES))
            self._touching[one, other] = touch
        return self._touching[one, other]
