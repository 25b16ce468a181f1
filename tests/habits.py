"""Simulated logs on a country's real towns, with the habits of real logs and a known truth."""

import functools

import numpy as np
import pandas as pd

from spatialfocus.places import cities
from tests.plain_search import haversine_km

START, DAYS, D0 = pd.Timestamp("2026-03-02"), 14, 5.6


@functools.cache
def towns_of(country):
    return cities(15_000).query("country == @country").reset_index(drop=True)


def decay(rows, lat, lon, alpha):
    return (np.maximum(haversine_km(rows["lat"], rows["lon"], lat, lon), D0) / D0) ** -alpha


def simulated_log(country, habits=(), *, rows=150_000, local=0, events=0, seed=0):
    """A log and its truth. Terms are called national, local or event, with a number.

    `habits` may hold "busy region", "paging", "uneven towns", "faint slopes", "default point" and
    "stray date". A log with paging has no users.
    """
    random, towns = np.random.default_rng(seed), towns_of(country)
    people = towns["population"] / towns["population"].sum()
    homes = random.choice(len(towns), rows // 3, p=people)
    user = random.integers(len(homes), size=rows)
    log = towns.loc[homes[user], ["lat", "lon"]].assign(user=user, town=homes[user])
    log["time"] = START + pd.to_timedelta(random.integers(DAYS * 86_400, size=rows), "s")
    log = log.reset_index(drop=True)
    if "busy region" in habits:
        busy = haversine_km(log["lat"], log["lon"], *towns.loc[0, ["lat", "lon"]]) < 150
        log = log.loc[log.index.repeat(1 + random.poisson(np.where(busy, 2.0, 0.3)))]
        log = log.reset_index(drop=True)

    weights = np.tile(1 / np.arange(10, 310), (len(towns), 1))
    if "faint slopes" in habits:
        for term in range(10):
            weights[:, term] *= decay(towns, *towns.loc[term, ["lat", "lon"]], 0.02)
    weights /= weights.sum(axis=1, keepdims=True)
    searches, truth = np.bincount(log["town"], minlength=len(towns)), []
    planted = np.empty((len(towns), local))
    for term in range(local):
        # Hubs are spread over the towns, or they would crowd out all else in the capital.
        hub = towns.loc[random.choice(len(towns), p=people**0.5 / (people**0.5).sum())]
        lat, lon = hub[["lat", "lon"]].to_numpy(float) + random.normal(0, 0.05, 2)
        shape = decay(towns, lat, lon, alpha := random.uniform(0.6, 1.3)).to_numpy()
        planted[:, term] = shape * min(random.uniform(400, 900) / (shape @ searches), 0.15)
        truth.append((f"local{term}", lat, lon, alpha))
    rates = np.hstack([planted, weights])
    if "uneven towns" in habits:
        rates *= random.lognormal(-0.11, 0.47, rates.shape)
    rates[:, local:] *= (1 - rates[:, :local].sum(axis=1, keepdims=True)).clip(0.01) / rates[
        :, local:
    ].sum(axis=1, keepdims=True)
    edges = rates.cumsum(axis=1) / rates.sum(axis=1, keepdims=True) + np.arange(len(towns))[:, None]
    chosen = np.searchsorted(edges.ravel(), log["town"] + random.random(len(log))) % rates.shape[1]
    names = [name for name, *_ in truth] + [f"national{term}" for term in range(300)]
    log["query"] = np.array(names, object)[chosen]

    for event in range(events):
        start = START + pd.Timedelta(days=int(random.integers(2, DAYS - 3)))
        during = log["time"].between(start, start + pd.Timedelta(days=2))
        shape = decay(log, *towns.loc[random.integers(30), ["lat", "lon"]], 1.0) * during
        log.loc[random.random(len(log)) < shape * min(400 / shape.sum(), 0.1), "query"] = (
            f"event{event}"
        )
    if "default point" in habits:
        lost = (random.random(len(homes)) < 0.2)[log["user"]]
        log.loc[lost, ["lat", "lon"]] = _far_from_towns(towns, random)
    if "paging" in habits:
        log = log.loc[log.index.repeat(np.minimum(random.zipf(2.2, len(log)), 30))].drop(
            columns="user"
        )
        log["time"] += pd.to_timedelta(log.groupby(level=0).cumcount() * 20, "s")
    log = log.drop(columns="town").reset_index(drop=True)
    if "stray date" in habits:
        log.loc[0, "time"] = pd.Timestamp("2001-01-01")
    return log, pd.DataFrame(truth, columns=["term", "true_lat", "true_lon", "true_alpha"])


def _far_from_towns(towns, random):
    """A spot in the countryside near the middle, where a lookup service would put the unknown."""
    spots = towns[["lat", "lon"]].mean().to_numpy() + random.normal(0, 0.7, (20, 2))
    gaps = [haversine_km(*spot, towns["lat"], towns["lon"]).min() for spot in spots]
    return spots[np.argmax(gaps)].round(4)
