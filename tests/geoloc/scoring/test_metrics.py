"""The metrics against scikit-learn's, and against cases worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from geoloc.scoring.bootstrap import Draws
from geoloc.scoring.metrics import Verdicts, distance_metrics, thresholds_km


def summary(chances, truth):
    found = Verdicts.judge(chances, truth).summary(Draws.none(len(truth)))
    return {name: value for name, [value] in found.items()}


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
    found = summary(chances, truth)
    assert {name: found[name] / 100 for name in expected} == pytest.approx(expected)


def test_calibration_error_by_hand():
    chances = np.array([[0.9, 0.1], [0.9, 0.1], [0.9, 0.1], [0.45, 0.55]])
    found = summary(chances, np.array([0, 0, 1, 1]))
    assert found["ece"] == pytest.approx(3 / 4 * (0.9 - 2 / 3) + 1 / 4 * 0.45)


def test_ties_and_unknown_regions_earn_nothing():
    found = summary(np.full((4, 2), 0.5), np.array([0, 1, 1, 2]))
    assert (found["top1"], found["top5"]) == (25, 75)


def test_distances_by_hand():
    found = distance_metrics(np.array([0, 161, 162, 3000.0]), Draws.none(4))
    assert [value for [value] in found.values()] == [161.5, 830.75, 50, 75, 75, 75]


def test_thresholds_suit_the_extent():
    assert thresholds_km(6000) == [161, 500, 1000, 2500]
    assert thresholds_km(40)[:4] == [10, 25, 50, 161]
    assert thresholds_km(4)[:3] == [1, 2.5, 5]


@pytest.mark.parametrize(("ours", "plain"), [("means", np.mean), ("medians", np.median)])
@pytest.mark.parametrize("authors", [150, 3000])
def test_intervals_are_those_of_resampling_whole_authors(ours, plain, authors):
    random = np.random.default_rng(0)
    errors = np.exp(random.normal(size=(authors, 1)) + random.normal(0, 0.3, (authors, 4)))
    value, *drawn = getattr(Draws.of(np.arange(authors).repeat(4)), ours)(errors.ravel())
    expected = [plain(errors[random.integers(authors, size=authors)]) for _ in range(600)]
    assert value == pytest.approx(plain(errors))
    width, plain_width = (np.ptp(np.quantile(each, [0.025, 0.975])) for each in (drawn, expected))
    assert width == pytest.approx(plain_width, rel=0.2)
