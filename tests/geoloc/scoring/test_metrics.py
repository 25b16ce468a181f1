"""The metrics against scikit-learn's, and against cases worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from geoloc.scoring.metrics import Verdicts, distance_metrics


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 999), st.integers(1, 60))
def test_region_metrics_are_scikit_learns(seed, count):
    random = np.random.default_rng(seed)
    chances, truth = random.dirichlet(np.ones(8), count), random.integers(0, 6, count)
    best, quiet = chances.argmax(axis=1), {"zero_division": 0}
    expected = {
        f"top{k}": metrics.top_k_accuracy_score(truth, chances, k=k, labels=range(8))
        for k in (1, 3, 5)
    } | {
        "macro_f1": metrics.f1_score(truth, best, average="macro", **quiet),
        "weighted_f1": metrics.f1_score(truth, best, average="weighted", **quiet),
        "macro_precision": metrics.precision_score(truth, best, average="macro", **quiet),
        "macro_recall": metrics.recall_score(truth, best, average="macro", **quiet),
    }
    found = Verdicts.judge(chances, truth).summary()
    assert {name: found[name] / 100 for name in expected} == pytest.approx(expected)


def test_calibration_error_by_hand():
    chances = np.array([[0.9, 0.1], [0.9, 0.1], [0.9, 0.1], [0.45, 0.55]])
    found = Verdicts.judge(chances, np.array([0, 0, 1, 1])).summary()
    assert found["ece"] == pytest.approx(3 / 4 * (0.9 - 2 / 3) + 1 / 4 * 0.45)


def test_ties_and_unknown_regions_earn_nothing():
    found = Verdicts.judge(np.full((4, 2), 0.5), np.array([0, 1, 1, 2])).summary()
    assert (found["top1"], found["top5"]) == (25, 75)


def test_distances_by_hand():
    found = distance_metrics(np.array([0, 161, 162, 3000.0]))
    assert list(found.values()) == [161.5, 830.75, 50, 75, 75, 75]
