"""The linear method on simulated posts, whose truth is planted."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import geoloc
from geoloc import LinearGeolocator
from spatialfocus.places.sphere import distance_km
from tests.refusals import refused
from tests.simulated_posts import CITIES, simulated_posts

POSTS = simulated_posts(3000, seed=1)


def fit(posts, **settings):
    return LinearGeolocator(**settings).fit(posts["text"], posts[["lat", "lon"]], posts["region"])


@pytest.fixture(scope="module")
def model():
    return fit(POSTS)


def test_it_reaches_the_best_possible_accuracy_and_knows_it(model):
    scores = geoloc.evaluate(simulated_posts(3000, seed=2), model).set_index("metric")["value"]
    assert scores["top1"] == pytest.approx(60 + 40 / 4, abs=2.5)
    assert scores["ece"] < 0.08  # with so few posts, it reads a little into those of pure noise
    assert scores["radius_coverage"] == pytest.approx(90, abs=3)


def test_a_city_on_the_date_line_is_found_there(model):
    assert distance_km(*model.predict(["Bula vinaka!"])[0], *CITIES["suva"]) < 40


def test_dataframes_are_taken_as_a_notebook_would_give_them(model):
    swapped = LinearGeolocator().fit(POSTS[["text"]], POSTS[["lon", "lat"]], POSTS["region"])
    some = POSTS.sample(5, random_state=0)
    np.testing.assert_array_equal(swapped.predict(some["text"]), model.predict(some["text"]))
    for texts in (some, some["text"]):
        assert geoloc.classify(texts, model).index.equals(some.index)
    with refused("call fit"):
        LinearGeolocator().predict(["kava"])


def test_the_shortcut_to_regions_agrees_with_the_posterior(model):
    texts = ["kava ban", "", "渋谷のラーメン"]
    assert model.predict_proba(texts) == pytest.approx(model.locate(texts).probabilities, abs=1e-5)
    assert model.posterior(texts[0])["probability"].sum() == pytest.approx(1, abs=1e-4)


def test_empty_emoji_and_unknown_texts_get_a_wide_radius(model):
    answers = model.locate(["", None, "🎉🎉", "zzzz", "https://example.com"])
    assert (answers.radius_km > 5000).all() and (answers.probabilities < 0.5).all()
    assert model.predict([]).shape == (0, 2) and model.predict_proba([]).shape == (0, 4)


def test_a_megabyte_of_text_can_be_learned_and_located():
    posts = POSTS[:200].copy()
    posts.loc[0, "text"] = " ".join(f"w{number}" for number in range(150_000))
    model = fit(posts)
    assert model.classes_[model.predict_proba(["wahala jollof " * 80_000]).argmax()] == "lagos"


def test_a_handle_seen_once_is_remembered():
    posts = simulated_posts(1500, seed=5, local=0)
    # Most handles occur twice, which shows the judge what they are worth.
    handles = np.random.default_rng(0).integers(10**8, size=(4, len(posts)))
    city, turn = posts["region"].factorize()[0], posts.groupby("region").cumcount() // 2
    posts["text"] += [f" @u{number}" for number in handles[city, turn]]
    once = posts.drop_duplicates("region", keep="last").index
    posts.loc[once, "text"] = ["@alpha_one", "@bravo_two", "@charlie_3", "@delta_four"]
    model = fit(posts)
    found = model.predict_proba("ban " + posts["text"][once]).argmax(axis=1)
    assert list(model.classes_[found]) == list(posts["region"][once])


def test_places_within_a_single_region_are_told_apart():
    model = LinearGeolocator().fit(POSTS["text"][:600], POSTS[["lat", "lon"]][:600], 1)
    assert distance_km(*model.predict(["jollof"])[0], *CITIES["lagos"]) < 60


@pytest.mark.parametrize("size", [1, 2, 7])
def test_a_handful_of_texts_is_enough_for_an_answer(size):
    answers = fit(POSTS[:size]).locate(POSTS["text"][:1])
    assert np.isfinite(answers.radius_km).all()
    assert answers.probabilities.sum() == pytest.approx(1, abs=1e-5)


def test_a_region_with_one_example_is_kept():
    posts = POSTS[:300].copy()
    posts.loc[7, ["text", "lat", "lon", "region"]] = "aurora over tromsø", 69.6, 18.9, "arctic"
    chances = fit(posts).predict_proba(["aurora over tromsø", "ban det"])[:, 0]
    assert chances[0] > 1.5 * chances[1] > 0


def test_the_seed_alone_decides_the_model(tmp_path, monkeypatch):
    files = []
    for threads, seed in ((1, 0), (3, 0), (3, 1)):
        monkeypatch.setenv("SPATIALFOCUS_THREADS", str(threads))
        fit(POSTS[:800], seed=seed).save(tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[1] != files[2]


def test_a_saved_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model")
    opened = geoloc.load(tmp_path / "model")
    assert geoloc.classify(POSTS[:50], opened).equals(geoloc.classify(POSTS[:50], model))


def test_a_model_of_format_1_still_opens():
    path = Path(__file__).parents[2] / "fixtures" / "linear-v1.model"
    table = geoloc.classify(text=["Wicked chowder", "渋谷", "jollof"], model=path)
    assert list(table["region"]) == ["boston", "tokyo", "lagos"]
    assert (table["probability"] > 0.7).all()


def test_it_works_with_scikit_learn():
    model = clone(LinearGeolocator(width=16)).set_params(seed=3)
    assert repr(model) == "LinearGeolocator(width=16, seed=3)"
    posts = simulated_posts(400, seed=4, local=1)
    assert (cross_val_score(model, posts["text"], posts[["lat", "lon"]], cv=2) > -100).all()


@pytest.mark.parametrize(
    ("texts", "positions", "message"),
    [
        ("one string", [(0, 0)], "list or a single column"),
        (["a", "b"], [(0, 0)], "as many lat, lon pairs"),
        (["a"], [(120, 10)], "no lat, lon"),
        (["a"], [(np.nan, 10)], "no lat, lon"),
        ([], [], "no texts"),
    ],
)
def test_bad_examples_are_refused(texts, positions, message):
    with refused(message):
        LinearGeolocator().fit(texts, positions)
