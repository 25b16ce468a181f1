"""Texts labelled by city: all at a few exact positions, and easy to tell apart."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

import geoloc
from tests.refusals import refused
from tests.simulated_posts import CITIES, simulated_posts

POSTS = simulated_posts(600, seed=3, local=1)
POSTS[["lat", "lon"]] = [CITIES[city] for city in POSTS["region"]]
METHODS = [geoloc.LinearGeolocator, geoloc.KDEGeolocator]


@pytest.mark.parametrize("method", ["linear", "kde"])
def test_a_clear_text_gets_a_town_and_a_vague_one_the_world(method):
    model = geoloc.train(POSTS, method=method)
    clear, empty, unknown = geoloc.classify(
        text=["wicked fenway chowder", "", "qqzzx"], model=model, areas=True
    ).itertuples()
    assert clear.radius_km < 150 and clear.geometry.area < 2
    assert min(empty.radius_km, unknown.radius_km) > 5000
    assert geoloc.evaluate(POSTS, model).set_index("metric")["value"]["radius_coverage"] >= 90


@pytest.mark.parametrize("method", METHODS)
def test_whole_number_labels_stay_numbers(method, tmp_path):
    labels = POSTS["region"].map(dict(zip(CITIES, [2, 10, 33, 100], strict=True)))
    method().fit(POSTS["text"], POSTS[["lat", "lon"]], labels).save(tmp_path / "model")
    model = geoloc.load(tmp_path / "model")
    chances = model.predict_proba(POSTS["text"])
    assert np.mean(model.classes_[chances.argmax(axis=1)] == labels) > 0.99
    assert log_loss(labels, chances) < 0.1
    assert geoloc.classify(text="fenway", model=model)["region"].tolist() == ["2"]
    assert model.regions_.number(["10.0", "10", "10.5"]).tolist() == [1, 1, -1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("call", ["predict", "predict_proba", "locate"])
def test_an_estimator_that_learned_nothing_says_so(method, call):
    with refused("call fit"):
        getattr(method(), call)(["a"])
