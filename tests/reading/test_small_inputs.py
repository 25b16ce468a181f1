"""Small inputs that break tools of this kind, from the file to the result."""

import numpy as np
import pandas as pd
import pytest

import geoloc
import spatialfocus
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.output import write_table
from tests.reading.samples import as_csv


@pytest.fixture
def totals_of(save):
    def count(texts, terms=None, **options):
        path = save(as_csv([["query", "lat", "lon"], *([text, 1, 2] for text in texts * 5)]))
        view = spatialfocus.load_counts(path, terms, **options).by_cell
        blocks = [view.named(terms)] if terms else view.vocabulary(1)
        return {t: n / 5 for b in blocks for t, n in zip(b.terms, b.term_totals, strict=True)}

    return count


def test_devanagari_keeps_its_vowel_signs(totals_of):
    assert totals_of(["नई दिल्ली मौसम"], unit="word") == {"नई": 1, "दिल्ली": 1, "मौसम": 1}


def test_terms_match_inside_scripts_without_spaces(totals_of):
    assert totals_of(["東京の天気", "อากาศกรุงเทพ"], ["東京", "กรุงเทพ"]) == {"東京": 1, "กรุงเทพ": 1}


def test_case_and_combining_accents_make_one_term(totals_of):
    assert totals_of(["Café", "CAFÉ", "cafe\u0301"]) == {"café": 3}


def test_queries_that_look_like_values_are_terms(totals_of):
    queries = ["911", "007", "null", "NA", "nan", "true"]
    assert totals_of(queries) == {query.lower(): 1 for query in queries}


def test_a_line_break_in_a_text_does_not_start_a_row(totals_of):
    assert totals_of(["red\nsox", "red\u2028sox"], unit="query") == {"red sox": 2}


def test_antipodes_and_identical_points():
    assert distance_km([5, 5], [45, 45], [-5, 5], [-135, 45]) == pytest.approx([20_015, 0], abs=0.2)


def date_line_log():
    near = [("kava", 0.5, lon) for lon in (179, -179)] * 60
    elsewhere = [("other", lat, lon) for lat in (-40, 0.5, 40) for lon in range(-179, 180, 20)]
    rows = near + [("other", 0.5, 179)] * 60 + elsewhere * 60
    return pd.DataFrame(rows, columns=["query", "lat", "lon"])


def test_rows_on_both_sides_of_the_date_line_center_on_it():
    center = spatialfocus.fit(date_line_log(), ["kava"]).iloc[0]
    assert distance_km(center.lat, center.lon, 0.5, 180) < 130


@pytest.mark.parametrize("lons", [[10] * 40, [10, 50] * 20], ids=["one cell", "two cells"])
@pytest.mark.parametrize("term", ["everywhere", "once", "never"])
def test_degenerate_terms_get_a_finite_result_or_a_message(lons, term):
    log = pd.DataFrame({"query": ["everywhere once", "everywhere"] * 20, "lat": 5, "lon": lons})
    try:
        result = spatialfocus.fit(log, [term])
    except InputError as error:
        assert "never" in str(error) or "cell" in str(error)
    else:
        assert np.isfinite(result[["count", "log_likelihood", "gain"]]).all(axis=None)


def test_the_result_does_not_depend_on_threads(save, small_blocks, monkeypatch):
    path, results = save(date_line_log()[::9].assign(user="").to_csv()), []
    for threads in "1", "3", "3":
        monkeypatch.setenv("SPATIALFOCUS_THREADS", threads)
        results.append(spatialfocus.fit(path, min_count=5).to_csv())
    assert "kava" in results[0]
    assert len(set(results)) == 1


def test_a_formula_stays_text_in_csv_and_exact_in_json(tmp_path):
    result = spatialfocus.fit(date_line_log().replace({"kava": "=1+1"}), ["=1+1"], whole=True)
    for name in ("a.csv", "a.json"):
        write_table(result, tmp_path / name)
    assert pd.read_csv(tmp_path / "a.csv")["term"][0] == "'=1+1"
    assert pd.read_json(tmp_path / "a.json")["term"][0] == "=1+1"


def test_unknown_and_empty_documents_get_a_wide_answer_in_their_own_row(save):
    posts = [("fenway park", 42.4, -71.1), ("opera house", -33.9, 151.2)] * 100
    model = geoloc.train(pd.DataFrame(posts, columns=["text", "lat", "lon"]))
    found = geoloc.classify(save("opera house\n\nzzqq\nfenway park\n", "documents.txt"), model)
    assert found["lat"][[0, 3]].round().tolist() == [-34, 42]
    assert (found["radius_km"][[1, 2]] > 10_000).all()
