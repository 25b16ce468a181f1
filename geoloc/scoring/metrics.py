"""How good answers are. Shares are in percent, but for the calibration error."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from geoloc.scoring.bootstrap import Draws

THRESHOLDS_KM = (161, 500, 1000, 2500)
_NEAR_KM = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100)
CALIBRATION_BINS = 15


@dataclass(frozen=True)
class Verdicts:
    """For each text the true region, the likeliest one, its probability, and the true one's rank.

    A true region that the model lacks has a number past the model's, and a rank past any top-k.
    """

    truth: np.ndarray
    best: np.ndarray
    confidence: np.ndarray
    rank: np.ndarray

    @classmethod
    def judge(cls, probabilities: np.ndarray, truth: np.ndarray) -> Verdicts:
        regions = probabilities.shape[1]
        own = probabilities[np.arange(len(truth)), np.minimum(truth, regions - 1)][:, None]
        earlier = np.arange(regions) < truth[:, None]  # ties go to the first, as in argmax
        rank = ((probabilities > own) | ((probabilities == own) & earlier)).sum(axis=1)
        rank = np.where(truth < regions, rank, np.iinfo(np.int32).max)
        return cls(truth, probabilities.argmax(axis=1), probabilities.max(axis=1), rank)

    @classmethod
    def of(cls, scores: pd.DataFrame) -> Verdicts:
        return cls(*(scores[field.name].to_numpy() for field in fields(cls)))

    def by_region(self, regions: int = 0) -> pd.DataFrame:
        """`texts`, `predicted`, `precision`, `recall` and `f1` for at least that many regions."""
        size = max(regions, self.truth.max() + 1, self.best.max() + 1)
        texts, predicted = (np.bincount(each, minlength=size) for each in (self.truth, self.best))
        hits = 100 * np.bincount(self.truth, self.truth == self.best, size)
        return pd.DataFrame(
            {
                "texts": texts,
                "predicted": predicted,
                "precision": hits / np.maximum(predicted, 1),
                "recall": hits / np.maximum(texts, 1),
                "f1": 2 * hits / np.maximum(texts + predicted, 1),
            }
        )

    def reliability(self) -> pd.DataFrame:
        """In each occupied bin of the top probability: its mean, and how often it was right."""
        pairs = {"probability": self.confidence.astype(float), "accuracy": self.rank == 0}
        grouped = pd.DataFrame(pairs).groupby(self._bins())
        table = grouped.mean()
        table.insert(0, "low", table.index / CALIBRATION_BINS)
        table.insert(1, "high", (table.index + 1) / CALIBRATION_BINS)
        table.insert(2, "texts", grouped.size())
        return table.reset_index(drop=True)

    def summary(self, draws: Draws) -> dict[str, np.ndarray]:
        """Macro averages are over the regions that occur or are predicted, as in scikit-learn."""
        size, right = max(self.truth.max(), self.best.max()) + 1, self.truth == self.best
        texts, predicted = draws.sums(1, self.truth, size), draws.sums(1, self.best, size)
        hits, present = (
            100 * draws.sums(right, self.truth, size),
            (texts + predicted > 0).sum(axis=1),
        )
        f1 = 2 * hits / np.maximum(texts + predicted, 1)
        gaps = draws.sums(self.confidence - (self.rank == 0), self._bins(), CALIBRATION_BINS)
        return {f"top{k}": 100 * draws.means(self.rank < k) for k in (1, 3, 5)} | {
            "macro_f1": f1.sum(axis=1) / present,
            "weighted_f1": np.average(f1, axis=1, weights=texts),
            "macro_precision": (hits / np.maximum(predicted, 1)).sum(axis=1) / present,
            "macro_recall": (hits / np.maximum(texts, 1)).sum(axis=1) / present,
            "ece": np.abs(gaps).sum(axis=1) / texts.sum(axis=1),
        }

    def _bins(self) -> np.ndarray:
        bins = np.ceil(self.confidence * CALIBRATION_BINS).astype(int) - 1
        return bins.clip(0, CALIBRATION_BINS - 1)


def thresholds_km(extent_km: float) -> list[float]:
    """The usual ones, after three finer ones if a constant point's median error is below them."""
    return [
        *[km for km in _NEAR_KM if km <= extent_km * 1.5][-3:] * bool(extent_km < 161),
        *THRESHOLDS_KM,
    ]


def distance_metrics(
    errors_km: np.ndarray, draws: Draws, thresholds: Sequence[float] = THRESHOLDS_KM
) -> dict[str, np.ndarray]:
    values = {"median_km": draws.medians(errors_km), "mean_km": draws.means(errors_km)}
    return values | {f"acc_{km:g}": 100 * draws.means(errors_km <= km) for km in thresholds}
