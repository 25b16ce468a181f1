from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatialfocus import load_counts
from spatialfocus.counts.tally import tally
from spatialfocus.stats.repeats import discount_repeats
from spatialfocus.text.words import tokenize
from tests.counts.plain_counts import everything, plain_counts, random_log, read_back
from tests.refusals import refused


@given(st.lists(st.tuples(st.text("ab ", max_size=8), st.integers(0, 3), st.integers(0, 2))))
def test_tally_equals_a_counter(rows):
    texts, locations, groups = ([row[i] for row in rows] for i in range(3))
    tokens = tokenize(texts)
    occurrences = [(word, at, group) for text, at, group in rows for word in text.split()]

    def counted(row=0, **rules):
        result = tally(tokens, np.array(locations, int), **rules)
        words = np.repeat(tokens.vocabulary.tolist(), np.diff(result.starts))
        return +Counter(dict(zip(zip(words, result.locations), result.counts[row])))  # noqa: B905

    lowest = {(word, group): at for word, at, group in sorted(occurrences, reverse=True)}
    rules = {"once_per": np.array(groups, int), "and_per_location": True}
    assert counted() == Counter((word, at) for word, at, _ in occurrences)
    assert counted(**rules) == Counter((word, at) for (word, _), at in lowest.items())
    assert counted(1, **rules) == Counter((word, at) for word, at, _ in set(occurrences))


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    st.sampled_from(["word", "phrase", "query"]),
    st.sets(st.sampled_from(["user", "time"])),
)
def test_counts_follow_the_definitions(seed, unit, without):
    log = random_log(seed, rows=150).drop(columns=list(without))
    counts = load_counts(log, unit=unit, whole=unit == "query")
    expected = plain_counts(log, unit)
    assert everything(counts.by_cell, expected) == expected
    if "time" in log:
        expected = plain_counts(log, unit, hourly=True)
        assert everything(counts.by_time(), expected) == expected


@pytest.mark.parametrize("without", [[], ["user"], ["time"]])
def test_spilling_and_threads_change_nothing(without, monkeypatch):
    log = random_log(1, rows=12_000, users=3000).drop(columns=without)
    roomy = load_counts(log)
    monkeypatch.setenv("SPATIALFOCUS_THREADS", "3")
    cramped = load_counts(log, memory_limit="1MB")
    assert len(cramped.parts) > 3 * len(roomy.parts)
    assert read_back(cramped.by_cell) == read_back(roomy.by_cell) == plain_counts(log, "phrase")
    assert cramped.by_cell.cells.lat.tolist() == roomy.by_cell.cells.lat.tolist()


def test_named_terms_may_have_any_number_of_words():
    log = random_log(2)
    names = ["red sox", "red", "sox red sox", max(log["query"], key=len)]
    view = load_counts(log, names).by_cell
    expected = {key: n for key, n in plain_counts(log, "any").items() if key[0] in ["", *names]}
    assert read_back(view, [view.named([name.upper() for name in names])]) == expected


def test_a_cell_lies_at_the_mean_of_its_rows_and_counts_weight_rows():
    log = pd.DataFrame({"lat": [1.01, 1.09], "lon": [2.02, 2.06], "query": "a", "count": [6, 2]})
    cells = load_counts(log).by_cell.cells
    assert (cells.lat[0], cells.lon[0], cells.totals[0]) == pytest.approx((1.03, 2.03, 8))


@pytest.mark.parametrize("unit", ["word", "phrase", "query"])
def test_a_query_with_no_words_counts_in_the_total_alone(unit):
    log = random_log(4, days=9)
    blank = load_counts(
        log.assign(query=log["query"].mask(log.index % 3 == 0, "http://a.b")), unit=unit
    )
    assert blank.by_cell.totals.counts.tolist() == load_counts(log).by_cell.totals.counts.tolist()
    assert "" not in [term for block in blank.by_cell.vocabulary(1) for term in block.terms]


def test_rare_terms_and_contacts_are_not_listed():
    queries = ["secret illness"] * 400 + ["mail bob@example.com @bob 617-555-0100"] * 40
    users = [f"few{i % 4}" for i in range(400)] + [f"many{i}" for i in range(40)]
    log = pd.DataFrame(
        {"lat": np.arange(440) % 50 + 1.0, "lon": 5.0, "query": queries, "user": users}
    )
    view = load_counts(log.assign(time=1_772_323_200 + 7000 * log.index)).by_cell
    assert [term for block in view.vocabulary(1) for term in block.terms] == ["mail"]
    assert view.named(["secret illness"]).term_totals[0] > 100
    with refused("--keep-contacts"):
        view.named(["@bob"])


@pytest.mark.parametrize("unit", ["word", "phrase", "query"])
def test_a_user_of_two_spellings_counts_once(unit, tmp_path):
    (tmp_path / "aliases.csv").write_text("\ufeffAlias;Term\r\nRedSox;Red Sox\r\n;\r\n")
    queries = ["redsox", "red sox", "REDSOX", "cubs"]
    log = pd.DataFrame({"lat": 1.0, "lon": 1.0, "query": queries, "user": list("aabc")})
    options = {"unit": unit, "whole": unit == "query", "aliases": tmp_path / "aliases.csv"}
    for counts in (load_counts(log, **options), load_counts(log, ["redsox"], **options)):
        found = counts.by_cell.named(["redsox", "red sox"])
        assert (found.terms, found.term_totals.tolist()) == (["red sox"], [2])


def test_terms_in_scripts_without_spaces_match_and_read_naturally():
    log = pd.DataFrame(
        {"lat": 1.0, "lon": 1.0, "query": ["東京の天気", "อากาศกรุงเทพ", "東京タワー"]}
    )
    found = load_counts(log).by_cell.named(["東京", "กรุงเทพ", "東京の天気"])
    assert dict(zip(found.terms, found.term_totals, strict=True)) == {
        "東京": 2,
        "กรุงเทพ": 1,
        "東京の天気": 1,
    }


TABLE = pd.DataFrame(
    [
        ("Red Sox", 42.31, -71.02, 2.5, 100),
        ("red sox", 42.39, -71.08, 4.0, 300),
        ("Cubs", 42.31, -71.02, 1.0, 100),
        ("Cubs", 41.88, -87.63, 9.0, 50),
    ],
    columns=["term", "lat", "lon", "count", "total"],
)


def test_a_table_sums_each_place_once_and_keeps_its_spelling():
    view = load_counts(TABLE).by_cell
    found = view.named(["RED SOX"])
    assert view.cells.totals.tolist() == [50, 400]
    assert (found.terms, found.dense(0, 2).tolist()) == (["Red Sox"], [0, 6.5])
    with refused("does not hold 'red'"):
        view.named(["red"])


def test_spellings_of_a_term_never_count_for_more_than_the_total():
    table = pd.concat(
        [TABLE.assign(count=TABLE["total"] * 0.8), TABLE[:1].assign(term="RED  SOX", count=80)]
    )
    assert load_counts(table).by_cell.named(["red sox"]).dense(0, 2).tolist() == [0, 100 + 240]


def test_a_column_kept_twice_counts_once_and_users_cannot_be_kept():
    log = random_log(5).assign(ip="203.0.113.7")
    phones = load_counts(log, unit="word", keep=["device", "Device"]).where("device", ["phone"])
    assert read_back(phones.by_cell) == plain_counts(log[log["device"] == "phone"], "word")
    for column in ("user", "IP"):
        with refused("identifies users"):
            load_counts(log, keep=[column])


def test_tables_that_contradict_themselves_are_refused():
    with refused("totals 100 and 70"):
        load_counts(TABLE.assign(total=[100, 300, 70, 50]))
    with refused("above the total"):
        load_counts(pd.concat([TABLE] * 6))


def test_volume_is_distinct_searches_and_a_script_adds_few():
    log = random_log(6, rows=3000)
    script = log[:200].assign(
        user="script", lat=42.31, lon=-71.02, query=list(map(str, range(200)))
    )
    log = pd.concat([log, log.assign(query=log["query"].str.upper()), script])
    counts = load_counts(log)
    log["cell"] = counts.settings.grid.cell(log["lat"], log["lon"])
    for view, step in [(counts.by_cell, "D"), (counts.by_time(), "h")]:
        visits = log["query"].str.lower().groupby([log.cell, log.time.dt.floor(step), log.user])
        expected = visits.nunique().clip(upper=25).groupby("cell").sum()
        assert view.cells.totals.tolist() == expected.tolist()
        assert (view.volume.counts >= view.totals.counts).all()


@pytest.mark.parametrize("words", [150, 3000])
def test_typical_terms_are_the_same_however_the_log_is_counted(words):
    log = random_log(7, rows=60_000, users=9000)
    picks = np.random.default_rng(0).integers(words, size=(len(log), 3))
    log["query"] = [" ".join(f"w{word}" for word in query) for query in picks]
    ways = [{}, {"unit": "word"}, {"terms": ["w1 w2", "w3"], "min_users": 25}]
    first, *others = [load_counts(log, **way).by_cell.typical_terms() for way in ways]
    assert 100 <= len(first) <= 300
    assert first.term_totals.min() >= 50
    for other in others:
        assert (other.terms, other.counts.tolist()) == (first.terms, first.counts.tolist())


def test_signed_out_rows_at_one_position_prove_one_user_and_are_no_habit():
    log = random_log(8, days=9).assign(query="common")
    secret = log[:60].assign(user="", lat=10.0001, lon=10.0001, query="secret")
    spread = secret.assign(lat=np.linspace(10, 10.09, 60), query="spread")
    view = load_counts(pd.concat([log, secret, spread])).by_cell
    assert {term for block in view.vocabulary(1) for term in block.terms} == {"common", "spread"}
    found = view.named(["secret"])
    assert (found.term_totals.tolist(), found.term_users.tolist()) == ([60], [1])
    assert discount_repeats(found).term_totals.tolist() == [60]


def test_copied_rows_are_refused_and_a_breakdown_adds_up():
    random = np.random.default_rng(0)
    terms, lat = np.meshgrid([f"term{n:c}" for n in range(97, 117)], np.arange(30.0) + 1)
    table = pd.DataFrame({"term": terms.ravel(), "lat": lat.ravel(), "lon": 5.0, "total": 9000})
    phones, desks = (table.assign(count=random.poisson(12, len(table))) for _ in range(2))
    both = pd.concat([phones, desks])
    summed = load_counts(both).by_cell.named(["termd"]).term_totals
    assert summed == both["count"][both["term"] == "termd"].sum()
    for copied in (pd.concat([phones, phones[3:4]]), pd.concat([both, both[both["lat"] == 1]])):
        with refused(r"some rows twice, such as 'term[a-t]' near 1.0,5.0"):
            load_counts(copied)


def test_excluded_words_leave_every_list_and_change_no_total(tmp_path):
    log, file = random_log(9), tmp_path / "terms.txt"
    file.write_text("Rain\n\n")
    view = load_counts(log, exclude="RED sox", exclude_file=file).by_cell
    plain = plain_counts(log, "phrase").items()
    expected = {key: n for key, n in plain if "rain" not in key[0] and "red sox" not in key[0]}
    everyone = load_counts(log, exclude="RED sox", exclude_file=file, min_users=1).by_cell
    assert read_back(everyone) == expected
    assert view.named(["red", "rain today"]).terms == ["red"]
    with refused("leaves out every named term"):
        view.named(["rain"])


def test_periods_may_be_years():
    log = random_log(10, days=800)
    years = dict(load_counts(log).segments("year"))
    assert list(years) == ["2026", "2027", "2028"]
    in_2027 = log[log["time"].dt.year == 2027]
    assert (
        years["2027"].by_cell.totals.counts.sum()
        == load_counts(in_2027).by_cell.totals.counts.sum()
    )


def test_thousands_of_places_and_hours_add_up():
    log = random_log(13, rows=4000, days=20, users=900)
    log["lat"] = np.random.default_rng(0).integers(60, size=len(log)) + 0.55
    view, expected = load_counts(log, unit="word").by_time(), plain_counts(log, "word", hourly=True)
    assert len(view.totals.cells) > 3000
    assert read_back(view) == expected
    for block in view.vocabulary(0):
        assert (np.lexsort((block.cells, block.layers, block.rows)) == range(len(block.rows))).all()
