"""The bootstrap, over whole authors. Each statistic is made of sums, so a draw costs little."""

from dataclasses import dataclass

import numpy as np

from geoloc.training.examples import NO_AUTHOR

_DRAWS = 1000
# More authors than this are dealt at random into so many lots, which vary as much as they do.
_MOST_LOTS = 1000


@dataclass(frozen=True)
class Draws:
    """Draw `d` takes the texts of each `lot` so many `times[d]`. Draw 0 is the data itself."""

    lot: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, author: np.ndarray) -> Draws:
        random = np.random.default_rng(0)
        own = np.where(author == NO_AUTHOR, -1 - np.arange(len(author)), author)
        unit = np.unique(own, return_inverse=True)[1]
        lot = random.permutation(unit.max() + 1)[unit] % _MOST_LOTS
        lots = lot.max() + 1
        times = random.multinomial(lots, np.full(lots, 1 / lots), _DRAWS)
        return cls(lot, np.vstack([np.ones(lots), times]))

    @classmethod
    def none(cls, texts: int) -> Draws:
        return cls(np.zeros(texts, int), np.ones((1, 1)))

    def sums(
        self, values: np.ndarray | int, group: np.ndarray | int = 0, groups: int = 1
    ) -> np.ndarray:
        """Draws by groups."""
        lots, amounts = self.times.shape[1], np.broadcast_to(values, self.lot.shape)
        totals = np.bincount(self.lot * groups + group, amounts, lots * groups)
        return self.times @ totals.reshape(lots, groups)

    def means(self, values: np.ndarray) -> np.ndarray:
        return (self.sums(values) / self.sums(1))[:, 0]

    def medians(self, values: np.ndarray) -> np.ndarray:
        """A draw with more values below the data's median has a lower one (Woodruff's interval)."""
        median = np.median(values)
        below = self.means((values < median) + (values == median) / 2)
        return np.quantile(values, np.clip(0.5 + np.nan_to_num(below[0] - below), 0, 1))
