"""How good answers are. Shares are in percent, but for the calibration error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

THRESHOLDS_KM = (161, 500, 1000, 2500)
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
        bins = np.clip(np.ceil(self.confidence * CALIBRATION_BINS) - 1, 0, CALIBRATION_BINS - 1)
        pairs = {"probability": self.confidence.astype(float), "accuracy": self.rank == 0}
        grouped = pd.DataFrame(pairs).groupby(bins.astype(int))
        table = grouped.mean()
        table.insert(0, "low", table.index / CALIBRATION_BINS)
        table.insert(1, "high", (table.index + 1) / CALIBRATION_BINS)
        table.insert(2, "texts", grouped.size())
        return table.reset_index(drop=True)

    def summary(self) -> dict[str, float]:
        """Macro averages are over the regions that occur or are predicted, as in scikit-learn."""
        regions, bins = self.by_region(), self.reliability()
        regions = regions[regions["texts"] + regions["predicted"] > 0]
        gaps = (bins["probability"] - bins["accuracy"]).abs()
        return {f"top{k}": 100 * np.mean(self.rank < k) for k in (1, 3, 5)} | {
            "macro_f1": regions["f1"].mean(),
            "weighted_f1": np.average(regions["f1"], weights=regions["texts"]),
            "macro_precision": regions["precision"].mean(),
            "macro_recall": regions["recall"].mean(),
            "ece": np.average(gaps, weights=bins["texts"]),
        }


def distance_metrics(errors_km: np.ndarray, prefix: str = "") -> dict[str, float]:
    values = {"median_km": np.median(errors_km), "mean_km": np.mean(errors_km)}
    values |= {f"acc_{km}": 100 * np.mean(errors_km <= km) for km in THRESHOLDS_KM}
    return {prefix + name: float(value) for name, value in values.items()}
