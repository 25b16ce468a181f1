from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import geoloc
from geoloc import classic
from geoloc.kde import KDEGeolocator
from spatialfocus.places.sphere import distance_km
from tests.kde_reference import TOWNS, Reference, as_lines, simulated_documents

FIXTURES = Path(__file__).parents[2] / "fixtures"
TRAINING = simulated_documents(400)


def columns(documents):
    return [" ".join(words) for *_, words in documents], np.array([row[:2] for row in documents])


def errors_km(model, documents):
    texts, positions = columns(documents)
    return distance_km(*model.predict(texts).T, *positions.T)


def test_raw_text_gets_the_best_cell_of_a_model_of_all_the_texts():
    settings = {"cell_size": 4, "sigma": 4, "threshold": 3, "prior": 0.1, "centroid": True}
    model = KDEGeolocator(**settings, stop_words=["COMMON1"]).fit(*columns(TRAINING))
    reference = Reference(TRAINING, 90, 4, 3, {"common1"})
    queries = simulated_documents(30, seed=1)
    texts = [text.upper() + "!" for text in columns(queries)[0]]
    expected = [reference.centroid(*reference.best(words, prior=0.1)) for *_, words in queries]
    np.testing.assert_allclose(model.predict(texts), expected)
    np.testing.assert_allclose(model.locate(texts).points, expected)
    assert sorted(model.vocabulary_) == sorted(reference.mass)
    grid = next(model.posterior_grids(texts))
    np.testing.assert_allclose(grid, reference.posterior(queries[0][2], prior=0.1), rtol=1e-4)


def test_pretokenized_features_are_taken_as_they_are():
    model = KDEGeolocator(pretokenized=True, kde=False, cell_size=1).fit(
        ["US,a-b", "us"], [(1, 1), (9, 9)]
    )
    assert model.vocabulary_ == ["US", "a-b", "us"]
    assert model.predict(["us", "US"]).tolist() == [[9.5, 9.5], [1.5, 1.5]]
    assert model.predict([]).shape == (0, 2)


def test_radii_and_regions_hold_on_new_texts():
    def town(positions):
        distances = [distance_km(*positions.T, *center) for center in TOWNS.values()]
        return np.array(list(TOWNS))[np.argmin(distances, axis=0)]

    texts, positions = columns(simulated_documents(4000))
    model = KDEGeolocator(cell_size=2, sigma=3).fit(texts, positions, town(positions))
    texts, positions = columns(simulated_documents(1500, seed=1))
    answers = model.locate(texts, coverage=0.8)
    covered = distance_km(*answers.points.T, *positions.T) <= answers.radius_km
    assert covered.mean() == pytest.approx(0.8, abs=0.05)
    assert np.median(answers.radius_km) < 1000
    assert (model.classes_[answers.probabilities.argmax(axis=1)] == town(positions)).mean() > 0.85


def test_tuning_finds_the_scale_of_a_small_area_and_the_file_remembers_it(tmp_path):
    villages = {"north": (50.8, 8.2), "east": (50.5, 8.8), "south": (50.15, 8.3)}
    training, checks = (simulated_documents(500, seed, villages, 0.03) for seed in (0, 1))
    plain, tuned = (
        KDEGeolocator(cell_size=1, sigma=3, tune=tune).fit(*columns(training))
        for tune in (False, True)
    )
    assert np.median(errors_km(KDEGeolocator().fit(*columns(training)), checks)) < 10
    assert np.median(errors_km(tuned, checks)) < 10 < 25 < np.median(errors_km(plain, checks))
    assert tuned.get_params() == plain.get_params() | {"tune": True}
    tuned.save(tmp_path / "model")
    opened = KDEGeolocator.load(tmp_path / "model")
    assert opened.tuned_ == tuned.tuned_
    assert np.array_equal(errors_km(opened, checks), errors_km(tuned, checks))


def test_what_is_given_is_not_tuned():
    model = KDEGeolocator(sigma=2, threshold=3).fit(*columns(TRAINING))
    assert {(choice.sigma, choice.threshold) for choice in model.trials_} == {(2, 3)}
    assert len({choice.prior for choice in model.trials_}) > 1


def test_local_words_are_the_planted_ones():
    model = KDEGeolocator(local_words=20, cell_size=5, sigma=3).fit(
        *columns(simulated_documents(1000))
    )
    assert set(model.vocabulary_) == {f"{town}{number}" for town in TOWNS for number in range(5)}


def test_scikit_learn_can_search_its_settings():
    model = clone(KDEGeolocator(kde=False))
    search = GridSearchCV(model, {"cell_size": [45, np.int64(5)]}, cv=2).fit(*columns(TRAINING))
    assert search.best_params_ == {"cell_size": 5}


def test_models_pass_between_the_estimator_and_the_c_style_commands(tmp_path):
    (tmp_path / "train").write_text(as_lines(TRAINING))
    (tmp_path / "documents").write_text(as_lines(TRAINING[:20], located=False))
    (tmp_path / "stop").write_text("lagos1\n")
    (tmp_path / "c").write_text(Reference(TRAINING, 36, None, wrap=False).c_model_text())
    texts = columns(TRAINING[:20])[0]
    settings = {"cell_size": np.int64(5), "centroid": True, "stop_words": tmp_path / "stop"}
    KDEGeolocator(**settings).fit(*columns(TRAINING)).save(tmp_path / "estimator")
    classic.train(tmp_path / "train", tmp_path / "classic", longranularity=72, sigma=4)
    KDEGeolocator.load(tmp_path / "c").save(tmp_path / "converted")
    printed = {}
    for name in ("estimator", "classic", "c", "converted"):
        printed[name] = "".join(classic.classify(tmp_path / "documents", tmp_path / name))
        answers = geoloc.load(tmp_path / name).locate(texts)
        expected = np.loadtxt(printed[name].splitlines(), delimiter=",")
        np.testing.assert_allclose(answers.points, expected, atol=1e-3)
        assert np.isfinite(answers.radius_km).all()
    assert printed["c"] == printed["converted"]
    assert geoloc.load(tmp_path / "classic").sigma == 4


@pytest.mark.parametrize("name", ["kde-v1.model", "kde-classic-v1.model"])
def test_models_of_the_first_format_still_open(name):
    """Both were trained on simulated documents, with cells of 10 degrees and a sigma of 5."""
    answers = geoloc.load(FIXTURES / name).locate(["boston1 boston2", "lagos0 lagos3"])
    assert answers.points.tolist() == [[45, -75], [5, 5]]
