"""What the first release stored, with the answers that it gave, in fixtures/format-1."""

from pathlib import Path

import pandas as pd
import pytest

import geoloc
import spatialfocus
from tests.counts.plain_counts import everything, plain_counts

RELEASED = Path(__file__).parent / "fixtures/format-1"


def test_counts_are_whole():
    log = pd.read_csv(RELEASED / "log.csv", parse_dates=["time"])
    log["query"] = log["query"].str.lower()
    counts = spatialfocus.load_counts(RELEASED / "counts")
    daily, hourly = plain_counts(log, "phrase"), plain_counts(log, "phrase", hourly=True)
    assert everything(counts.by_cell, daily) == daily
    assert everything(counts.by_time(), hourly) == hourly
    phones = plain_counts(log[log["device"] == "phone"], "phrase")
    assert everything(counts.where("device", ["phone"]).by_cell, phones) == phones


def test_counts_give_their_answers():
    then = pd.read_csv(RELEASED / "counts.answers.csv").set_index("term")
    now = (
        spatialfocus.fit(RELEASED / "counts", min_distance=10, all_phrases=True)
        .set_index("term")
        .loc[then.index]
    )
    assert now["count"].tolist() == then["count"].tolist()
    for column in ("lat", "lon"):
        assert now[column].tolist() == pytest.approx(then[column].tolist(), abs=0.3, nan_ok=True)


@pytest.mark.parametrize("method", ["linear", "kde", "transformer"])
def test_models_give_their_answers(method):
    if method == "transformer":
        pytest.importorskip("transformers")
    then = pd.read_csv(RELEASED / f"{method}.answers.csv")
    now = geoloc.classify(text=then["text"].tolist(), model=RELEASED / f"{method}.model")
    assert now["region"].tolist() == then["region"].tolist()
    for column in ("lat", "lon", "radius_km", "probability"):
        assert now[column].tolist() == pytest.approx(then[column].tolist(), rel=1e-3)
