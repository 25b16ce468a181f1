"""One answer from several texts, such as all of a user's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from geoloc.answers.calibration import softmax
from geoloc.base import Geolocator
from spatialfocus.text.words import as_strings, hash_without_urls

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


def group_posteriors(model: Geolocator, texts: pa.Array, groups: Groups) -> Iterator[np.ndarray]:
    """The posteriors of the groups, in order, a block at a time.

    Each distinct text multiplies the prior by its own likelihood ratio. One author's texts are far
    from independent, so they count as fewer.
    """
    prior = next(model.map_posteriors(lambda _, found: found, as_strings([""])))[0] + 1e-20
    repeats = pd.DataFrame({"group": groups.of_row, "text": hash_without_urls(texts)}).duplicated()
    rows = np.flatnonzero(~repeats)
    rows = rows[np.argsort(groups.of_row[rows], kind="stable")]
    edges = np.searchsorted(groups.of_row[rows], np.arange(0, len(groups.names), _GROUPS_AT_ONCE))
    for block in np.split(rows, edges[1:]):
        group = groups.of_row[block] % _GROUPS_AT_ONCE
        sizes = np.bincount(group).astype(np.float32)
        sums = np.zeros((len(sizes), len(prior)), np.float32)
        for part, ratios in model.map_posteriors(
            lambda part, found: (part, np.log(found / prior + _FLOOR)), texts.take(block)
        ):
            present, starts = np.unique(group[part], return_index=True)
            sums[present] += np.add.reduceat(ratios, starts)
        yield softmax(sums * sizes[:, None] ** (model.independence - 1) + np.log(prior))
