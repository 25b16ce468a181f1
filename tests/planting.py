"""Simulated tables of counts with a known truth, drawn without the package's simulator."""

import numpy as np
import pandas as pd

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
