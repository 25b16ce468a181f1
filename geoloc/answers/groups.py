"""One answer from several texts, such as all of a user's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy from scipy import sparse

from geoloc.answers.calibration import Levels, softmax
from spatialfocus.text.words import hash_without_urls

if TYPE_CHECKING:
    from geoloc.base import Geolocator

GROUP_SIZES = (2, 5, 16)  # where each band of sizes starts
_GROUPS_AT_ONCE = 512
_FLOOR = 1e-3  # of the prior: no single text can rule a place out


@dataclass(frozen=True)
class Groups:
    """The groups' names in order of first appearance, and the group of each row."""

    names: np.ndarray
    of_row: np.ndarray

    @classmethod
    def by(cls, values: pa.ChunkedArray) -> Groups:
        """Rows with equal values belong together, but a row with no value stands alone."""
        strings = values.to_pandas().str.strip().fillna("")
        codes = np.where(strings == "", -1 - np.arange(len(strings)), pd.factorize(strings)[0])
        of_row = pd.factorize(codes)[0]
        return cls(strings.to_numpy(object)[np.unique(of_row, return_index=True)[1]], of_row)

    def members(self) -> list[np.ndarray]:
        return np.split(np.argsort(self.of_row, kind="stable"), np.cumsum(self.sizes())[:-1])

    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_row)


@dataclass(frozen=True)
class GroupCalibration:
    """For as many bands of sizes as could be checked: a factor on the evidence, and `Levels`.

    The bands' levels lie end to end, up to `ends`.
    """

    sharpness: np.ndarray
    ends: np.ndarray
    levels: Levels

    @classmethod
    def of(cls, sharpness: list[float], levels: list[Levels]) -> GroupCalibration:
        parts = [
            [getattr(each, name) for each in levels] for name in ("radius", "area", "independent")
        ]
        joined = Levels(*(np.concatenate([np.empty(0), *part]) for part in parts))
        return cls(np.array(sharpness, np.float32), np.cumsum([0, *map(len, parts[0])]), joined)

    def band(self, sizes: np.ndarray) -> np.ndarray:
        """From 1, or 0 where a group is to be calibrated as a single text is."""
        return np.minimum(np.searchsorted(GROUP_SIZES, sizes, "right"), len(self.sharpness))

    def levels_of(self, band: int) -> Levels:
        own = slice(*self.ends[band - 1 : band + 1])
        return Levels(
            self.levels.radius[own], self.levels.area[own], self.levels.independent[band - 1 : band]
        )


def group_posteriors(
    model: Geolocator, texts: pa.Array, groups: Groups
) -> Iterator[tuple[np.ndarray, list[Levels]]]:
    """The posteriors of the groups and the levels that suit each, in order, a block at a time."""
    calibration = model.groups_
    levels = [model.levels_, *map(calibration.levels_of, range(1, len(calibration.ends)))]
    for evidence, sizes in group_evidence(model, texts, groups.of_row):
        band = calibration.band(sizes)
        evidence *= np.r_[np.float32(1), calibration.sharpness][band, None]
        yield softmax(evidence + model.log_prior), [levels[number] for number in band]


def group_evidence(
    model: Geolocator, texts: pa.Array, group_of: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """What each group adds to the sites' log prior, and its distinct texts, a block at a time.

    Each distinct text multiplies the prior by its own likelihood ratio. One author's texts are far
    from independent, so they count as fewer.
    """
    prior = np.exp(model.log_prior)
    pairs = np.c_[group_of.astype(np.uint64), hash_without_urls(texts)]
    order = np.lexsort(pairs.T[::-1])
    rows = order[np.r_[True, np.diff(pairs[order], axis=0).any(axis=1)]]
    edges = np.searchsorted(group_of[rows], np.arange(0, group_of.max() + 1, _GROUPS_AT_ONCE))
    for block in np.split(rows, edges[1:]):
        group = group_of[block] % _GROUPS_AT_ONCE
        sizes = np.bincount(group).astype(np.float32)
        sums = np.zeros((len(sizes), len(prior)), np.float32)

        def add_up(
            part: slice, found: np.ndarray, group: np.ndarray = group
        ) -> tuple[np.ndarray, np.ndarray]:
            present, which = np.unique(group[part], return_inverse=True)
            found /= prior
            found += _FLOOR
            ones = np.ones(len(which), np.float32), (which, np.arange(len(which)))
            return present, sparse.csr_array(ones) @ np.log(found, out=found)

        for present, ratios in model.map_posteriors(add_up, texts.take(block)):
            sums[present] += ratios
        yield sums * sizes[:, None] ** (model.independence - 1), sizes
