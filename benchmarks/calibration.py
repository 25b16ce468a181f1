"""Do q-values, radii and intervals mean what they say? Simulated terms on several geographies.

python -m benchmarks.calibration [DATA]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import spatialfocus
from benchmarks.measure import print_table
from spatialfocus.simulation import Hub, Planted
from tests import planting
from tests.plain_search import haversine_km

NATIONAL, LOCAL = 1500, 300
LOG_ROWS = 2_000_000


def geographies(data):
    def cells(source, **options):
        found = spatialfocus.load_counts(source, ["weather"], **options).by_cell.cells
        return pd.DataFrame({"lat": found.lat, "lon": found.lon, "total": found.totals}), options

    country = spatialfocus.Simulation(rows=1_000_000, seed=3).log()
    yield "US cities", *cells(country)
    yield "one city", *cells(country, within="Chicago", cell_size=0.01)
    yield "60 towns", planting.towns(60, seed=5), {}
    if data:
        yield "the posts' cells", *cells(data / "posts/train.parquet")


def trial(places, options, unevenness, background=False):
    random = np.random.default_rng(1)
    settings = {"cell_size": options.get("cell_size", 0.1), "background": background}
    probe = planting.draw(places, {"a": np.full(len(places), 0.01)}, random)
    d0 = spatialfocus.fit(probe, "a", **settings)["min_distance_km"][0]
    queries = places["total"].sum()
    rates, truth = {}, []
    for number in range(NATIONAL):
        occurrences = np.exp(random.uniform(np.log(25), np.log(queries / 20)))
        rates[f"national {number}"] = np.full(len(places), occurrences / queries)
    for number in range(LOCAL):
        weakest = number % 3 == 0
        alpha = 0.5 if weakest else random.uniform(0.5, 2)
        occurrences = 200 if weakest else np.exp(random.uniform(np.log(200), np.log(3000)))
        hub = planting.random_hub(places, random, alpha)
        rates[f"local {number}"] = planting.rates(places, [hub], occurrences, d0)
        truth.append((f"local {number}", *hub, weakest))
    fits = spatialfocus.fit(
        planting.draw(places, rates, random, unevenness), min_count=5, **settings
    )
    return scores(fits, truth)


def trial_on_a_log(unevenness):
    """Rows with users, scattered within their cells, and fitted with every default."""
    random, sample = np.random.default_rng(2), spatialfocus.Simulation(rows=20_000).log()
    planted, truth = [], []
    for number, row in enumerate(sample.sample(LOCAL, random_state=0).itertuples()):
        weakest = number % 3 == 0
        hub = Hub(row.lat, row.lon, 0.5 if weakest else random.uniform(0.5, 2))
        share = (200 if weakest else np.exp(random.uniform(np.log(200), np.log(1000)))) / LOG_ROWS
        planted.append(Planted(f"local{number}", "local", share, (hub,)))
        truth.append((f"local{number}", hub.lat, hub.lon, hub.alpha, weakest))
    planted += [Planted(f"national{n}", "national", 300 / LOG_ROWS) for n in range(LOCAL)]
    log = spatialfocus.Simulation(
        rows=LOG_ROWS, planted=tuple(planted), unevenness=unevenness
    ).log()
    fits = spatialfocus.fit(log, unit="word", min_count=150)
    # These words follow planted terms, and so are a little local themselves.
    fits = fits[~fits["term"].isin(["news", "today", "reviews", "app", "guide"])]
    return scores(fits, truth)


def scores(fits, truth):
    truth = pd.DataFrame(truth, columns=["term", "true_lat", "true_lon", "true_alpha", "weakest"])
    local = fits.merge(truth)
    called = local[local["q_value"] < 0.05]
    errors = haversine_km(called["lat"], called["lon"], called["true_lat"], called["true_lon"])
    inside = called["true_alpha"].between(called["alpha_low"], called["alpha_high"])
    return {
        "false discoveries %": 100 * (1 - len(called) / (fits["q_value"] < 0.05).sum()),
        "found %": 100 * len(called) / len(local),
        "found at alpha 0.5, 200 occurrences %": 100
        * called["weakest"].sum()
        / local["weakest"].sum(),
        "radius covers %": 100 * (errors <= called["radius_km"]).mean(),
        "interval covers %": 100 * inside.mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--background", action="store_true")
    arguments = parser.parse_args()
    rows = [
        {"geography": name, "cells": len(places), "unevenness": unevenness}
        | trial(places, options, unevenness, arguments.background)
        for name, places, options in geographies(arguments.data)
        for unevenness in (0.0, 0.5, 1.0)
    ]
    print_table(f"{NATIONAL} national and {LOCAL} local simulated terms in each row", rows)
    rows = [{"unevenness": unevenness} | trial_on_a_log(unevenness) for unevenness in (0.0, 0.5)]
    print_table(f"{LOCAL} local terms in a simulated log of {LOG_ROWS:,} rows with users", rows)


if __name__ == "__main__":
    main()
