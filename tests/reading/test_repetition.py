"""Rows that were counted already, and ids that stand for a crowd."""

import numpy as np
import pandas as pd
import pytest

from tests.reading.samples import read
from tests.refusals import refused

random = np.random.default_rng(0)
LOG = pd.DataFrame(
    {
        "query": random.choice(list("abcdefghijkl"), 3000),
        "lat": random.integers(1, 20, 3000),
        "lon": 5,
        "device": random.choice(["phone", "tv"], 3000),
        "results": random.integers(0, 50, 3000),
    }
)


@pytest.mark.parametrize("name", ["n", "size", "total", "Clicks", "f0_"])
@pytest.mark.parametrize("further", [[], ["device"]])
def test_counts_under_any_name_are_not_taken_for_single_queries(save, name, further):
    grouped = LOG.groupby(["query", "lat", "lon", *further]).size().reset_index(name=name)
    for source in (grouped, save(grouped.to_csv())):
        with refused(rf"--count-column \(perhaps {name}\)"):
            read(source)
        assert read(source, count_column=name)["count"].sum() == len(LOG)
        assert len(read(source, count_column="none")) == len(grouped)


def test_a_log_with_numbers_in_it_is_a_log():
    assert len(read(LOG)) == len(LOG)
    distinct = LOG[["query", "lat", "lon"]].drop_duplicates(ignore_index=True)
    assert len(read(distinct.assign(row=distinct.index, search_id=7 * distinct.index))) == 228


@pytest.mark.parametrize("stand_in", [0, -1])
def test_the_id_of_all_who_did_not_sign_in_is_no_user(stand_in):
    users = np.where(LOG.index % 5, stand_in, 1 + LOG.index // 10)
    assert read(LOG.assign(user=users))["user"].nunique() == 2400 + 300


def test_user_0_is_otherwise_a_user_however_busy():
    assert read(LOG.assign(user=LOG.index % 4))["user"].nunique() == 4
    robot = LOG.assign(user=np.where(LOG["lat"] == 1, 0, LOG.index + 1))
    assert read(robot)["user"].nunique() == robot["user"].nunique()


@pytest.mark.parametrize("odd", ["", "<10", "0.2K", "twice"])
def test_one_odd_row_does_not_hide_the_counts(odd):
    grouped = LOG.groupby(["query", "lat", "lon"]).size().astype(str).reset_index(name="n")
    if odd == "twice":
        grouped = pd.concat([grouped, grouped[:1]])
    else:
        grouped.loc[7, "n"] = odd
    with refused("--count-column"):
        read(grouped)


def test_an_id_of_zero_as_pandas_writes_it(save):
    users = np.where(LOG.index % 5, 0.0, 1 + LOG.index // 10)
    assert read(save(LOG.assign(user=users).to_csv()))["user"].nunique() == 2400 + 300


@pytest.mark.parametrize(
    ("text", "rolled"), [("query",) * 2, ("query", "device"), ("term", "device")]
)
def test_the_subtotals_of_a_rollup_are_not_counted_again(text, rolled):
    both = pd.concat([LOG, LOG.assign(**{rolled: "Total"})])
    table = both.groupby(["query", "lat", "lon", "device"]).size().reset_index(name="count")
    assert read(table.rename(columns={"query": text}))["count"].sum() == len(LOG)


def test_a_value_called_all_is_no_subtotal_unless_it_adds_up():
    rows = LOG.assign(count=2, device=LOG["device"].mask(LOG.index % 4 == 0, "all"))
    assert read(rows)["count"].sum() == 2 * len(LOG)
