"""Simulated inputs with a known truth. The tables of counts owe nothing to the package."""

import numpy as np
import pandas as pd

import spatialfocus
from spatialfocus.simulation import Planted, Waypoint
from tests.plain_search import haversine_km


def towns(count=600, *, seed=0, lat=(28, 48), lon=(-122, -72), queries=400_000):
    """Clustered places of very unequal size: `lat, lon, total`, no two in one default cell."""
    random = np.random.default_rng(seed)
    hubs = np.column_stack([random.uniform(*lat, count // 12), random.uniform(*lon, count // 12)])
    spread = random.choice([0.006, 0.04], count)[:, None] * (lat[1] - lat[0])
    points = hubs[random.integers(len(hubs), size=count)] + spread * random.normal(size=(count, 2))
    points = np.unique(np.floor(points * 10) / 10 + 0.05, axis=0)
    sizes = random.lognormal(0, 1.3, len(points))
    return pd.DataFrame(
        {
            "lat": points[:, 0].clip(-89.95, 89.95),
            "lon": (points[:, 1] + 180) % 360 - 180,
            "total": np.ceil(sizes / sizes.sum() * queries),
        }
    ).drop_duplicates(["lat", "lon"], ignore_index=True)


def rates(places, hubs, occurrences, d0):
    """The focus model's rates for hubs of (lat, lon, alpha) that share the occurrences equally."""
    each = []
    for lat, lon, alpha in hubs:
        decay = np.maximum(haversine_km(lat, lon, places["lat"], places["lon"]), d0) ** -alpha
        scale = occurrences / len(hubs) / (decay @ places["total"])
        each.append(decay * min(scale, 0.6 * d0**alpha))
    return np.max(each, axis=0)


def draw(places, rates_by_term, random, unevenness=0.0):
    """A table of counts. Each rate gets a log-normal factor with this coefficient of variation."""
    sigma = np.sqrt(np.log1p(unevenness**2))
    tables = [places.assign(term="nowhere", count=0)]
    for term, rate in rates_by_term.items():
        luck = random.lognormal(-(sigma**2) / 2, sigma, len(places))
        counts = random.binomial(places["total"].astype(int), np.minimum(rate * luck, 0.95))
        tables.append(places.assign(term=term, count=counts)[counts > 0])
    return pd.concat(tables, ignore_index=True)


def random_hub(places, random, alpha):
    """A hub within a few km of a place, which is chosen by its size."""
    place = places.iloc[random.choice(len(places), p=places["total"] / places["total"].sum())]
    return place["lat"] + random.normal(0, 0.08), place["lon"] + random.normal(0, 0.08), alpha


def hubs_apart(places, random, count):
    """Hubs with alphas from 1 to 2, each over 500 km from the others."""
    hubs = []
    while len(hubs) < count:
        hub = random_hub(places, random, random.uniform(1, 2))
        if all(haversine_km(*hub[:2], *other[:2]) > 500 for other in hubs):
            hubs.append(hub)
    return hubs


def storm_errors(per_window, days, seed):
    """The default and the unsmoothed track of a storm that moves 1,900 km and spreads."""
    path = (Waypoint(0, 26, -81, 1.6), Waypoint(0.5, 33, -83, 1.2), Waypoint(1, 41, -75, 0.8))
    storm = Planted("storm", "move", per_window / 10_000, path=path)
    recipe = {"rows": 10_000 * days, "days": days, "seed": seed, "brands": 10}
    counts = spatialfocus.load_counts(
        spatialfocus.Simulation(planted=(storm,), **recipe).log(), ["storm"]
    )
    for smoothing in (None, 0):
        found = spatialfocus.track(counts, "storm", smoothing=smoothing)
        lat, lon, _ = storm.along_path((np.arange(len(found)) + 12) / (24 * days))
        yield found.assign(error_km=haversine_km(lat, lon, found["lat"], found["lon"]))
