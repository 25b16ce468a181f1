"""Do q-values, radii and intervals mean what they say? Simulated terms on several geographies.

python -m benchmarks.calibration DATA FOLDER
"""

import logging

import numpy as np
import pandas as pd

import spatialfocus
from benchmarks.measure import print_table, run_parts
from spatialfocus.simulation import Hub, Planted
from tests import planting
from tests.habits import simulated_log
from tests.plain_search import haversine_km

# No constant was set on these countries' towns.
COUNTRIES = ("DE", "BR", "IN")
HABITS = ("busy region", "paging", "uneven towns", "faint slopes", "default point", "stray date")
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
    if data.exists():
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


def tables(data, _folder, background=False):
    rows = [
        {"geography": name, "cells": len(places), "unevenness": unevenness}
        | trial(places, options, unevenness, background)
        for name, places, options in geographies(data)
        for unevenness in (0.0, 0.5, 1.0)
    ]
    print_table(f"{NATIONAL} national and {LOCAL} local simulated terms in each row", rows)


def with_background(data, folder):
    tables(data, folder, background=True)


def logs(_data, _folder):
    rows = [{"unevenness": unevenness} | trial_on_a_log(unevenness) for unevenness in (0.0, 0.5)]
    print_table(f"{LOCAL} local terms in a simulated log of {LOG_ROWS:,} rows with users", rows)


def habits(_data, _folder):
    """Each habit alone, and all together with users and without, pooled over the countries."""
    logging.getLogger("spatialfocus").setLevel(logging.ERROR)
    trials = {"none": (), **{habit: (habit,) for habit in HABITS}, "rows twice": ("rows twice",)}
    trials |= {"all but paging": (*set(HABITS) - {"paging"},), "all": HABITS}
    rows = []
    for seed, (name, chosen) in enumerate(trials.items()):
        tally = sum(trial_with_habits(country, chosen, seed) for country in COUNTRIES)
        shares = 100 * tally["of"] / tally["among"].clip(1)
        rows.append({"habit": name, **shares})
    print_table(f"Percentages, in simulated logs of {', '.join(COUNTRIES)}", rows)


def trial_with_habits(country, chosen, seed):
    log, truth = simulated_log(country, chosen, rows=300_000, local=60, events=8, seed=seed)
    if "rows twice" in chosen:
        log = as_table_with_copies(log)
    try:
        counts = spatialfocus.load_counts(log, unit="word", cell_size=0.1)
    except spatialfocus.InputError:  # as a table with copied rows should be
        counts = spatialfocus.load_counts(log.drop_duplicates(), cell_size=0.1)
    fits = spatialfocus.fit(counts, min_distance=5.6).dropna(subset="lat")
    local = fits.merge(truth)
    errors = haversine_km(local["lat"], local["lon"], local["true_lat"], local["true_lon"])
    inside = local["true_alpha"].between(local["alpha_low"], local["alpha_high"])
    tracked = [f"{kind}{number}" for kind in ("national", "event") for number in range(4)]
    windows = spatialfocus.track(counts, tracked, step="24h").query("status == 'fitted'")
    events, lists = spatialfocus.trends(counts), spatialfocus.distinctive(counts)
    real_events = events["term"].str.startswith("event")
    tally = {
        "fit false": (fits["term"].str.startswith("national").sum(), len(fits)),
        "distinctive false": (lists["term"].str.startswith("national").sum(), len(lists)),
        "track false": (windows["term"].str.startswith("national").sum(), len(windows)),
        "trends false": ((~real_events).sum(), len(events)),
        "terms found": (len(local), len(truth)),
        "events found": (real_events.sum(), 8),
        "radius covers": ((errors <= local["radius_km"]).sum(), len(local)),
        "interval covers": (inside.sum(), len(local)),
    }
    return pd.DataFrame(tally, ["of", "among"]).T


def as_table_with_copies(log):
    keys = ["lat", "lon", "time"]
    table = log.assign(time=log["time"].dt.floor("D")).groupby([*keys, "query"]).size()
    table = table.reset_index(name="count").rename(columns={"query": "term"})
    table["total"] = table.groupby(keys)["count"].transform("sum")
    return pd.concat([table, table[table["lat"] > table["lat"].quantile(0.8)]])


if __name__ == "__main__":
    run_parts(__doc__, tables, logs, habits, with_background)
