"""Small simulated logs whose maps and reports are known in advance."""

import numpy as np
import pandas as pd

from spatialfocus.places.sphere import destination, distance_km

BOSTON, CHICAGO, FIJI = (42.36, -71.06), (41.88, -87.63), (-16.8, 179.95)
TOWNS = [BOSTON, CHICAGO, (40.71, -74.01), (39.95, -75.17), (40.44, -80.0), (33.75, -84.39)]
SCRIPT = "</script><script>document.title='x'</script>"
MARKUP = "<img src=x onerror=alert(1)> <b>bold</b> &amp; <!--"
MATH = r"$x^2$ $\frac$ ${title}"
START = pd.Timestamp("2026-03-01", tz="UTC")


def scattered(towns, rows, spread_km, seed=0):
    """A row per query, each from a user of its own, all for "weather"."""
    random = np.random.default_rng(seed)
    lat, lon = np.array(towns)[random.integers(len(towns), size=rows)].T
    lat, lon = destination(
        lat, lon, random.uniform(0, 360, rows), random.exponential(spread_km, rows)
    )
    users = [f"customer-{number:06}" for number in range(rows)]
    return pd.DataFrame({"lat": lat, "lon": lon, "query": "weather", "user": users})


def plant(log, term, center, peak, alpha, seed):
    """Give rows the term at a rate that falls from 20 km on. The center may differ by row."""
    rate = peak * np.maximum(distance_km(log["lat"], log["lon"], *center) / 20, 1) ** -alpha
    log.loc[np.random.default_rng(seed).random(len(log)) < rate, "query"] = term


def eastern_log():
    """Four days of local terms, some of them awkward, and a storm that moves from Chicago east."""
    log = scattered(TOWNS, 30_000, 25)
    when = np.random.default_rng(1).random(len(log))
    log["time"] = START + pd.to_timedelta((when * 4 * 86400).astype(int), "s")
    for seed, (term, town) in enumerate(zip([SCRIPT, MARKUP, MATH], TOWNS[2:], strict=False), 2):
        plant(log, term, town, 0.1, 1.2, seed)
    plant(log, "red sox", BOSTON, 0.3, 1, 5)
    plant(log, "cubs", CHICAGO, 0.2, 1.3, 6)
    plant(log, "storm", np.array(TOWNS)[np.where(when < 0.5, 1, 4)].T, 0.3, 1.5, 7)
    return log
