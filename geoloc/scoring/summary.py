"""The table of metrics: each with its interval, beside a baseline that ignores the text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from geoloc.scoring.bootstrap import Draws
from geoloc.scoring.metrics import Verdicts, distance_metrics, thresholds_km
from spatialfocus.runtime.progress import warn

_ERRORS = {"error": "", "medoid": "medoid_", "oracle": "oracle_"}


def summarise(
    counts: dict[str, float], scores: pd.DataFrame, blind: pd.DataFrame, coverage: float
) -> pd.DataFrame:
    """`scores` and `blind` have a row for each answer of the model and of the baseline."""
    thresholds, author = thresholds_km(blind["error"].median()), scores["author"].to_numpy()
    for column, prefix in _ERRORS.items():
        if column in scores and 0 < (lacking := scores[column].isna().sum()) < len(scores):
            warn(f"{prefix}median_km and its kin leave out {lacking:,} texts with no answer")
    drawn = _metrics(scores, Draws.of(author), thresholds, coverage)
    baseline = _metrics(blind, Draws.none(len(blind)), thresholds, coverage)
    rows = [(name, value, np.nan, np.nan, np.nan) for name, value in counts.items()]
    for name, (value, *others) in drawn.items():
        low, high = np.nanquantile(others, [0.025, 0.975]) if others else (np.nan, np.nan)
        rows.append((name, value, low, high, baseline.get(name, [np.nan])[0]))
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high", "baseline"]).round(4)


def _metrics(
    scores: pd.DataFrame, draws: Draws, thresholds: Sequence[float], coverage: float
) -> dict[str, np.ndarray]:
    values = Verdicts.of(scores).summary(draws) if "truth" in scores else {}
    for column, prefix in _ERRORS.items():
        if column in scores and (known := scores[column].notna().to_numpy()).any():
            own = Draws(draws.lot[known], draws.times)
            with np.errstate(invalid="ignore"):  # a draw may have none of them
                found = distance_metrics(scores[column].to_numpy()[known], own, thresholds)
            values |= {prefix + name: each for name, each in found.items()}
    error, radius = scores["error"].to_numpy(), scores["radius"].to_numpy()
    if np.isfinite(radius).all():
        values["radius_stated"] = np.array([100 * coverage])
        values["radius_coverage"] = 100 * draws.means(error <= radius)
        values["median_radius_km"] = draws.medians(radius)
        values["mean_radius_km"] = draws.means(radius)
    return values
