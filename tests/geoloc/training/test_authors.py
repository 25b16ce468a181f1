"""Authors who write many texts, and are kept on one side of every split. All are simulated."""

import logging

import numpy as np
import pandas as pd
import pytest

import geoloc
from geoloc.training.examples import NO_AUTHOR, Examples, Folds
from spatialfocus.places.sphere import distance_km
from spatialfocus.text.words import as_strings


def authors(count, seed, each=12):
    """Each has a habit of their own, and often the accent of a place near by."""
    random = np.random.default_rng(seed)
    lat, lon = random.uniform(-30, -10, count), random.uniform(120, 150, count)
    accent = (lon + random.normal(0, 3, count)) // 6
    rows = []
    for number in range(count):
        for _ in range(each):
            words = [f"h{seed}x{number}", *(f"w{word}" for word in random.integers(200, size=4))]
            words += [f"accent{accent[number]:.0f}"] * (random.random() < 0.5)
            rows.append((" ".join(words), lat[number], lon[number], f"{seed}-{number}"))
    return pd.DataFrame(rows, columns=["text", "lat", "lon", "user"])


@pytest.mark.parametrize("method", ["linear", "kde"])
def test_radii_and_reported_scores_hold_for_new_authors(method, caplog):
    with caplog.at_level(logging.INFO, "spatialfocus"):
        model = geoloc.train(authors(300, 0), method=method, threads=1)
    new = authors(500, 1)
    texts, users = (geoloc.evaluate(new, model, by=by).set_index("metric") for by in (None, "user"))
    assert 86 < texts["value"]["radius_coverage"] < 96
    assert 86 < users["value"]["radius_coverage"] < 97
    assert users["value"]["median_km"] < 0.85 * users["baseline"]["median_km"]
    assert model.held_out_["median_km"] == pytest.approx(texts["value"]["median_km"], rel=0.15)
    assert f"median error {model.held_out_['median_km']:,.0f} km" in caplog.text


@pytest.mark.parametrize("stock_phrase", [False, True])
def test_prepare_keeps_an_author_in_one_part(stock_phrase):
    posts = authors(400, 2, each=5)
    posts.loc[5, "text"] = posts["text"][0].upper()
    if stock_phrase:
        posts.loc[1::5, "text"] = "good morning"
    data = geoloc.prepare(posts)
    parts = pd.concat([data.train, data.validation, data.test], keys=range(3)).reset_index(
        0, names="part"
    )
    assert parts.groupby("user")["part"].nunique().max() == 1
    assert np.bincount(parts["part"]) / len(posts) == pytest.approx([0.8, 0.1, 0.1], abs=0.04)
    if not stock_phrase:
        assert parts.groupby(parts["text"].str.lower())["part"].nunique().max() == 1


def test_folds_keep_authors_and_equal_texts_together():
    random = np.random.default_rng(0)
    author = np.where(np.arange(1000) < 600, random.integers(100, size=1000), NO_AUTHOR)
    texts = [f"t{min(row, 600 + row % 200)}" for row in range(1000)]
    zeros = np.zeros(1000, int)
    fold = Folds.deal(
        Examples(as_strings(texts), zeros, zeros, zeros, author), 0.2, 999, 999, 0
    ).fold
    assert pd.Series(fold[:600]).groupby(author[:600]).nunique().max() == 1
    assert (fold[600:800] == fold[800:]).all()
    assert np.bincount(fold) == pytest.approx([200] * 5, abs=45)


def test_texts_that_say_nothing_do_as_well_as_a_constant_point():
    random = np.random.default_rng(3)
    posts = authors(2400, 3, each=1).drop(columns="user")
    posts["text"] = [" ".join(f"w{w}" for w in random.integers(500, size=30)) for _ in posts.index]
    posts.loc[::3, ["lat", "lon"]] = -12, 122  # a crowded corner
    scores = geoloc.evaluate(posts[1200:], geoloc.train(posts[:1200])).set_index("metric")
    assert scores["value"]["mean_km"] < 1.03 * scores["baseline"]["mean_km"]


def test_a_word_that_holds_over_a_wide_area_is_learned_from_few_long_texts():
    random = np.random.default_rng(4)
    lon = random.uniform(0, 20, 900)
    rates = np.full((900, 600), 0.1)
    rates[:, :20] = 0.3 * np.exp(-(((lon[:, None] - np.linspace(0, 20, 20)) / 4) ** 2))
    texts = [
        " ".join(f"w{w}q" for w in np.flatnonzero(row))
        for row in random.random(rates.shape) < rates
    ]
    model = geoloc.LinearGeolocator().fit(texts[:600], np.c_[np.zeros(600), lon[:600]])
    errors = distance_km(*model.predict(texts[600:]).T, 0, lon[600:])
    assert errors.mean() < 0.6 * distance_km(0, 10, 0, lon[600:]).mean()
