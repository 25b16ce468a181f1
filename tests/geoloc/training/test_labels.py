"""Texts that have a label, such as a dialect, and no position."""

import pytest

import geoloc
from tests.refusals import refused
from tests.simulated_posts import simulated_posts

DIALECTS = {"boston": "yankee", "lagos": "naija", "suva": "island", "tokyo": "kanto"}


def labelled(count, seed):
    posts = simulated_posts(count, seed, local=0.8)
    return posts[["text", "user"]].assign(dialect=posts["region"].map(DIALECTS))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "model"
    geoloc.train(labelled(800, 1), path, regions="dialect")
    return path


def test_labels_are_learned_and_no_position_is_made_up(model):
    rows = geoloc.classify(text=["jollof ban", "kava"], model=model, top_k=2, explain=True)
    assert rows["region"][[0, 2]].tolist() == ["naija", "island"]
    assert rows["words"][0].startswith("jollof")
    assert rows[["lat", "lon", "place", "radius_km", "region_place"]].isna().all(axis=None)


def test_they_are_scored_beside_the_commonest_label(model):
    new = labelled(600, 2)
    scores = geoloc.evaluate(new, model).set_index("metric")
    top1 = scores.loc["top1"]
    assert top1["value"] == pytest.approx(80 + 20 / 4, abs=4) and "median_km" not in scores.index
    assert top1["low"] < top1["value"] < top1["high"] < top1["low"] + 8
    commonest = labelled(800, 1)["dialect"].mode()[0]
    assert top1["baseline"] == pytest.approx(100 * (new["dialect"] == commonest).mean(), abs=1e-3)
    assert geoloc.evaluate(new, model, by="user").set_index("metric")["value"]["top1"] == 100


def test_labels_that_look_like_places_are_only_labels():
    posts = labelled(300, 5).drop(columns="user")
    posts["region"] = posts.pop("dialect").map({"yankee": "BE", "naija": "Texas"}).fillna("Ohio")
    assert not geoloc.train(posts).knows_positions


def test_prepare_splits_them_too():
    data = geoloc.prepare(labelled(300, 3).drop(columns="user"), regions="dialect")
    assert list(data.train) == ["text", "region", "dialect"] and len(data.test) == pytest.approx(
        30, abs=3
    )


def test_what_needs_positions_says_so(model):
    posts = labelled(50, 4)
    with refused("no lat and lon columns.*--regions"):
        geoloc.train(posts)
    with refused("kde method needs positions"):
        geoloc.train(posts, regions="dialect", method="kde")
    with refused("knows only labels"):
        geoloc.classify(text="kava", model=model, areas=True)
