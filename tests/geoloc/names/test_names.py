"""Places named in a text, with no model and as a clue to the linear method."""

import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geoloc
from geoloc.names.phrases import Phrases, Words
from spatialfocus.places import cities
from spatialfocus.places.sphere import distance_km
from spatialfocus.text.words import as_strings, tokenize
from tests.refusals import refused
from tests.simulated_posts import COMMON_WORDS

WORDS = st.lists(st.sampled_from("abc"), max_size=6)


@pytest.fixture(scope="module")
def names():
    return geoloc.NamesGeolocator()


@given(st.lists(WORDS.filter(bool), max_size=5), st.lists(WORDS, max_size=4))
def test_the_longest_phrases_are_found_and_none_inside_another(listed, texts):
    expected = []
    for number, words in enumerate(texts):
        reached = 0
        for start in range(len(words)):
            found = [each for each in listed if words[start : start + len(each)] == each]
            if found and start >= reached:
                expected.append((number, listed.index(max(found, key=len))))
            reached = max([reached, *(start + len(each) for each in found)])
    phrases, numbers = Phrases.build(as_strings(list(map(" ".join, listed))))
    found = phrases.find(Words.of(tokenize(list(map(" ".join, texts)))))
    assert found.text.tolist() == [text for text, _ in expected]
    assert found.phrase.tolist() == [numbers[phrase] for _, phrase in expected]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("just landed in lisbon!", "Lisbon, PT"),
        ("Grüße aus München", "Munich, DE"),
        ("chuva em sao paulo", "São Paulo, BR"),
        ("今日は大阪にいます", "Osaka, JP"),
        ("New York is loud", "New York City, NY, US"),
        ("Cambridge, Massachusetts", "Boston, MA, US"),
        ("driving to Paris, TX", "Paris, TX, US"),
        ("a nice weekend in Nice", "Nice, FR"),
        ("reading on the train to Glasgow", "Glasgow, GB"),
    ],
)
def test_a_named_city_is_the_answer(names, text, place):
    assert geoloc.classify(text=text, model=names)["place"].tolist() == [place]


def test_ordinary_words_and_empty_texts_get_no_answer(caplog):
    texts = ["Nice day for reading", "my mobile fell in the bath", "", "tell me more about us"]
    with caplog.at_level(logging.INFO, "spatialfocus"):
        table = geoloc.classify(text=texts, areas=True)
    assert table.isna().all(axis=None) and "places that they name" in caplog.text


def test_a_country_gets_a_radius_of_its_size(names):
    city, country = names.locate(["Recife", "somewhere in Brazil"]).radius_km
    assert city < 100 and 1000 < country < 3500


def test_the_explanation_shows_the_whole_name(names):
    [words] = geoloc.classify(text="off to Buenos Aires", model=names, explain=True)["words"]
    assert words.startswith("Buenos Aires +")
    [words] = geoloc.classify(text="we love Bath", model=names, explain=True)["words"]
    assert words.startswith("Bath +")
    with refused("need a model"):
        geoloc.classify(text="Lima", model=names, top_k=2)


def posts_that_name_towns(towns, truthful, seed):
    random = np.random.default_rng(seed)
    home = towns.sample(2500, replace=True, random_state=random).reset_index(drop=True)
    named = home["name"] if truthful else home["name"].sample(frac=1, random_state=0).to_numpy()
    filler = [" ".join(random.choice(COMMON_WORDS, 4)) for _ in home.index]
    texts = np.where(random.random(len(home)) < 0.3, filler + (" in " + named), filler)
    return home[["lat", "lon"]].assign(text=texts)


@pytest.mark.parametrize("truthful", [True, False])
def test_training_learns_how_far_names_can_be_believed(truthful):
    towns = cities(40_000, districts=False).query("country == 'DE'")
    unseen = towns[towns["name"].isin(["Kiel", "Passau", "Dresden", "Aachen", "Konstanz"])]
    posts = posts_that_name_towns(towns, truthful, seed=0)
    posts = posts[~posts["text"].str.contains("|".join(unseen["name"]))]
    model = geoloc.train(posts)
    found = geoloc.classify(text=list("ban det in " + unseen["name"]), model=model, explain=True)
    errors = distance_km(found["lat"], found["lon"], unseen["lat"], unseen["lon"])
    if truthful:
        assert (errors < 30).all()
        assert found["words"].str.split().str[0].tolist() == unseen["name"].str.lower().tolist()
    else:
        assert (errors > 100).all() and (found["radius_km"] > 200).all()
    assert pd.isna(geoloc.classify(text=["", "qzxq"], model=model)["place"]).all()
